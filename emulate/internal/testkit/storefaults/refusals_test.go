package storefaults

import (
	"fmt"
	"slices"
	"testing"
)

func withPermissions(permissions string) string {
	return fmt.Sprintf("authorization {timeout: 60, users: [{user: grid, password: secret, permissions: {%s}}]}\n", permissions)
}

func TestARefusalEndsWithTheServersWordsAndTheCure(t *testing.T) {
	t.Parallel()
	commands := map[string][]string{
		"up":   {"up", "s.yaml", "--dir", "grid"},
		"run":  {"run", "run.yaml", "--processes", "each", "--no-report", "--out", "out"},
		"host": {"host"},
	}
	up, clocks, all := []string{"up"}, []string{"up", "run"}, []string{"up", "run", "host"}
	for name, c := range map[string]struct {
		config     string
		commands   []string
		says, cure string
	}{
		"no JetStream":         {withUser, up, "JetStream", "--jetstream"},
		"none for the account": {withJetStream + withAccount(""), up, "JetStream not enabled for account", "have it enabled"},
		"one stream":           {withJetStream + withAccount("jetstream {max_streams: 1}"), up, "maximum number of streams reached", "needs two streams"},
		"max_bytes":            {withJetStream + withAccount("jetstream {max_bytes_required: true}"), up, "max bytes set", "--bus-max-bytes"},
		"no API":               {withJetStream + withPermissions(`publish {deny: "$JS.>"}`), up, `Violation for Publish to "$JS.`, "let its user"},
		"no files":             {withJetStream + withPermissions(`publish {deny: "$O.>"}`), up, `Violation for Publish to "$O.`, "let its user"},
		"no ledger":            {withJetStream + withPermissions(`publish {deny: "gridstage-ledger.>"}`), up, `Publish to "gridstage-ledger.`, "let its user"},
		"no rounds":            {withJetStream + withPermissions(`publish {deny: "gridstage.>"}`), clocks, `Publish to "gridstage.`, "let its user"},
		"no subscribing":       {withJetStream + withPermissions(`subscribe {deny: "gridstage.>"}`), all, `Subscription to "gridstage.`, "let its user"},
		"one subscription":     {withJetStream + withUser + "max_subscriptions: 1", all, "maximum subscriptions exceeded", "raise that limit"},
		"three connections":    {withJetStream + withUser + "max_connections: 3", clocks, "maximum connections exceeded", "raise that limit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, g := startServer(t, c.config), newGrid(t)
			g.Write("run.yaml", "{platform: {sites: [{name: a, nodes: 1}, {name: b, nodes: 1}]}, jobs: [{id: A, runtime: 1}]}")
			for _, command := range c.commands {
				g.fails(slices.Concat(commands[command], []string{"--bus", s.url()}), c.says, c.cure)
			}
		})
	}
}

func TestALeafNodeHoldsOneReplica(t *testing.T) {
	t.Parallel()
	hub := freeAddress(t)
	startServer(t, fmt.Sprintf("leafnodes {listen: %q}", hub))
	leaf := startServer(t, "server_name: leaf\njetstream {store_dir: $STORE, domain: leaf}\n"+withUser+
		fmt.Sprintf(`leafnodes {remotes: [{url: "nats://%s"}]}`, hub))
	if connect(t, leaf.url()).Conn().ConnectedClusterName() == "" {
		t.Fatal("the leaf node reports no cluster")
	}
	g := newGrid(t, "--bus", leaf.url())
	g.restart()
	g.fails([]string{"up", "s.yaml", "--dir", "three", "--bus", leaf.url(), "--bus-replicas", "3"}, "replicas > 1 not supported", "--bus-replicas 1")
}

func TestAClusterOfTwoNeedsFewerReplicas(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	g := newGrid(t, "--bus", c.url, "--bus-replicas", "2")
	g.fails([]string{"up", "s.yaml", "--dir", "three", "--bus", c.url}, "no suitable peers", "--bus-replicas")
	g.restart()
}
