package report_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/spillway/spillway/internal/report"
)

// A browser is a tab of Chromium. Its test fails if a page throws or asks for anything.
type browser struct {
	testing.TB
	ctx context.Context
}

func newBrowser(t testing.TB) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.WindowSize(1366, 900), chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.watch()
	return b
}

func (b browser) watch() {
	var faults sync.Map
	b.must(chromedp.Listen(b.ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults.Store("the page threw "+e.ExceptionDetails.Exception.Description, true)
		case *network.EventRequestWillBeSent:
			if url := e.Request.URL; !strings.HasSuffix(url, "/report.html") && url != "data:," {
				faults.Store("the page asked for "+url, true)
			}
		}
	}))
	b.Cleanup(func() {
		for fault := range faults.Range {
			b.Error(fault)
		}
	})
}

func (b browser) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// evaluate waits for the next frame to be painted, and returns the value of some JavaScript.
func evaluate[T any](b browser, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T]("new Promise(requestAnimationFrame).then(() => "+script+")", chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

func (b browser) save(r report.Report) string {
	path := filepath.Join(b.TempDir(), "report.html")
	b.must(report.WriteFile(path, r))
	return path
}

func (b browser) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate("file://" + path))
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool](`!!document.querySelector("#spending path")`))
	b.must(err)
}

func (b browser) emulate(media, scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.must(err)
}

func (b browser) expect(selector string, texts ...string) {
	b.Helper()
	got := evaluate[string](b, fmt.Sprintf("document.querySelector(%q).textContent", selector))
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.Errorf("%s lacks %q: %s", selector, text, got)
		}
	}
}

// A patch is the pixels of the Gantt chart that have one colour. X and Y are their centre in the window.
type patch struct{ Pixels, X, Y float64 }

func (b browser) patch(colour string) patch {
	b.Helper()
	return evaluate[patch](b, `{
		const canvas = document.querySelector("canvas"), {left, top} = canvas.getBoundingClientRect();
		const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
		const rgb = parseInt(getComputedStyle(canvas).getPropertyValue("--`+colour+`").trim().slice(1), 16);
		let n = 0, x = 0, y = 0;
		for (let i = 0; i < data.length / 4; i++) {
			if ((data[4*i] << 16 | data[4*i+1] << 8 | data[4*i+2]) === rgb) n++, x += i % width, y += Math.floor(i / width);
		}
		return {Pixels: n, X: left + x / (n || 1), Y: top + y / (n || 1)};
	}`)
}
