// Package web is the dashboard: static files that hold no data, and ask the API for all that they show.
//
// They are plain ES modules and CSS in ui, with no build step. A page is one file in ui/pages, listed in
// pages.js. The Content-Security-Policy forbids inline scripts and styles, and innerHTML.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/spillway/spillway/internal/display/report/chart"
)

// policy lets the page reach its own service and nothing else, and forbids turning a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed ui
var files embed.FS

// mediaTypes is used in place of the machine's own table, which may be wrong about scripts.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8",
	".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// Mount passes the dashboard's handlers to handle, with patterns of http.ServeMux.
func Mount(handle func(pattern string, handler http.Handler)) {
	handle("GET /{$}", http.HandlerFunc(serve))
	handle("GET /ui/", http.HandlerFunc(serve))
}

func serve(w http.ResponseWriter, r *http.Request) {
	name, content, err := read(r.URL.Path[1:])
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache") // so that an upgrade never mixes old files with new
	header.Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

func read(asked string) (name string, content []byte, err error) {
	switch asked {
	case "":
		return read("ui/index.html")
	case "ui/chart.js":
		return asked, []byte(chart.Script()), nil
	case "ui/chart.css":
		return asked, []byte(chart.Styles()), nil
	default:
		content, err = files.ReadFile(asked)
		return asked, content, err
	}
}
