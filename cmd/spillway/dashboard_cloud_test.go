package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/spillway/spillway/internal/display/browsertest"
	"github.com/spillway/spillway/internal/service/api/apitest"
)

func TestDashboardOfAPrivateCloud(t *testing.T) {
	tab := browsertest.New(t, func(url string) bool { return strings.HasPrefix(url, "http://127.0.0.1:") })
	for _, test := range []struct {
		name, user string
		vms        int
		run        func(dashboard)
	}{
		{"an admin", "admin", 5, dashboard.smallCloud},
		{"a user", "bio", 5, dashboard.usersCloud},
		{"a thousand VMs", "admin", 1000, dashboard.largeCloud},
	} {
		t.Run(test.name, func(t *testing.T) {
			d := dashboard{Tab: tab.For(t)}
			link, err := apitest.Serve(t, apitest.Campus(test.vms)).As(test.user).DashboardLink(t.Context())
			d.Must(err)
			d.follow(link)
			d.see("#user", test.user)
			test.run(d)
			d.Do(chromedp.Navigate("about:blank"))
		})
	}
}

// confirm presses a button, and then the one of that name in the dialog that it opens.
func (d dashboard) confirm(button, title string) {
	d.Helper()
	d.press(button)
	d.see("dialog", title)
	d.press(button)
	d.Await(`!document.querySelector("dialog")`)
}

func (d dashboard) smallCloud() {
	d.visit("/vms?name=archive")
	d.see("tbody", "explicit", "Stopped for 12d")
	d.confirm("Recycle", "Recycle archive?")
	d.see("tbody", "asleep")
	d.confirm("Wake", "Wake archive?")
	d.see("tbody", "active")
	d.visit("/vms?name=solver")
	d.see("tbody", "solver")
	d.confirm("Delete", "Delete solver?")
	d.see("main", "Nothing matches")
	d.press("Dry run")
	d.see("tbody", "Under 7% of a core", "Suggested wakeup: 0 8 * * 1-5")
	d.fill("[type=search]", "m1.none")
	d.see("main [role=alert]", "no flavor")
	d.press("Wakeups")
	d.see("tbody", "notebook", "reserved")
	d.confirm("Remove", "Remove wakeup 1?")
	d.see("main", "No wakeups")
	d.visit("/hosts?show=overloaded")
	d.see(".host", "host-02", "overloaded", "used35.2", "Ceiling96")
	d.Await(`document.querySelector(".host .area.used").getBBox().height > 0.3`)
}

func (d dashboard) usersCloud() {
	d.Await(`document.querySelector("#bar nav").textContent === "JobsFleetVMsLeasesDecisions"`)
	d.press("VMs")
	d.seeRows(2)
	d.see("tbody", apitest.Markup)
	d.confirm("Unpin", apitest.Markup)
	d.see(".figures", "0 pinned")
	d.press("Leases")
	d.see(".calendar", apitest.Markup, "Others' leases", "Others' wakeups", "worker vm-1")
	d.seeRows(1)
	d.Await(`!document.querySelector("b") && !document.body.textContent.includes("astro")`)
	d.press(apitest.Markup)
	d.press("Extend")
	d.fill("[name=by]", "30m"+kb.Enter)
	d.see(".figures", "8h 30m")
	d.confirm("Release", apitest.Markup)
	d.see("main", "disks kept until")
	d.confirm("Delete disks", apitest.Markup)
	d.Await(`!document.body.textContent.includes("disks kept until")`)
}

func (d dashboard) largeCloud() {
	d.Do(chromedp.EmulateViewport(375, 700))
	for path, text := range map[string]string{"/vms": "1 to 50", "/hosts": "host-49", "/leases?range=month": "More wakeups"} {
		d.visit(path)
		d.see("main", text)
		d.Await("document.documentElement.scrollWidth <= 375")
	}
	d.visit("/vms?show=in+trouble")
	d.see(".figures", "1,000", "10 in trouble")
	d.seeRows(10)
}
