package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/display/browsertest"
	"github.com/spillway/spillway/testbed/lab"
)

// A dashboard is a browser that is signed in to a lab as its admin.
type dashboard struct {
	browsertest.Tab
	lab *lab.Lab
	url string
}

func TestDashboard(t *testing.T) {
	l := lab.Open(t, lab.Pool(1, 4))
	address, err := client.LastAnnounced(l.State)
	l.Must(err)
	l.Listen = strings.TrimPrefix(address.Server, "http://")
	secret, _, _ := strings.Cut(address.Token, ".")
	tab := browsertest.New(t, func(url string) bool {
		return strings.HasPrefix(url, address.Server+"/") && !strings.Contains(url, secret)
	})
	for _, test := range []struct {
		name string
		run  func(dashboard)
	}{
		{"empty", dashboard.emptyStates},
		{"signing in", dashboard.signingIn},
		{"a tab that answers late", dashboard.lateAnswer},
		{"a live job", dashboard.liveJob},
		{"a failed job", dashboard.failedJob},
		{"a long log", dashboard.longLog},
		{"text stays text", dashboard.textStaysText},
		{"many tasks", dashboard.manyTasks},
		{"restart", dashboard.restart},
	} {
		t.Run(test.name, func(sub *testing.T) {
			l.T = sub
			defer func() { l.T = t }()
			d := dashboard{tab.For(sub), l, address.Server}
			d.follow(d.link())
			d.see("#user", "admin")
			test.run(d)
		})
	}
	if strings.Contains(l.Read("service.log"), secret) {
		t.Error("the token is in the service's log")
	}
}

func (d dashboard) link() string {
	link, err := d.lab.Command("dashboard").Output()
	d.Must(err)
	return strings.TrimSpace(string(link))
}

// follow loads the page afresh.
func (d dashboard) follow(url string) { d.Do(chromedp.Navigate("about:blank"), chromedp.Navigate(url)) }

func (d dashboard) visit(path string) {
	browsertest.Evaluate[string](d.Tab, fmt.Sprintf("location.hash = %q", path))
}

func (d dashboard) see(selector string, texts ...string) {
	d.Helper()
	for _, text := range texts {
		d.Await(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
	}
}

func (d dashboard) seeRows(count int) {
	d.Helper()
	d.Await(fmt.Sprintf(`document.querySelectorAll("tbody tr").length === %d`, count))
}

// focus waits until an element takes the focus, which none does behind a modal dialog.
func (d dashboard) focus(element string) {
	d.Helper()
	d.Await(fmt.Sprintf("(found => (found?.focus(), found?.select?.(), found && found === document.activeElement))(%s)", element))
}

// press uses the keyboard on the last link or button with a text.
func (d dashboard) press(text string) {
	d.Helper()
	d.focus(fmt.Sprintf(`[...document.querySelectorAll("a, button")].findLast(e => e.textContent === %q)`, text))
	d.Do(chromedp.KeyEvent(kb.Enter))
}

func (d dashboard) fill(selector, text string) {
	d.Helper()
	d.focus(fmt.Sprintf("document.querySelector(%q)", selector))
	d.Do(chromedp.KeyEvent(text))
}

func (d dashboard) emptyStates() {
	d.see("main", "No jobs yet")
	d.press("Fleet")
	d.see("main", "No VMs", "0 tasks on 0 cores")
	d.press("Decisions")
	d.see("main", "Nothing yet")
	d.visit("/jobs/99")
	d.see("main [role=alert]", `There is no job "99"`)
	d.Await(`document.querySelector("#bar nav").textContent === "JobsFleetDecisions"`)
	d.visit("/leases")
	d.see("main [role=alert]", "no private cloud")
	d.visit("/nowhere")
	d.see("main", "no such page")
}

func (d dashboard) signingIn() {
	link := d.link()
	d.follow(link)
	d.see("#user", "admin")
	d.Await(`location.hash === "#/"`)
	sibling, shut := d.Sibling()
	other := dashboard{sibling, d.lab, d.url}
	other.follow(d.url + "/#/fleet")
	other.see("h1", "Fleet")
	other.press("Sign out")
	shut()
	d.see("h1", "Sign in")
	d.follow(link)
	d.see(".fault", "has been used")
	d.fill("[type=password]", "wrong"+kb.Enter)
	d.see(".fault", "does not know this token")

	token, err := d.lab.CreateToken(d.lab.Ctx, client.TokenRequest{User: "astro"})
	d.Must(err)
	d.fill("[type=password]", " "+token.Secret+kb.Enter)
	d.see("main", "Yours")
	d.Await(`sessionStorage.length === 1 && !sessionStorage.token.includes("spw_")`)
	d.Must(d.lab.Command("token", "revoke", token.ID).Run())
	d.see(".fault", "revoked")
	d.Await("sessionStorage.length === 0")
}

func (d dashboard) lateAnswer() {
	token := browsertest.Evaluate[string](d.Tab, "sessionStorage.token")
	d.Do(chromedp.Navigate("about:blank"))
	sibling, shut := d.Sibling()
	defer shut()
	other := dashboard{sibling, d.lab, d.url}
	other.follow(d.url + "/#/fleet")
	other.see("h1", "Sign in")
	other.Await(fmt.Sprintf(`new BroadcastChannel("session").postMessage({token: %q}), true`, token))
	other.see("h1", "Fleet")
}

func (d dashboard) liveJob() {
	id := d.lab.Accept(`{name: survey, deadline: 1h, tasks: [
		{id: quick, run: "true"}, {id: slow, runtime: 1m, run: "echo one; until test -e LAB/go; do sleep 0.1; done; echo two; sleep 600"}]}`)
	d.see("tbody", "1 of 2 · 1 running", "to spare")
	d.press("survey")
	d.see(".reasons", "deadline is not at risk")
	d.see(".chart-legend", "slow")
	for d.Patch("series-1").Pixels == 0 { // the running task, once the chart has caught up
		d.Must(d.lab.Ctx.Err())
	}
	d.fill(".chart-tools [type=search]", "slow")
	d.Await(`window.oldLegend = document.querySelector(".chart-legend")`)
	d.Await("!oldLegend.isConnected")
	d.Await(`document.activeElement.value === "slow"`)
	d.Expect("output", "1 attempt found")

	d.press("Change terms")
	d.fill("[name=deadline]", "soon"+kb.Enter)
	d.see("dialog .fault", "is not a deadline")
	d.fill("[name=deadline]", "20s")
	d.fill("[name=budget]", "7.5"+kb.Enter)
	d.see("h1", "at risk")
	d.see(".figures", "of 7.50")

	d.press("Fleet")
	d.see("tbody", "lab · box", "1 task on 4 cores")
	d.visit("/decisions?job=" + id)
	d.see("tbody", "job accepted", "VM started")
	d.visit("/jobs/" + id + "/task?id=slow")
	d.see(".log", "one\n")
	d.lab.Write("go", "")
	d.see(".log", "one\ntwo\n")

	d.press("Cancel job")
	d.see("dialog", "Cancel survey?")
	d.press("Cancel job")
	d.see("h1", "canceled")
	d.lab.ExpectEnd(id, client.JobCanceled)
}

func (d dashboard) failedJob() {
	id := d.lab.Accept(`{name: align, tasks: [{id: a, each: {n: 1..3}, retries: 0, run: "test $n != 2 || ls LAB/mended"}]}`)
	d.lab.ExpectEnd(id, client.JobFailed)
	d.visit("/jobs/" + id + "/tasks")
	d.seeRows(3)
	d.Do(chromedp.Click(chromedp.CSS("[value=failed]")))
	d.seeRows(1)
	d.Do(chromedp.Reload())
	d.seeRows(1)
	d.press("a[2]")
	d.see(".log", "No such file")
	d.lab.Write("mended", "")
	d.press("Retry")
	d.see("dialog", "Retry align")
	d.press("Retry")
	d.see("h1", "done")
	d.see("main", "Attempt 2 has ended")
	d.press("Attempt 1")
	d.see(".log", "No such file")
}

func (d dashboard) longLog() {
	id := d.lab.Accept(`tasks: [{id: count, run: 'seq 500000; printf "\033[1mbold\033[0m \303\251"'}]`)
	d.lab.ExpectEnd(id, client.JobDone)
	d.visit("/jobs/" + id + "/task?id=count")
	d.see("main", "500000\nbold é", "bytes are left out")
	d.Await(`(log => log.textContent.length < 300000 && log.scrollTop > 0)(document.querySelector(".log"))`)
}

func (d dashboard) textStaysText() {
	const text = "<b>R&D</b>#x?%"
	id := d.lab.Accept(fmt.Sprintf(`{name: %q, tasks: [{id: %[1]q, run: "echo '%[1]s'"}]}`, text))
	d.lab.ExpectEnd(id, client.JobDone)
	d.press(text)
	d.see("h1", text)
	d.see(".chart-legend", text)
	d.press("Tasks (1)")
	d.see(".command", text)
	d.press(text)
	d.see(".log", text)
	d.Await(`!document.querySelector("b")`)
}

func (d dashboard) manyTasks() {
	id := d.lab.Accept(`tasks: [{id: t, each: {n: 1..20000}, run: sleep 600}]`)
	d.visit("/jobs/" + id + "/tasks")
	d.seeRows(50)
	d.press("Next")
	d.see("main", "t[51]", "51 to 100")
	d.Do(chromedp.KeyEvent(kb.Enter)) // the button has kept the focus
	d.see("main", "101 to 150")
	d.fill("[type=search]", "t[19999")
	d.seeRows(1)
	d.fill("[type=search]", "x")
	d.see("main", "Nothing matches")

	d.Do(chromedp.EmulateViewport(375, 700))
	for path, text := range map[string]string{"/": "Live jobs", "/jobs/" + id: "cores by pool", "/fleet": "Why it was started"} {
		d.visit(path)
		d.see("main", text)
		d.Await("document.documentElement.scrollWidth <= 375")
	}
	_, err := d.lab.Cancel(d.lab.Ctx, id)
	d.Must(err)
}

func (d dashboard) restart() {
	id := d.lab.Accept(`{name: patient, tasks: [{id: wait, run: "until test -e LAB/back; do sleep 0.1; done"}]}`)
	d.see("tbody tr", "patient", "1 running")
	d.lab.Stop(syscall.SIGKILL)
	d.see("#outage", "does not answer")
	d.Expect("tbody tr", "patient")
	d.lab.Start()
	d.lab.Write("back", "")
	d.lab.ExpectEnd(id, client.JobDone)
	d.see(".fault", "has restarted")
	d.Await(`document.querySelector("#outage").textContent === ""`)
	d.follow(d.link())
	d.see("tbody tr", "done")
}
