package trace

import (
	"strings"
	"testing"
)

// The tests of show, explain, export and replay read this trace too.
func TestATraceOfFormat1Opens(t *testing.T) {
	r, err := Open("testdata/format1.gst")
	must(t, err)
	defer r.Close()
	digest := NewDigest()
	for e, err := range r.Messages(0) {
		must(t, err)
		digest.Add(e)
	}
	want := Footer{Digest: "f8629d8661a08e06cafd22a9c66b9fa48f33499346b6668a79d1e30267990fd5", Messages: 201}
	if r.Footer == nil || *r.Footer != want || digest.String() != want.Digest {
		t.Errorf("the footer is %+v, and the messages have the digest %v", r.Footer, digest)
	}
	if r.Header.Name != "format1" || r.Header.Revision != 1 || !strings.Contains(string(r.Header.Scenario), `"favour":"waiting"`) {
		t.Errorf("the header is %+v", r.Header)
	}
}
