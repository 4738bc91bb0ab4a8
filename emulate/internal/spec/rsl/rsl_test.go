package rsl

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

const twoSites = `(* The first component is fixed to a site. *)
+( &( count = "8" ) ( label = "solver" ) ( resourceManagerContact = "delft:2119/jobmanager-sge" ) ( maxWallTime = "15" ) )
 ( &( Min_Count = 2 ) ( maxcount = 4 ) ( max_wall_time = 5 ) )`

var jobs = map[string]string{
	twoSites: `{"components":[{"label":"solver","nodes":"8","site":"delft"},{"max_nodes":"4","nodes":"2"}],"runtime":"15m","to":"koala","walltime":"15m"}`,

	"&(executable=/bin/date)(count=2)(maxWallTime=5)(directory=$(HOME))": `{"components":[{"nodes":"2"}],"runtime":"5m","to":"koala","walltime":"5m"}`,

	"count=3":                                `{"components":[{"nodes":"3"}],"to":"koala"}`,
	"\ufeff(count=3)\r\n(label=x)":           `{"components":[{"label":"x","nodes":"3"}],"to":"koala"}`,
	"&(count=8)(hostCount=2)":                `{"components":[{"nodes":"2"}],"to":"koala"}`,
	"&(count=4)(minCount=2)":                 `{"components":[{"max_nodes":"4","nodes":"2"}],"to":"koala"}`,
	"&(count=4)(maxCount=6)":                 `{"components":[{"max_nodes":"6","nodes":"4"}],"to":"koala"}`,
	"&(+(label=a)(count=1))(count=2)":        `{"components":[{"label":"a","nodes":"2"},{"nodes":"1"}],"to":"koala"}`,
	"+(rsl_substitution=(N 2))(count=$(N)0)": `{"components":[{"nodes":"20"}],"to":"koala"}`,
	"&(maxWallTime=2)(maxTime=9)":            `{"components":[{"nodes":"1"}],"runtime":"2m","to":"koala","walltime":"2m"}`,
}

func asJSON(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, text string) *Request {
	t.Helper()
	r, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return r
}

func TestJob(t *testing.T) {
	for text, want := range jobs {
		if got := asJSON(t, parse(t, text).Job()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestValues(t *testing.T) {
	for values, want := range map[string]string{
		`a "b c" 'd''e' "f""g" ""`: `["a","b c","d'e","f\"g",""]`,
		`^*a"'**b*`:                `["a\"'*b"]`,
		`a # "b" # c d`:            `["abc","d"]`,
		`$(A)/x $(A) y z$(B)$(A)`:  `["1/x","1","y","z1.21"]`,
		`$(NONE other) $(A other)`: `["other","1"]`,
		`a (* no *) "(* yes *)"`:   `["a","(* yes *)"]`,
	} {
		job, err := parse(t, `&(rsl_substitution=(A 1)(B $(A).2))(executable=run)(environment=(K "v w"))(arguments=`+values+`)`).Command()
		if err != nil {
			t.Fatal(err)
		}
		if got := asJSON(t, job.Get("command").Items[1:]); got != want || asJSON(t, job.Get("env")) != `["K=v w"]` {
			t.Errorf("%s gives %s, want the arguments %s", values, asJSON(t, job), want)
		}
	}
}

func TestIgnoredAttributesAreNoted(t *testing.T) {
	if notes := parse(t, "&(count=1)\n (job_type=mpi)").Notes; fmt.Sprint(notes) != "[f:2:3: job_type has no effect here]" {
		t.Errorf("the notes are %q", notes)
	}
}

var faults = map[string]string{
	"":                                   "f:1:1: expected &, + or an attribute, found the end",
	"&":                                  "f:1:2: expected (, found the end",
	"&(count=4)\n  (label=x":             "f:2:3: this parenthesis is never closed",
	"&(count=4)\r\n(label=x))":           `f:2:10: found ")" after the end`,
	"&(count=4)\r(label=\"é)":            "f:2:8: this string is never closed",
	"&(label=é)(* x":                     "f:1:11: this comment is never closed",
	"&(label=^":                          "f:1:9: this string is never closed",
	"&(count 4)":                         `f:1:9: expected = after "count", found "4"`,
	"&(count>=4)":                        `f:1:8: expected = after "count", found ">="`,
	"&(count=)":                          `f:1:9: expected a value, found ")"`,
	"&(count=four)":                      `f:1:9: "count" must be a whole number`,
	"&(count=0)":                         `f:1:9: "count" must be a whole number`,
	"&(count=1 2)":                       `f:1:11: "count" takes a single value`,
	"&(cuont=1)":                         `f:1:3: unknown attribute "cuont"; did you mean "count"?`,
	"&(count=1)(COUNT=2)":                `f:1:12: the component already has "COUNT"`,
	"&(arguments=a=b)":                   `f:1:14: expected ) for the ( at 1:2, found "="`,
	"&(label=“x”)":                       "f:1:9: \"“x”\" has a typographic quotation mark",
	"&(label=\xff)":                      "f:1:9: this is not text",
	"|(count=1)(count=2)":                "f:1:1: a choice between requests is not supported",
	"+(count=1)(&(minCount=3)(count=2))": "f:1:12: the component's sizes contradict",
	"&(environment=(A))":                 "f:1:15: expected a pair",
	"+(rsl_substitution=(A 1))":          "f:1:1: the request has no component",

	"+(&(rsl_substitution=(A 1)))(label=$(A))":                      `f:1:36: variable "A" is not defined`,
	strings.Repeat("&(", 99):                                        "f:1:66: parentheses nest more than 32 deep",
	"rsl_substitution=(A x)" + strings.Repeat("\n(A $(A)$(A))", 64): "f:22:8: the request comes to more than 4 MiB",
}

func TestFaultsNameLineAndColumn(t *testing.T) {
	for text, want := range faults {
		if _, err := Parse("f", []byte(text)); !badinput.Is(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestARealJobHasOneCommand(t *testing.T) {
	for text, want := range map[string]string{
		"+(executable=a)(executable=b)": "f:1:17: the components of a real job all run one command",
		"&(count=2)":                    "f:1:1: the component names no executable",
	} {
		if _, err := parse(t, text).Command(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, texts := range []map[string]string{jobs, faults} {
		for text := range texts {
			f.Add(text)
		}
	}
	place := regexp.MustCompile(`^f:[1-9]\d*:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse("f", []byte(text))
		if err == nil {
			if len(r.Job().Get("components").Items) == 0 {
				t.Fatal("the job has no component")
			}
			_, err = r.Command()
		}
		if err != nil && (!badinput.Is(err) || !place.MatchString(err.Error())) {
			t.Fatalf("the error names no place: %v", err)
		}
	})
}

func TestARealCommandCannotUseTheVariablesOfGlobus(t *testing.T) {
	r := parse(t, "&(rsl_substitution=(TOP $(HOME)/work))(executable=a)(environment=(DIR $(TOP)/x))")
	if _, err := r.Command(); !badinput.Is(err) || !strings.Contains(err.Error(), "only a site of Globus knows $(HOME)") {
		t.Errorf("got %v", err)
	}
}
