package dashboard

import (
	"cmp"
	_ "embed" // for the page
	"encoding/json"
	"errors"
	"html/template"
	"io"
	"net/http"
	"strconv"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/base/units"
	"github.com/gridstage/gridstage/emulate/internal/observe/explain"
	"github.com/gridstage/gridstage/emulate/internal/observe/show"
	"github.com/gridstage/gridstage/emulate/internal/ui/web"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed dashboard.css
	style string
	//go:embed views.js
	viewsScript string
	//go:embed charts.js
	chartsScript string
	//go:embed dashboard.js
	mainScript string
)

// Errors in writing to a client are ignored throughout: they mean that it has gone.
func (d *Dashboard) handler() http.Handler {
	private := http.NewServeMux()
	private.Handle("GET /{$}", page())
	private.HandleFunc("GET /metrics", d.serveMetrics)
	private.Handle("GET /api/state", api(func(*http.Request) (any, error) { return d.state(), nil }))
	private.Handle("GET /api/charts", api(d.getCharts))
	private.Handle("GET /api/messages", api(d.getMessages))
	private.Handle("GET /api/explain", api(d.getStory))
	private.Handle("POST /api/clock/{action}", api(d.postClock))
	private.Handle("POST /api/grid/{action}", api(d.postEvent))

	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", d.serveHealth)
	all.Handle("/", withToken(d.config.Token, private))
	return sameOrigin(all)
}

func page() http.HandlerFunc {
	t, assets := template.Must(template.New("page").Parse(pageTemplate)), web.Bundle(style, viewsScript, chartsScript, mainScript)
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", assets.Policy+"; connect-src 'self'; frame-ancestors 'none'")
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = t.Execute(w, assets)
	}
}

// serveHealth gives no cause, since anyone may ask.
func (d *Dashboard) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if d.config.Health != nil && d.config.Health() != nil {
		http.Error(w, "unhealthy", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

// An api answers with a value as JSON, or with an error as text.
type api func(*http.Request) (any, error)

func (a api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch value, err := a(r); {
	case badinput.Is(err):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value)
	}
}

func (d *Dashboard) getCharts(*http.Request) (any, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return map[string]any{"history": d.history.upToNow(d.grid), "flows": d.flows.views()}, nil
}

func (d *Dashboard) getMessages(r *http.Request) (any, error) {
	q := r.URL.Query()
	after, err := strconv.ParseUint(cmp.Or(q.Get("after"), "0"), 10, 64)
	if err != nil {
		return nil, badinput.Errorf("after", 0, "give the number that the previous reply had as last")
	}
	return d.messages(after, show.Filter{Job: q.Get("job"), Actor: q.Get("actor"), Kind: q.Get("kind")})
}

func (d *Dashboard) getStory(r *http.Request) (any, error) {
	if d.config.Traces == nil {
		return nil, badinput.Errorf("", 0, "a job's story is told from the trace, and this run writes none")
	}
	d.mu.Lock()
	begun := d.stream.total > 0
	d.mu.Unlock()
	if !begun {
		return nil, badinput.Errorf("", 0, "the grid has not begun")
	}
	select {
	case d.explaining <- struct{}{}:
		defer func() { <-d.explaining }()
		job := r.URL.Query().Get("job")
		story, err := explain.Job(r.Context(), job, d.config.Traces()...)
		if _, unknown := errors.AsType[explain.NoJobError](err); unknown {
			return nil, badinput.Errorf("", 0, "the trace has no job %q so far; if it is a new one, ask again in a second", job)
		}
		return story, err
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func (d *Dashboard) postClock(r *http.Request) (any, error) {
	switch action, pacer := r.PathValue("action"), d.config.Pacer; action {
	case "pause", "resume":
		pacer.SetPaused(action == "pause")
	case "step":
		pacer.Step()
	case "speed":
		var speed units.Pace
		if err := speed.UnmarshalText([]byte(r.URL.Query().Get("to"))); err != nil {
			return nil, badinput.Wrap(err)
		}
		pacer.SetSpeed(float64(speed))
	default:
		return nil, badinput.Errorf("", 0, "%s", badinput.Unknown("action", action, []string{"pause", "resume", "step", "speed"}))
	}
	return d.state().Clock, nil
}
