package server_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/gridstage/gridstage/bus"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/protocol"
)

func (g *testGrid) dial(t token.Token) *api.Conn {
	g.Helper()
	conn, err := api.Dial(g.Context(), t, 0)
	must(g.T, err)
	g.Cleanup(conn.Close)
	return conn
}

func refused(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "refuse") {
		t.Errorf("%s: got %v, want a refusal", what, err)
	}
}

func TestOnlyAGoodTokenGetsIn(t *testing.T) {
	t.Parallel()
	g, other := newGrid(t), newGrid(t)
	good, foreign := g.token(token.User, ""), other.token(token.User, "")
	_, secret, _ := strings.Cut(good.Endpoint.Token, ".")
	for what, password := range map[string]string{
		"no token": "", "a wrong one": good.ID + ".00", "another grid's": foreign.Endpoint.Token,
		"a user's secret as the owner's": "owner." + secret, "a user's secret as the grid's": "calls." + secret,
	} {
		bad := good
		bad.Endpoint.Token = password
		if _, err := api.Dial(t.Context(), bad, 0); !errors.Is(err, api.ErrRefused) {
			t.Errorf("%s: %v", what, err)
		}
	}

	// The secret is not sent to a server with another certificate.
	astray := good
	astray.Endpoint.URL = foreign.Endpoint.URL
	if _, err := api.Dial(t.Context(), astray, 0); err == nil || !strings.Contains(err.Error(), "not the one that the token pins") {
		t.Errorf("another server: %v", err)
	}
	if conn, err := nats.Connect(strings.Replace(good.Endpoint.URL, "tls:", "nats:", 1), nats.Token(good.Endpoint.Token)); err == nil {
		conn.Close()
		t.Errorf("a client got in without the pin, so without TLS")
	}
	text := good.Text()
	if _, stderr, status := g.try("status", "--grid", text[:len(text)-9]); status != 2 || strings.Contains(stderr, text[5:40]) {
		t.Errorf("a token cut short: status %d, %s", status, stderr)
	}
}

func TestARevokedTokenStaysOutWithAllThatItMade(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	user, bystander := g.token(token.User, ""), g.token(token.User, "")
	lab, err := token.Parse(g.run("token", "--grid", user.Text(), "--site", "lab"))
	must(t, err)
	w := g.worker(lab)
	id := g.submit(script(held))[0]
	g.untilBegun(id, "1\n")
	if _, _, status := g.try("token", "--grid", bystander.Text(), "--revoke", user.ID); status != 2 {
		t.Errorf("one user revoked another's token: status %d", status)
	}
	_, err = api.Issue.Call(t.Context(), g.dial(user), &api.Grant{Role: token.Host})
	refused(t, "a user asks for a host's token", err)

	g.run("token", "--revoke", user.Text())
	if w.exitCode() != 1 || !strings.Contains(w.log(), "revoked") {
		t.Errorf("the worker said %s", w.log())
	}
	g.untilWaiting(id, "no worker")
	g.restart()
	for _, revoked := range []token.Token{user, lab} {
		_, err := api.Dial(t.Context(), revoked, 0)
		refused(t, revoked.String(), err)
	}
	g.run("status", "--grid", bystander.Text())
}

func TestAWorkersTokenReachesOnlyItsOwnSitesWork(t *testing.T) {
	t.Parallel()
	g, ctx := newGrid(t), t.Context()
	lab, nosy := g.token(token.Worker, "lab"), g.token(token.Worker, "nosy")
	g.worker(lab)
	g.write("private", strings.Repeat("private ", 1000))
	job := script(held)
	job.Command.Inputs = []string{"private"}
	id := g.submit(job)[0]
	g.untilBegun(id, "1\n")
	running := g.job(id)

	conn := g.dial(nosy)
	for _, method := range []string{
		"submit", "cancel", "describe", "find", "get", "list", "await", "read-log", "inspect", "tail", "prune", "down",
		"segments", "read-segment", "issue", "revoke", "grants",
	} {
		_, err := api.Method[api.None, api.None](method).Call(ctx, conn, &api.None{})
		refused(t, method, err)
	}
	input := &api.Chunk{Job: id, Name: running.Inputs[0].Chunks[0]}
	_, err := api.GetChunk.Call(ctx, conn, input)
	refused(t, "reading another site's input", err)
	_, err = api.GetChunk.Call(ctx, g.dial(lab), input)
	must(t, err)
	_, err = api.PutChunk.Call(ctx, conn, &api.Chunk{Job: id, Name: api.ChunkName([]byte("x")), Data: []byte("x")})
	refused(t, "storing for another site's job", err)
	_, err = api.Sync.Call(ctx, g.Conn, &api.Report{})
	refused(t, "a user acts as a worker", err)

	// Under the name of the job's own worker, neither a result nor a farewell counts.
	_, name, _ := strings.Cut(running.Parts[0].Worker, ".")
	forged := api.Held{ID: api.PartID{Job: id, Attempt: 1}, Result: &api.Result{Verdict: api.Verdict{State: protocol.Failed}}}
	_, err = api.Sync.Call(ctx, conn, &api.Report{Worker: name, Seq: 1, Machine: api.Machine{Slots: 1}, Parts: []api.Held{forged}})
	must(t, err)
	_, err = api.Leave.Call(ctx, conn, &api.Farewell{Worker: name})
	must(t, err)

	// The actors' rounds, the store and other tokens' calls are out of its reach.
	raw, err := bus.Connect(nosy.Endpoint, "test")
	must(t, err)
	defer raw.Close()
	for _, subject := range []string{"gridstage.x.1.reply", "$JS.API.STREAM.NAMES", "$SYS.REQ.SERVER.PING", "call.owner.down", api.InboxPrefix(lab.ID) + ".x"} {
		must(t, errors.Join(raw.NATS().Publish(subject, nil), raw.NATS().Flush()))
		if err := raw.NATS().LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), subject) {
			t.Errorf("publishing to %s: %v", subject, err)
		}
	}
	_, err = raw.NATS().SubscribeSync(">")
	must(t, errors.Join(err, raw.NATS().Flush()))
	if err := raw.NATS().LastError(); !errors.Is(err, nats.ErrPermissionViolation) || !strings.Contains(err.Error(), "Subscription") {
		t.Errorf("subscribing to all: %v", err)
	}

	g.write("go", "")
	g.expect(id, protocol.Succeeded, 1)
}

func TestASavedStateOpensOnlyWhatItsJobHasStored(t *testing.T) {
	t.Parallel()
	g, ctx := newGrid(t), t.Context()
	conn, report := g.dial(g.token(token.Worker, "lab")), &api.Report{Worker: "mock", Machine: api.Machine{Slots: 1}}
	// next reports what the mock worker holds, until it is given another process.
	next := func(parts ...api.Held) api.PartID {
		for report.Parts = parts; ; report.Parts = nil {
			report.Seq++
			orders, err := api.Sync.Call(ctx, conn, report)
			if must(t, err); len(orders.Parts) > 0 {
				return orders.Parts[0].ID
			}
		}
	}
	put := func(files api.Files, text string) string {
		blob, err := files.Put(ctx, func(w io.Writer) error {
			_, err := io.WriteString(w, strings.Repeat(text, 1000))
			return err
		})
		must(t, err)
		return blob.Chunks[0]
	}
	id := g.submitMalleable("true", "malleable: {min: 1, max: 1}")
	first, user, job := next(), api.Files{Conn: g.Conn}, api.Files{Conn: conn, Job: id}
	foreign, own, common := put(user, "foreign"), put(job, "own"), put(user, "common")
	put(job, "common")
	g.restart()
	next(api.Held{ID: first, Result: &api.Result{
		Verdict: api.Verdict{State: protocol.Succeeded}, Saved: &api.Blob{Chunks: []string{own, common, foreign}},
	}})
	g.run("prune", "--older-than", "0")

	for _, name := range []string{own, common} {
		_, err := api.GetChunk.Call(ctx, conn, &api.Chunk{Job: id, Name: name})
		must(t, err)
	}
	_, err := api.GetChunk.Call(ctx, conn, &api.Chunk{Job: id, Name: foreign})
	refused(t, "reading a chunk that the state only names", err)
}

func TestAHostsAccountHasNeitherStoreNorCalls(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	raw, err := bus.Connect(g.token(token.Host, "").Endpoint, "test")
	must(t, err)
	defer raw.Close()
	for _, subject := range []string{"call.owner.inspect", "gridstage-ledger." + g.status().Grid + ".journal"} {
		if _, err := raw.NATS().RequestWithContext(t.Context(), subject, nil); !errors.Is(err, nats.ErrNoResponders) {
			t.Errorf("%s: %v", subject, err)
		}
	}
}

func TestAJobCannotPutALinkInPlaceOfItsLog(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	g.worker(g.token(token.Worker, "lab"))
	g.write("outside", "not the job's")
	id := g.submit(script(`echo own; ln -sf $T/outside ../stdout`))[0]
	if g.expect(id, protocol.Succeeded, 1); g.stdout(id) != "own\n" {
		t.Errorf("the log is %q", g.stdout(id))
	}
}

func TestFetchDoesNotTrustAWorker(t *testing.T) {
	t.Parallel()
	g := newGrid(t)
	conn := g.dial(g.token(token.Worker, "lab"))
	must(t, os.MkdirAll(g.path("into"), 0o777))
	must(t, os.Symlink("..", g.path("into/out")))
	report := &api.Report{Worker: "mock", Machine: api.Machine{Slots: 1}}
	for _, header := range []tar.Header{
		{Name: "../escaped"}, {Name: g.path("escaped")}, {Name: "out/../../escaped"}, {Name: "out/escaped"}, {Name: ".profile"},
		{Name: "also", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "also", Typeflag: tar.TypeLink, Linkname: "../s.yaml"},
	} {
		job := script("true")
		job.Command.Outputs = []string{"out", "also"}
		id := g.submit(job)[0]
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		must(t, errors.Join(w.WriteHeader(&header), w.Close()))
		result := &api.Result{Verdict: api.Verdict{State: protocol.Succeeded}, Outputs: api.Blob{Size: int64(archive.Len()), Inline: archive.Bytes()}}
		for !g.job(id).Ended() {
			report.Seq++
			orders, err := api.Sync.Call(t.Context(), conn, report)
			must(t, err)
			if report.Parts = nil; len(orders.Parts) > 0 {
				report.Parts = []api.Held{{ID: orders.Parts[0].ID, Result: result}}
			}
		}
		_, err := g.Fetch(t.Context(), g.job(id), g.path("into"), true)
		written, _ := os.ReadDir(g.path("into"))
		if _, escaped := os.Lstat(g.path("escaped")); err == nil || escaped == nil || len(written) != 1 {
			t.Errorf("%s: error %v, and the folder has %v", header.Name, err, written)
		}
	}
}

func TestSecretsStayOutOfLogsTracesAndChildren(t *testing.T) {
	t.Parallel()
	g := newGrid(t, "--log-level", "debug")
	lab := g.token(token.Worker, "lab")
	w := g.worker(lab, "--log-level", "debug")
	id := g.submit(script("env"))[0]
	g.expect(id, protocol.Succeeded, 1)
	seen := g.up.log() + w.log() + g.stdout(id) + g.run("trace", "show", "--grid", "grid", "--json") + g.run("status", "--json") + g.run("token", "--list")
	for _, child := range append(gridtest.Children(t, g.up.Process.Pid), gridtest.Children(t, w.Process.Pid)...) {
		for _, name := range []string{"cmdline", "environ"} {
			data, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(child.ID), name)) // where there is /proc
			seen += string(data)
		}
	}
	_, owner, _ := strings.Cut(g.Conn.Token.Endpoint.Token, ".")
	_, worker, _ := strings.Cut(lab.Endpoint.Token, ".")
	for _, secret := range []string{owner, worker, "gst1_", "GRIDSTAGE_GRID"} {
		if strings.Contains(seen, secret) {
			t.Errorf("%q was seen", secret)
		}
	}
	for _, name := range []string{"grid", "grid/secrets.json", "grid/owner.token"} {
		if info, err := os.Stat(g.path(name)); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others can read %s", name)
		}
	}
}
