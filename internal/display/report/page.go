package report

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	_ "embed" // the page's parts
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"os"

	"github.com/spillway/spillway/internal/display/report/chart"
)

var (
	//go:embed page.html
	pageLayout string
	//go:embed page.css
	pageStyles string
	//go:embed page.js
	pageScript string
)

type page struct {
	Title string
	Kind  Kind
	Main  template.HTML

	Styles     template.CSS
	Script     template.JS
	ScriptHash string
	Data       template.HTML
}

// writePage completes a page with the script that fills it from the data. It leaves the file alone if it cannot.
func writePage[T any](path string, p page, script string, data T) error {
	packed, unpackable := pack(data)
	script = chart.Script() + pageScript + script
	hash := sha256.Sum256([]byte(script))
	p.Styles, p.Data = template.CSS(chart.Styles()+pageStyles), template.HTML(packed)
	p.Script, p.ScriptHash = template.JS(script), base64.StdEncoding.EncodeToString(hash[:])
	layout := template.Must(template.New("page").Parse(pageLayout))
	var html bytes.Buffer
	if err := errors.Join(unpackable, layout.Execute(&html, p)); err != nil {
		return fmt.Errorf("report %s: %w", path, err)
	}
	return os.WriteFile(path, html.Bytes(), 0o666)
}

// pack returns gzipped JSON in base64, which is small and holds nothing that HTML gives a meaning to.
func pack[T any](data T) (string, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zip).Encode(data), zip.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}
