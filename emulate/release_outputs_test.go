package emulate_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gridstage/gridstage/emulate/internal/spec/schema"
	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
	"github.com/gridstage/gridstage/emulate/internal/testkit/release"
)

// A survey uses a program as a script would, and lists the names that such a script
// may rely on. It sees only what its own commands bring out, so a new output, or a
// field that is often left out, needs a command here.
type survey struct {
	*release.Shell
	t       *testing.T
	program release.Program
	lines   []string
}

func outputsOf(t *testing.T, program release.Program) []string {
	s := &survey{Shell: release.NewShell(t), t: t, program: program}
	everyScheduler, err := os.ReadFile("internal/kernel/trace/testdata/format1.yaml")
	s.must(err)
	s.Write("s.yaml", string(everyScheduler))
	s.Write("log.swf", "; MaxNodes: 4\n"+
		"1 0 5 100 3 -1 -1 3 100 -1 1 1 1 1 1 1 -1 -1\n"+
		"2 1 200 50 4 -1 -1 4 50 -1 1 2 1 1 1 2 -1 -1\n"+
		"3 2 0 -1 1 -1 -1 1 20 -1 1 1 1 1 1 1 -1 -1\n")

	var keys schema.Schema
	s.must(json.Unmarshal([]byte(s.run("schema")), &keys))
	s.keys("", &keys)
	s.runs()
	s.readers()
	s.dashboard()
	s.grid()
	if _, err := s.Try(program, "slurm", "up", "--help"); err == nil { // the first release has neither
		s.lab()
		s.standIn()
	}
	slices.Sort(s.lines)
	return slices.Compact(s.lines)
}

func (s *survey) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *survey) run(args ...string) string {
	s.t.Helper()
	return s.Run(s.program, args...)
}

func (s *survey) note(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

func (s *survey) keys(path string, of *schema.Schema) {
	if of.Items != nil {
		s.keys(path+"[]", of.Items)
	}
	for key, value := range of.Properties {
		keyPath := strings.TrimPrefix(path+"."+key, ".")
		s.note("key %s", keyPath)
		s.keys(keyPath, value)
	}
}

func (s *survey) runs() {
	s.run("run", "s.yaml", "--processes", "1", "--no-report", "--out", "run")
	s.run("run", "--workload", "log.swf", "--processes", "1", "--no-report", "--out", "log")
	s.run("sweep", "malleable", "--limit", "2", "--vary", "batch.policy=fcfs,easy", "--repeat", "2", "--out", "sweep")
	for _, folder := range []string{"run", "log", "sweep"} {
		files, err := os.ReadDir(s.Path(folder))
		s.must(err)
		for _, file := range files {
			name := file.Name()
			switch text := s.Read(folder, name); filepath.Ext(name) {
			case ".csv":
				s.columns(name, text, folder != "sweep")
			case ".json", ".jsonl":
				s.fields(name, text)
			}
		}
	}
}

// columns notes a table's header. A sweep's columns move with its settings, so
// only those of a run are numbered.
func (s *survey) columns(file, text string, numbered bool) {
	header, err := csv.NewReader(strings.NewReader(text)).Read()
	s.must(err)
	for i, column := range header {
		if numbered {
			s.note("column %s %s is number %d", file, column, i+1)
		} else {
			s.note("column %s %s", file, column)
		}
	}
}

func (s *survey) readers() {
	s.fields("validate --json", s.run("validate", "s.yaml", "--json"))
	s.fields("validate --json", s.run("validate", "log.swf", "--json"))
	s.fields("validate --json", s.run("validate", "log.swf", "--partitions", "--json"))
	s.fields("validate --json", s.run("validate", "--workload", "log.swf", "--nodes", "2", "--json"))
	s.fields("trace show --json", s.run("trace", "show", "run", "--json"))
	s.fields("trace export --format perfetto", s.run("trace", "export", "run", "--format", "perfetto"))
	s.fields("explain --json", s.run("explain", "run", "wide", "--json"))

	s.Write("a/f.txt", "1\n")
	s.Write("b/f.txt", "2\n")
	differences, _ := s.Try(s.program, "compare", "a", "b", "--json") // it exits with 1
	s.fields("compare --json", differences)
}

// fields notes the fields and types of one or more JSON values.
func (s *survey) fields(source, text string) {
	s.t.Helper()
	if strings.TrimSpace(text) == "" {
		s.t.Fatalf("%s gives nothing", source)
	}
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			s.t.Fatalf("%s: %v", source, err)
		}
		s.walk(source, "", value)
	}
}

var (
	// keyedByData matches the objects whose keys are not ours.
	keyedByData = regexp.MustCompile(`^(\.workloads|\.ended|\[\]\.states)$`)
	// opaque matches the objects whose content is listed elsewhere, or comes and goes.
	opaque = regexp.MustCompile(`^\.(body|summary|queues|traceEvents\[\]\.args)$`)
)

func (s *survey) walk(source, path string, value any) {
	if strings.HasSuffix(path, "]") || path == "" {
		s.walkWithin(source, path, value)
		return
	}
	s.note("json %s %s", source, path)
	if !opaque.MatchString(path) {
		s.walkWithin(source, path, value)
	}
}

func (s *survey) walkWithin(source, path string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for key, field := range v {
			if keyedByData.MatchString(path) {
				key = "*"
			}
			s.walk(source, path+"."+key, field)
		}
	case []any:
		for _, item := range v {
			s.walk(source, path+"[]", item)
		}
	case float64:
		s.note("json %s %s is a number", source, path)
	case string:
		s.note("json %s %s is a string", source, path)
	case bool:
		s.note("json %s %s is a boolean", source, path)
	}
}

var (
	dashboardLink = regexp.MustCompile(`http://\S+token=\S+`)
	metricType    = regexp.MustCompile(`(?m)^# TYPE (gridstage_.*)$`)
)

// A page is a dashboard that is being served.
type page struct {
	*survey
	link *url.URL
}

func (s *survey) pageOf(server *release.Process) page {
	server.Await("token=")
	link, err := url.Parse(dashboardLink.FindString(server.Log()))
	s.must(err)
	return page{s, link}
}

// ask returns the answer of a route, or nothing if its status is not 200.
func (p page) ask(method, target string) string {
	request, err := http.NewRequestWithContext(p.t.Context(), method, "http://"+p.link.Host+target, nil)
	p.must(err)
	request.Header.Set("Authorization", "Bearer "+p.link.Query().Get("token"))
	response, err := http.DefaultClient.Do(request)
	p.must(err)
	body, err := io.ReadAll(response.Body)
	p.must(errors.Join(err, response.Body.Close()))
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

// route notes a route and what it answers, once that holds some text.
func (p page) route(method, target, awaited string) {
	route, _, _ := strings.Cut(method+" "+target, "?")
	var answer string
	gridtest.Eventually(p.t, route+" answers with "+awaited, func() bool {
		answer = p.ask(method, target)
		return answer != "" && strings.Contains(answer, awaited)
	})
	p.note("route %s", route)
	if strings.HasPrefix(target, "/api/") {
		p.fields(route, answer)
	}
	for _, match := range metricType.FindAllStringSubmatch(answer, -1) {
		p.note("metric %s", match[1])
	}
}

func (s *survey) dashboard() {
	run := s.Start(s.program, "run", "s.yaml", "--processes", "1", "--http", "127.0.0.1:0", "--paused", "--out", "watched")
	defer run.Kill()
	p := s.pageOf(run)
	p.route("GET", "/api/state", `"used"`)
	p.route("GET", "/api/messages", `"kind"`)
	p.route("GET", "/", "<html")
	for _, action := range []string{"speed?to=0.001", "resume", "pause", "step"} {
		p.route("POST", "/api/clock/"+action, "")
	}
}

func (s *survey) grid() {
	p := s.pageOf(s.Up(s.program, "standing", "--http", "127.0.0.1:0"))
	for _, site := range []string{"a", "b"} {
		s.Worker(s.program, s.run("token", "--site", site), "--lifetime", "100h")
	}
	s.Write("tasks", "1\n")
	s.run("submit", "--wait", "--each", "tasks", "--name", "study", "--goal", "c1", "--walltime", "1h", "--", "echo")
	s.Write("long.yaml", "- {id: long, to: lyon, runtime: 100h}")
	long := s.run("submit", "long.yaml")
	p.route("GET", "/api/state", `"why"`)
	p.route("GET", "/api/explain?job="+long, "")
	p.route("GET", "/metrics", "")
	p.route("GET", "/healthz", "")
	for _, command := range []string{"status", "sites", "jobs", "classes"} {
		s.fields(command+" --json", s.run(command, "--json"))
	}
	tail := s.Start(s.program, "tail", "--json")
	gridtest.Eventually(s.t, "tail tells of a job", func() bool {
		s.run("submit", "long.yaml")
		return strings.Contains(tail.Log(), `"job"`)
	})
	tail.Kill()
	events := tail.Log()
	s.fields("tail --json", events[:strings.LastIndex(events, "\n")+1])
}

// lab brings out the fields of needs, drains, omissions and totals. It uses the grid that is up.
func (s *survey) lab() {
	s.Worker(s.program, s.run("token", "--site", "c"), "--gpus", "1", "--feature", "fast")
	s.run("submit", "--wait", "--to", "c", "--gpus", "1", "--memory", "100MB", "--output", "out", "--", "sh", "-c", "mkdir out; ln -s nowhere out/link")
	s.run("drain", "c")
	s.fields("status --json", s.run("status", "--json"))
	s.fields("jobs --json", s.run("jobs", "--json"))
	s.fields("jobs --summary --json", s.run("jobs", "--summary", "--json"))
}

// standIn notes the commands that a stand-in for Slurm has. What those print is Slurm's
// to define, and grid/slurmcli holds it to a real Slurm's answers.
func (s *survey) standIn() {
	up := s.Start(s.program, "slurm", "up", "--dir", "slurm", "--min-free", "0", "--set", "jobs=[{id: A, runtime: 100h}]")
	defer up.Kill()
	up.Await("is up")
	commands, err := os.ReadDir(s.Path("slurm", "bin"))
	s.must(err)
	for _, command := range commands {
		s.note("file slurm up bin/%s", command.Name())
	}
	var jobs string
	gridtest.Eventually(s.t, "the background job is listed", func() bool {
		jobs = s.run("jobs", "--grid", "slurm", "--all", "--json")
		return strings.Contains(jobs, `"background"`)
	})
	s.fields("jobs --json", jobs)
}
