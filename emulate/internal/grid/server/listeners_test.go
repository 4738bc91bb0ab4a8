package server_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

func TestAStockClientReadsTheBus(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.write("grid.pem", g.run("listener", "--certificate"))
	url, refusals := g.run("listener"), make(chan error, 8)
	conn, err := nats.Connect(url, nats.RootCAs(g.path("grid.pem")),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	must(t, err)
	defer conn.Close()
	all, err := conn.SubscribeSync("messages.>")
	must(t, errors.Join(err, conn.Flush()))

	must(t, conn.Publish("messages.start.site.emulated", []byte("not from the grid")))
	_, err = conn.SubscribeSync("call.>")
	must(t, err)
	for range 2 {
		if err := <-refusals; !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("a listener's publication or other subscription gave %v", err)
		}
	}

	g.worker(g.token(token.Worker, "lab"))
	g.run("submit", "--wait", "--env", "PASSWORD=swordfish", "--", "true")
	seen := map[string]map[string]any{}
	for {
		m, err := all.NextMsgWithContext(t.Context())
		must(t, err)
		var message map[string]any
		must(t, msgpack.Unmarshal(m.Data, &message))
		seen[m.Subject] = message
		if bytes.Contains(m.Data, []byte("swordfish")) || bytes.Contains(m.Data, []byte("PASSWORD")) {
			t.Errorf("%s shows the environment: %v", m.Subject, message)
		}
		if message["kind"] == "ended" {
			break
		}
	}
	launch := seen["messages.launch.world.workers"]
	body, _ := launch["body"].(map[string]any)
	if launch["from"] != "site/lab" || body["job"] != "submitted!1" || seen["messages.submit.batch.lab"] == nil {
		t.Errorf("the listener saw %v", seen)
	}

	id, _, _ := strings.Cut(strings.TrimPrefix(url, "tls://"), ".")
	g.run("token", "--revoke", id)
	if _, err := nats.Connect(url, nats.RootCAs(g.path("grid.pem"))); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a revoked listener gets %v", err)
	}
}
