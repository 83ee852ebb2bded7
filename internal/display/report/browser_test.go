package report_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/spillway/spillway/internal/display/browsertest"
	"github.com/spillway/spillway/internal/display/report"
)

// A browser's test fails if a report asks for anything.
type browser struct{ browsertest.Tab }

func newBrowser(t testing.TB) browser {
	return browser{browsertest.New(t, func(url string) bool { return strings.HasSuffix(url, "/report.html") || url == "data:," })}
}

func (b browser) save(r report.Report) string {
	path := filepath.Join(b.TempDir(), "report.html")
	b.Must(report.WriteFile(path, r))
	return path
}

func (b browser) open(path string) {
	b.Helper()
	b.Do(chromedp.Navigate("file://" + path))
	b.Await(`document.querySelector("#spending path")`)
}
