package compose_test

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/testkit/gridtest"
)

// testFootprint measures the containers' own counters. The time that they are compared
// with is what the grid's clock should have taken, so a slow machine changes nothing.
func testFootprint(p *project, user string) {
	// The span is a minute of the wall clock, and so has one health check of each host.
	const span, mostMemory, mostCores = 3600, 1e9, 0.25
	containers := p.containers("")
	cpuBefore, _ := p.usage(containers)
	from := p.status(user)
	to := from
	gridtest.Eventually(p, "the grid has run for a while", func() bool {
		// Each question costs the grid a connection, so we ask when the span should be over.
		time.Sleep(time.Duration((from.Time + span - to.Time) / from.Speed * float64(time.Second)))
		to = p.status(user)
		return to.Time >= from.Time+span
	})
	cpu, memory := p.usage(containers)
	cores := (cpu - cpuBefore).Seconds() / ((to.Time - from.Time) / from.Speed)
	p.Logf("%d containers take %.0f MB and %.3f of a core", len(containers), float64(memory)/1e6, cores)
	if memory <= 0 || memory > mostMemory || cores <= 0 || cores > mostCores {
		p.Errorf("that is not within %.0f MB and %.2f of a core", mostMemory/1e6, mostCores)
	}
}

// usage returns the CPU time that containers have had, and the memory that they hold as
// `docker stats` counts it. That command has no total of CPU time, so this asks the engine.
func (p *project) usage(containers []string) (cpu time.Duration, memory int64) {
	network, address, _ := strings.Cut(docker(p.T, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), "://")
	engine := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}}
	for _, container := range containers {
		var stats struct {
			CPU struct {
				Usage struct {
					Total time.Duration `json:"total_usage"`
				} `json:"cpu_usage"`
			} `json:"cpu_stats"`
			Memory struct {
				Usage int64
				Stats map[string]int64
			} `json:"memory_stats"`
		}
		reply, err := engine.Get("http://docker/containers/" + container + "/stats?stream=false&one-shot=true")
		if err == nil {
			err = json.NewDecoder(reply.Body).Decode(&stats)
			_ = reply.Body.Close()
		}
		if err != nil {
			p.Fatal(err)
		}
		cpu += stats.CPU.Usage.Total
		memory += stats.Memory.Usage - stats.Memory.Stats["inactive_file"]
	}
	return cpu, memory
}
