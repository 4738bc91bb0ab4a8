package dashboard

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

// sameOrigin refuses what a page from elsewhere makes a browser ask.
// http.CrossOriginProtection would let its reads through.
func sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin") // the page's address holds the token
		h.Set("X-Content-Type-Options", "nosniff")
		if foreign(r) {
			http.Error(w, "requests from other origins are refused", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func foreign(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin": // the browser's word holds even if a proxy has changed Host
		return false
	case "cross-site", "same-site":
		// A person may follow the link from anywhere, such as a terminal in a browser.
		if r.Method != http.MethodGet || r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Dest") != "document" {
			return true
		}
	}
	header := r.Header.Get("Origin")
	origin, err := url.Parse(header)
	return header != "" && (err != nil || origin.Host != r.Host)
}

// withToken admits the bearer of the token. There is no cookie, which a browser
// would send unasked, and to every other port of the host too. So only the page
// takes the token from its address, and its script sends it on.
func withToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			given = ""
			if r.URL.Path == "/" {
				given = r.URL.Query().Get("token")
			}
		}
		if subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the token: open the link that gridstage printed, or send Authorization: Bearer TOKEN", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
