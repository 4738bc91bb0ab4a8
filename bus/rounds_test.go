package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// roundsBus starts a server, and returns it with a connection.
func roundsBus(t *testing.T, maxPayload int32) (*server.Server, *Conn) {
	t.Helper()
	s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, MaxPayload: maxPayload, NoSigs: true, NoLog: true})
	if err != nil {
		t.Fatal(err)
	}
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(3 * time.Minute) {
		t.Fatal("the server does not listen")
	}
	conn, err := Connect(Endpoint{URL: s.ClientURL()}, t.Name())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return s, conn
}

func dialPeer(t *testing.T, conn *Conn, subject string) *Peer {
	t.Helper()
	p, err := conn.Dial(subject)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// serveNumbered answers each request with how many it has handled, and the request.
func serveNumbered(t *testing.T, conn *Conn, subject string) {
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	handled := 0
	wg.Go(func() {
		_ = conn.Serve(t.Context(), subject, func(request []byte) ([]byte, error) {
			handled++
			return fmt.Appendf(nil, "%d %s", handled, request), nil
		})
	})
}

func callNumbered(t *testing.T, p *Peer, n, size int) {
	t.Helper()
	request := make([]byte, size)
	for i := range request {
		request[i] = byte(n + i%251)
	}
	reply, err := p.Call(t.Context(), request)
	if err != nil || !bytes.Equal(reply, fmt.Appendf(nil, "%d %s", n, request)) {
		t.Fatalf("call %d of %d bytes: got %.20q (%d bytes), %v", n, size, reply, len(reply), err)
	}
}

// relay copies frames from one subject to another. It drops some, repeats some,
// and holds some back until later ones have passed.
func relay(t *testing.T, conn *Conn, from, to string, seed uint64, faults *atomic.Int64) {
	random := rand.New(rand.NewPCG(seed, 0))
	var held [][]byte
	_, err := conn.nats.Subscribe(from, func(msg *nats.Msg) {
		out := [][]byte{msg.Data}
		switch random.IntN(12) {
		case 0:
			out = nil
		case 1:
			out = append(out, msg.Data)
		case 2:
			out, held = nil, append(held, msg.Data)
		case 3:
			out, held = append(out, held...), nil
		}
		if len(out) != 1 {
			faults.Add(1)
		}
		for _, data := range out {
			_ = conn.nats.Publish(to, data)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachRoundIsHandledOnceWhateverTheBusDoes(t *testing.T) {
	t.Parallel()
	_, conn := roundsBus(t, 256)
	var faults atomic.Int64
	// A lost frame costs up to a second of waiting, so several peers wait at once.
	var peers sync.WaitGroup
	for i := range uint64(4) {
		near, far := fmt.Sprint("near", i), fmt.Sprint("far", i)
		peers.Go(func() {
			t.Run(near, func(t *testing.T) {
				relay(t, conn, near, far, 2*i+1, &faults)
				relay(t, conn, replySubject(far), replySubject(near), 2*i+2, &faults)
				p := dialPeer(t, conn, near)
				serveNumbered(t, conn, far)
				const room = 256 - frameHeader
				for n := 1; n <= 14; n++ {
					callNumbered(t, p, n, []int{0, 1, 10, room - 1, room, room + 1, 3 * room}[n%7])
				}
			})
		})
	}
	peers.Wait()
	if faults.Load() < 20 {
		t.Errorf("only %d frames were disturbed", faults.Load())
	}
}

func TestARoundOfMoreFramesThanTheBacklogArrives(t *testing.T) {
	t.Parallel()
	_, conn := roundsBus(t, 128)
	p := dialPeer(t, conn, "big")
	serveNumbered(t, conn, "big")
	callNumbered(t, p, 1, (backlog+backlog/8)*(128-frameHeader))
}

func TestACallEndsWithItsContext(t *testing.T) {
	t.Parallel()
	_, conn := roundsBus(t, 0)
	p := dialPeer(t, conn, "nobody")
	ctx, cancel := context.WithCancelCause(t.Context())
	gone := errors.New("gone")
	var sent atomic.Int64
	if _, err := conn.nats.Subscribe("nobody", func(*nats.Msg) {
		if sent.Add(1) == 3 {
			cancel(gone)
		}
	}); err != nil {
		t.Fatal(err)
	}
	if _, err := p.Call(ctx, nil); !errors.Is(err, gone) || p.Heard() {
		t.Errorf("got %v, heard: %v", err, p.Heard())
	}
}

func TestAPeerKnowsWhetherTheBusWorks(t *testing.T) {
	t.Parallel()
	s, conn := roundsBus(t, 0)
	p := dialPeer(t, conn, "echo")
	serveNumbered(t, conn, "echo")
	if callNumbered(t, p, 1, 5); !p.Heard() || !p.BusWorks(t.Context(), 3*time.Minute) {
		t.Error("the process has answered over a bus that works")
	}
	if s.Shutdown(); p.BusWorks(t.Context(), time.Second) {
		t.Error("the bus works without a server")
	}
	conn.Close()
	if _, err := p.Call(t.Context(), nil); !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("a call on a closed connection gave %v", err)
	}
}

func TestAssemblyDoesNotMixFramesThatWereCutDifferently(t *testing.T) {
	var a assembly
	for i, f := range []frame{
		{round: 2, part: 0, parts: 2, size: 4, data: []byte("abcd")},
		{round: 1, part: 0, parts: 1, size: 4, data: []byte("old")},
		{round: 2, part: 1, parts: 2, size: 3, data: []byte("def")},
		{round: 2, part: 1, parts: 2, size: 3, data: []byte("def")},
	} {
		if data, whole := a.add(f); whole {
			t.Fatalf("frame %d completes %q", i, data)
		}
	}
	if data, _ := a.add(frame{round: 2, part: 0, parts: 2, size: 3, data: []byte("abc")}); string(data) != "abcdef" {
		t.Errorf("got %q", data)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(frame{1, 0, 2, 2, []byte("ab")}.append(nil), frame{1, 1, 2, 2, []byte("c")}.append(nil))
	f.Add(frame{1, 0, maxParts + 1, 1, nil}.append(nil), frame{1, 5, 2, 1, nil}.append(nil))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var a assembly
		for _, b := range [][]byte{first, second, first} {
			parsed, ok := parseFrame(b)
			if !ok {
				continue
			}
			if !slices.Equal(parsed.append(nil), b) {
				t.Fatalf("%x is read as %+v", b, parsed)
			}
			if data, _ := a.add(parsed); len(data) > len(first)+len(second) || len(a.parts) > maxParts {
				t.Fatalf("two frames give %d bytes and %d parts", len(data), len(a.parts))
			}
		}
	})
}
