package pmi

import (
	"io"
	"strings"
	"testing"
)

func TestMapping(t *testing.T) {
	for hosts, want := range map[string]string{
		"a":           "(vector,(0,1,1))",
		"a a a b b b": "(vector,(0,2,3))",
		"a a b c a":   "(vector,(0,1,2),(1,2,1),(0,1,1))",
	} {
		if got := mapping(strings.Fields(hosts)); got != want {
			t.Errorf("%s gives %s, want %s", hosts, got, want)
		}
	}
}

func TestDialogues(t *testing.T) {
	fence := func(own map[string]string) (map[string]string, error) {
		return map[string]string{"theirs": "seen " + own["ours"]}, nil
	}
	for requests, want := range map[string]string{
		"cmd=put kvsname=k key=ours value=a=b c\ncmd=barrier_in\ncmd=get kvsname=k key=theirs": "rc=0 value=seen a=b c\n",
		"cmd=get key=theirs": "rc=-1 msg=no_such_key\n",
		"cmd=put key=k value=" + strings.Repeat("x", maxValue+1): "rc=-1 msg=too_large\n",
		"cmd=init pmi_version=2":                                 "and workers speak 1",
		"mcmd=spawn":                                             `"spawn", which workers do not serve`,
	} {
		var answers strings.Builder
		session := Session{Hosts: []string{"a", "b"}, Fence: fence}
		err := session.Serve(struct {
			io.Reader
			io.Writer
		}{strings.NewReader(requests), &answers})
		if err != nil {
			answers.WriteString(err.Error())
		}
		if !strings.HasSuffix(answers.String(), want) {
			t.Errorf("%.60q gives %q", requests, answers.String())
		}
	}
}
