package slurmconf

import (
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

const (
	dump = `# a comment
Cluster - 'lab':Fairshare=1:QOS='normal'
Parent - 'root'
Account - 'Physics':Description='Ann's lab: optics':Fairshare=3:MaxSubmitJobs=50:GrpTRES=cpu=16,gres/gpu:a100=2,mem=1G:Priority=10
Parent - 'physics'
User - 'ann':Partition='gpu':Fairshare=9:MaxJobs=1
User - 'ann':DefaultAccount='physics':Fairshare=2147483647:MaxJobs=0:MaxWallDurationPerJob=25:QOS='high'
`
	table = `Cluster|Account|ParentName|User|Partition|Share|Priority|QOS|Def Acct|GrpTRES|MaxJobs|MaxSubmit|MaxWall
lab|root||||1||normal|||||
lab|physics|root|||3|10|||cpu=16,gres/gpu:a100=2,mem=1G||50|
lab|physics||ann|gpu|9|||||1||
lab|physics||ann||parent||high|physics||0||00:25:00
`
	qosTable = `Name|Priority|GraceTime|Preempt|PreemptMode|Flags|UsageFactor|GrpJobs|MaxWall|MaxTRESPU|GrpTRESMins
normal|0|00:00:00||cluster||1.000000||||
high|100|00:00:00|normal|cancel|OverPartQOS,NoReserve|2.000000||1-00:00:00||cpu=5
gpus|0|00:00:00||cluster|DenyOnLimit|1.000000|3||gres/gpu=4|
`
)

func TestADumpAndATableGiveTheSameAccounts(t *testing.T) {
	for _, text := range []string{dump, table} {
		inFolder(t, "accounts", text)
		batch, notes, err := ReadAccounts(nil, "accounts")
		if err != nil {
			t.Fatal(err)
		}
		mustEqual(t, batch, `
accounts:
  - {name: root, shares: 1, default_qos: normal}
  - {name: physics, parent: root, shares: 3, priority: 10, users: [{name: ann, shares: -1, default: true, default_qos: high}]}
limits:
  - {name: account-physics-per-user, account: physics, per: user, rank: 2, submitted: 50}
  - {name: account-physics, account: physics, rank: 1, cores: 16, memory: 1024MiB}
  - {name: account-physics-ann-per-user, account: physics, user: ann, per: user, rank: 3, jobs: -1}
  - {name: account-physics-ann-per-job, account: physics, user: ann, per: job, rank: 3, walltime: 1500s}
`)
		if len(notes) != 1 || !strings.Contains(notes[0], "limits on gres/gpu:a100") || !strings.Contains(notes[0], "associations for one partition") {
			t.Errorf("the notes are %q", notes)
		}
	}
}

func TestQOSAndThatOfAPartition(t *testing.T) {
	const conf = "PreemptType=preempt/qos\nNodeName=n\nPartitionName=p Nodes=n QOS=GPUs\n"
	batch, notes, err := ReadAccounts(mustRead(t, conf+"AccountingStorageEnforce=safe", "qos", qosTable), "qos")
	if err != nil {
		t.Fatal(err)
	}
	mustEqual(t, batch, `
qos:
  - {name: normal, priority: 0, usage_factor: 1}
  - {name: high, priority: 100, usage_factor: 2, preempts: [normal], preempted: cancel}
  - {name: gpus, priority: 0, usage_factor: 1}
limits:
  - {name: qos-high-per-job, qos: high, per: job, rank: 102, walltime: 86400s}
  - {name: qos-gpus, qos: gpus, rank: 100, jobs: 3}
  - {name: qos-gpus-per-user, qos: gpus, per: user, rank: 100, gpus: 4}
  - {name: partition-p, partition: p, rank: 101, jobs: 3}
  - {name: partition-p-per-user, partition: p, per: user, rank: 101, gpus: 4}
`)
	if !slices.Equal(notes, []string{"qos: not modelled: GrpTRESMins (line 3), NoReserve (line 3)"}) {
		t.Errorf("the notes are %q", notes)
	}

	batch, notes, err = ReadAccounts(mustRead(t, conf, "qos", qosTable), "qos")
	if err != nil || len(batch.Get("limits").Items) > 0 || !strings.Contains(notes[0], "does not include limits") {
		t.Errorf("limits that are not enforced give %v and %q", err, notes)
	}
}

func TestATableWithNoRowIsNamed(t *testing.T) {
	inFolder(t, "f", "Account|ParentName|User\n")
	_, notes, err := ReadAccounts(nil, "f")
	if err != nil || !slices.Equal(notes, []string{"f:1: the table has no row under this header"}) {
		t.Errorf("got %v and %q", err, notes)
	}
}

func TestWrongAccountsGetTheirPlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "f: it is empty",
		"JobID|User|Account\n":                "f:1: this is not the output of",
		"Parent - root\nGroup - 'x'":          "f:2: a line of a dump begins with",
		"Parent - a\nUser - 'u'":              `f:2: the account "a" of user u is not defined`,
		"Parent - a\nAccount - 'a'":           `f:2: the parent "a" of account a is not defined`,
		"Account - a\nAccount - a":            "f:2: account a is already defined at f:1",
		"User - u\nUser - u":                  "f:2: user u is in account root twice",
		"Account - 'a':Fairshare=lots":        "f:1: Fairshare must be a whole number",
		"Account - 'a':Description='open":     "f:1: \"Description='open\" is not of the form",
		"Name|Priority\nhigh|1|2":             "f:2: it has 3 fields, and the first line names 2",
		"Name|Priority\nhigh|1\nHigh|2":       "f:3: QOS high is already defined at f:2",
		"Name|MaxWall\nhigh|soon":             "f:2: MaxWall must be minutes",
		"Account|User|Share\nroot||1":         "f: it does not say where accounts lie",
		"Cluster - one\nCluster - the-other ": "f:2: here begin the accounts of a second cluster",
	} {
		inFolder(t, "f", text)
		_, _, err := ReadAccounts(nil, "f")
		if !badinput.Is(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
