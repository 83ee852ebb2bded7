//go:build clouds && linux

package endtoend

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/autoscaler/steward"
	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/store"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/prometheus/prometheustest"
)

// A metered is a site with two VMs. Prometheus has samples of the one that is "seen", and none of the "unseen".
type metered struct {
	*site
	campus *campus
	seen   string
}

func (m *metered) boot(t *testing.T) {
	t.Helper()
	m.campus.boot(t, "m1.small", servers.CreateOpts{Name: "unseen", Tags: []string{"metered"}})
	m.seen = m.campus.boot(t, "m1.small", servers.CreateOpts{Name: "seen", Tags: []string{"metered"}}).ID
}

// prometheus has the VM idle by Ceilometer's series, and busy by another.
func (m *metered) prometheus(t *testing.T) (url string) {
	t.Helper()
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip(err)
	}
	began := time.Now()
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "ceilometer_cpu{resource=%q} %d\nvm_cores{uuid=%[1]q} 0.5\n", m.seen, time.Since(began)/100)
	}))
	t.Cleanup(exporter.Close)
	config := fmt.Sprintf("scrape_configs: [{job_name: vms, scrape_interval: 2s, static_configs: [{targets: [%q]}]}]", exporter.Listener.Addr())
	return prometheustest.Start(t, config, t.TempDir())
}

// teachHabit has the VM busy for an hour on each day of the last week, twelve hours from this time of day.
func (m *metered) teachHabit(t *testing.T) (cron string) {
	t.Helper()
	monitor, latest := cloudgc.NewMonitor(cloudgc.DefaultSettings()), time.Now().UTC().Truncate(time.Hour).Add(-12*time.Hour)
	monitor.Survey([]providers.Guest{{ID: m.seen, InScope: true}})
	for day := -6; day <= 0; day++ {
		from := float64(latest.AddDate(0, 0, day).Unix())
		monitor.Observe(providers.Usage{VM: m.seen, From: from, To: from + 3600, CPU: 1})
	}
	var paper bytes.Buffer
	must(t, gob.NewEncoder(&paper).Encode(steward.Knowledge{Idle: monitor.Save()}))
	state := got(store.Open(filepath.Join(m.dir, ".spillway")))(t)
	defer state.Close()
	must(t, state.Commit(store.SetPaper(store.KnowledgePaper, "", paper.Bytes())))
	return fmt.Sprintf("0 %d * * *", latest.Hour())
}

func (m *metered) isJudgedByPrometheus(t *testing.T) {
	url, cron := m.prometheus(t), m.teachHabit(t)
	serve := func(usage string) *process {
		m.write(t, "spillway.yaml", fmt.Sprintf("%sprivate_cloud: {pool: lab, tags: [metered], recycling: {idle_for: 3s}, usage: {url: %q, interval: 5s, %s}}",
			onLoopback+labPool+smallLab, url, usage))
		return m.serve(t)
	}
	candidates := func() []client.Guest { return answerTo[client.DryRun](t, m.site, "vm", "recycle", "--dry-run").Guests }

	service := serve("window: 4m")
	m.do(t, "vm", "pin", "seen")
	m.awaitVM(t, "seen", "measured", func(g client.Guest) bool { return g.Used != nil })
	if pinned := candidates(); len(pinned) > 0 {
		t.Errorf("one VM is pinned and one has no samples, and the candidates are %+v", pinned)
	}
	m.do(t, "vm", "unpin", "seen")
	await(t, "the idle VM to be the one candidate", func() bool { all := candidates(); return len(all) == 1 && all[0].Name == "seen" })

	if list := m.do(t, "vm", "list"); !strings.Contains(list, "spillway wakeup add '"+cron+"' "+m.seen+" --zone UTC --stay 1h") {
		t.Errorf("%q is not suggested:\n%s", cron, list)
	}
	wakeup := answerTo[client.Wakeup](t, m.site, "wakeup", "add", cron, m.seen, "--zone", "UTC")
	m.awaitVM(t, "seen", "without a suggestion", func(g client.Guest) bool { return g.Suggested == nil })
	m.do(t, "wakeup", "remove", wakeup.ID)
	m.awaitVM(t, "seen", "with its suggestion again", func(g client.Guest) bool { return g.Suggested != nil })
	m.stop(t, service)

	service = serve("label: uuid, queries: {cpu: vm_cores}")
	m.awaitVM(t, "seen", "busy", func(g client.Guest) bool { return g.Why == "using 50% of a core" })
	m.awaitVM(t, "unseen", "unknown", func(g client.Guest) bool { return g.Why == "its usage has not been measured" })
	m.stop(t, service)
}
