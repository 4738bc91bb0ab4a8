// Package web holds what the report and the dashboard share in a browser: the
// style, a few functions, and the policy under which a page runs nothing but its
// own script. It knows nothing of what the pages show.
package web

import (
	"crypto/sha256"
	_ "embed" // for the style and the script
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
)

var (
	//go:embed style.css
	style string
	//go:embed common.js
	common string
)

// Assets are the style and the script that a page holds inline.
type Assets struct {
	Style  template.CSS
	Script template.HTML // the whole element, since a template would escape its text
	// Policy is a Content-Security-Policy that allows these two, and no network.
	// Should a user's name ever reach the page as markup, it still cannot run.
	Policy string
}

// Bundle puts the shared style and script before a page's own.
func Bundle(ownStyle string, scripts ...string) Assets {
	// A browser hashes the text with its line ends as LF, whatever a checkout has made of them.
	css := strings.ReplaceAll(style+ownStyle, "\r", "")
	js := strings.ReplaceAll(common+strings.Join(scripts, ""), "\r", "")
	return Assets{
		Style:  template.CSS(css),
		Script: template.HTML("<script>" + js + "</script>"),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src %s; script-src %s", hash(css), hash(js)),
	}
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
