// Package browsertest drives a real Chromium for tests of pages.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// A Tab is a tab of Chromium, and the test that it reports to.
type Tab struct {
	testing.TB
	ctx context.Context
}

// New starts a browser, or skips the test if there is none. The test fails if a page throws, breaks
// its own security policy, or asks for a URL that is not allowed.
func New(t testing.TB, allowed func(url string) bool) Tab {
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
	b := Tab{t, ctx}
	b.watch(allowed)
	return b
}

// For returns the same tab, reporting to a subtest.
func (b Tab) For(t testing.TB) Tab { return Tab{t, b.ctx} }

// Sibling opens another tab of the same browser, until shut is called.
func (b Tab) Sibling() (_ Tab, shut func()) {
	ctx, cancel := chromedp.NewContext(b.ctx)
	return Tab{b.TB, ctx}, cancel
}

func (b Tab) watch(allowed func(string) bool) {
	var faults sync.Map
	b.Must(chromedp.Listen(b.ctx, func(event any) {
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults.Store("the page threw "+e.ExceptionDetails.Exception.Description, true)
		case *log.EventEntryAdded:
			if strings.Contains(e.Entry.Text, "Content Security Policy") {
				faults.Store(e.Entry.Text, true)
			}
		case *network.EventRequestWillBeSent:
			if !allowed(e.Request.URL) {
				faults.Store("the page asked for "+e.Request.URL, true)
			}
		}
	}))
	b.Cleanup(func() {
		for fault := range faults.Range {
			b.Error(fault)
		}
	})
}

// Must ends the test on an error.
func (b Tab) Must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// Do takes some steps.
func (b Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.Must(chromedp.Do(b.ctx, steps...))
}

// Evaluate waits for the next frame to be painted, and returns the value of some JavaScript.
func Evaluate[T any](b Tab, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T]("new Promise(requestAnimationFrame).then(() => "+script+")", chromedp.EvalAwaitPromise))
	b.Must(err)
	return value
}

// Await waits until a JavaScript expression is truthy.
func (b Tab) Await(condition string) {
	b.Helper()
	for limit := time.Now().Add(time.Minute); !Evaluate[bool](b, "!!("+condition+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			b.Fatalf("gave up waiting for %s on a page that says:\n%s", condition, Evaluate[string](b, "document.body.innerText"))
		}
	}
}

// Emulate sets the medium, such as print, and the colour scheme.
func (b Tab) Emulate(media, scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	b.Must(err)
}

// Expect checks that an element has some texts.
func (b Tab) Expect(selector string, texts ...string) {
	b.Helper()
	got := Evaluate[string](b, fmt.Sprintf("document.querySelector(%q).textContent", selector))
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.Errorf("%s lacks %q: %s", selector, text, got)
		}
	}
}

// A Patch is the pixels of the Gantt chart that have one colour. X and Y are their centre in the window.
type Patch struct{ Pixels, X, Y float64 }

// Patch finds a colour by the name of its CSS variable.
func (b Tab) Patch(colour string) Patch {
	b.Helper()
	return Evaluate[Patch](b, `{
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
