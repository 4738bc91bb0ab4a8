package dashboard

import (
	"encoding/json"
	"net/http"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
)

// postEvent makes an event of a request's parameters. It takes no event as such: the
// token travels in plain HTTP and lies in logs, so it must not run or end a command.
func (d *Dashboard) postEvent(r *http.Request) (any, error) {
	if d.config.Inject == nil {
		return nil, badinput.Errorf("", 0, "a run follows its scenario; only a standing grid takes events")
	}
	given := func(keys ...string) map[string]any {
		values := map[string]any{}
		for _, key := range keys {
			if value := r.URL.Query().Get(key); value != "" {
				values[key] = value
			}
		}
		return values
	}
	var event map[string]any
	switch action := r.PathValue("action"); action {
	case "fail":
		event = given("for")
		event["fail"] = given("site", "nodes")
	case "repair":
		event = map[string]any{"repair": given("site", "nodes")}
	case "submit":
		event = map[string]any{"jobs": []any{given("to", "nodes", "runtime")}}
	default:
		return nil, badinput.Errorf("", 0, "%s", badinput.Unknown("action", action, []string{"fail", "repair", "submit"}))
	}
	text, _ := json.Marshal(event) // it holds only strings
	said, err := d.config.Inject(r.Context(), string(text))
	return map[string]string{"said": said}, err
}
