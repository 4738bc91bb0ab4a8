// Listen prints the jobs that start on a standing grid's sites, with a stock NATS client.
//
//	gridstage listener --certificate >grid.pem
//	NATS_URL=$(gridstage listener) go run ./examples/listen
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/vmihailenco/msgpack/v5"
)

func main() {
	conn, err := nats.Connect(os.Getenv("NATS_URL"), nats.RootCAs("grid.pem"))
	check(err)
	starts, err := conn.SubscribeSync("messages.start.site.*")
	check(err)
	for m, err := range starts.Msgs() {
		check(err)
		var message map[string]any
		check(msgpack.Unmarshal(m.Data, &message))
		fmt.Println(message["time"], message["to"], message["body"])
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
