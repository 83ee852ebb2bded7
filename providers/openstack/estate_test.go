package openstack_test

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
	"github.com/spillway/spillway/providers/recycle"
)

// serveResidents lists these servers a thousand at a time, and counts the pages.
func (m *mock) serveResidents(list []object) (pages *int) {
	pages = new(0)
	m.intercept(listCall, math.MaxInt, func(w http.ResponseWriter, r *http.Request) {
		*pages++
		rest := list[slices.IndexFunc(list, func(s object) bool { return s["id"] == r.URL.Query().Get("marker") })+1:]
		body := object{"servers": rest[:min(1000, len(rest))]}
		if len(rest) >= 1000 {
			body["servers_links"] = []object{{"rel": "next"}}
		}
		reply(w, http.StatusOK, body)
	})
	return pages
}

func resident(id string, changes object) object {
	s := object{
		"id": id, "tenant_id": "p", "status": "ACTIVE", "OS-EXT-STS:vm_state": "active", "tags": []string{"idle-ok"},
		"flavor": flavor("small", 1, 2, 20, nil), "image": object{"id": "image-1"}, "updated": "2020-01-01T00:00:00Z",
	}
	maps.Copy(s, changes)
	return s
}

func TestSurveyJudgesEachServer(t *testing.T) {
	tags := func(tags ...string) object {
		return object{"tags": tags, "metadata": object{openstack.LoanKey: "vm-7"}}
	}
	with := func(specs object) object { return object{"flavor": flavor("odd", 1, 2, 20, specs)} }
	cases := []struct {
		server object
		want   string // state, scope, ours and a word of why it is unfit
	}{
		{nil, "active true  "},
		{tags("other"), "active false  "},
		{tags("idle-ok", "spillway", "spillway-installation=ours", "spillway-vm=w1"), "active false w1 "},
		{tags("idle-ok", "spillway", "spillway-installation=theirs", "spillway-vm=w1"), "active false  "},
		{tags("idle-ok", openstack.LoanTag("ours")), "active false vm-7 "},
		{tags(openstack.StandingTag("ours")), "active true vm-7 "},
		{tags("idle-ok", openstack.StandingTag("theirs")), "active false  "},
		{object{"OS-EXT-STS:vm_state": "stopped"}, "stopped true  "},
		{object{"OS-EXT-STS:vm_state": "stopped", "OS-EXT-STS:power_state": 1}, "changing true  "},
		{object{"OS-EXT-STS:vm_state": "shelved"}, "changing true  "},
		{object{"OS-EXT-STS:vm_state": "shelved_offloaded"}, "shelved true  "},
		{object{"OS-EXT-STS:vm_state": "rescued"}, "changing true  "},
		{object{"OS-EXT-STS:task_state": "migrating"}, "changing true  "},
		{object{"flavor": object{"disk": 20, "ephemeral": 5}}, "active true  ephemeral"},
		{with(object{"hw:tpm_version": "2.0"}), "active true  TPM"},
		{with(object{"pci_passthrough:alias": "nvme:1"}), "active true  device"},
		{object{"image": ""}, "active true  boots from a volume"},
		{object{"os-extended-volumes:volumes_attached": []object{{"id": "v"}}}, "active true  attached"},
	}
	m := newMock(t)
	var list []object
	for i, c := range cases {
		list = append(list, resident(fmt.Sprint(i), c.server))
	}
	m.serveResidents(list)
	survey, err := open(openstack.Settings{}).Estate(openstack.Scope{Tags: []string{"idle-ok"}, Method: recycle.BySnapshot}).Survey(t.Context())
	must(t, err)
	for i, g := range survey.Guests {
		word, ok := strings.CutPrefix(cases[i].want, fmt.Sprintf("%s %v %s ", g.State, g.InScope, g.Ours))
		if !ok || (word == "") != (g.Unfit == "") || !strings.Contains(g.Unfit, word) {
			t.Errorf("%v is taken as %+v, want %q", cases[i].server, g, cases[i].want)
		}
	}

	survey, err = open(openstack.Settings{}).Estate(openstack.Scope{Projects: []string{"batch"}}).Survey(t.Context())
	if must(t, err); !survey.Guests[1].InScope || !strings.Contains(survey.Guests[1].Unfit, "frees no quota") {
		t.Errorf("for a member who shelves, a VM of its project is %+v", survey.Guests[1])
	}
	_, err = open(openstack.Settings{}).Estate(openstack.Scope{Projects: []string{"physics"}}).Survey(t.Context())
	expectError(t, err, providers.ErrConfig, "without the admin role")
}

func TestSurveyReadsEveryPageOrFails(t *testing.T) {
	m := newMock(t)
	list := make([]object, 2001)
	for i := range list {
		list[i] = resident(fmt.Sprint(i), nil)
	}
	pages, estate := m.serveResidents(list), open(openstack.Settings{}).Estate(openstack.Scope{})
	survey, err := estate.Survey(t.Context())
	must(t, err)
	if m.do(func() { list[0] = object{"id": "0", "status": "UNKNOWN"} }); len(survey.Guests) != len(list) || *pages != 3 {
		t.Errorf("%d guests came in %d pages", len(survey.Guests), *pages)
	}
	_, err = estate.Survey(t.Context())
	expectError(t, err, nil, "cell of the cloud is down")
}

func TestOnlyAStoppedServerUnderOurLockIsDeleted(t *testing.T) {
	for _, server := range []object{nil, {"OS-EXT-STS:vm_state": "stopped"}, {"OS-EXT-STS:vm_state": "error", "locked": true}} {
		m := newMock(t)
		m.intercept("GET /compute/v2.1/servers/s", 1, func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusOK, object{"server": resident("s", server)})
		})
		err := open(openstack.Settings{}).Estate(openstack.Scope{}).Do(t.Context(), "s", recycle.Delete)
		expectError(t, err, nil, recycle.ErrChanged.Error())
	}
}

func TestDiagnosticsKnowNothingAcrossABreak(t *testing.T) {
	m := newMock(t)
	meter := open(openstack.Settings{}).Diagnostics()
	counters := func(cpu any, read int) object {
		return object{"cpu_details": []object{{"time": cpu}, {"time": 5}}, "disk_details": []object{{"read_bytes": read, "write_bytes": 0}}}
	}
	for i, c := range []struct {
		host      string
		answer    object // or a conflict
		cpu, disk bool   // are known
	}{
		{"a", counters(100, 10), false, false},
		{"a", counters(200, 20), true, true},
		{"a", counters(300, 5), true, false},
		{"a", counters(50, 5), false, false},  // restarted
		{"b", counters(400, 5), false, false}, // migrated
		{"b", counters(400, 5), true, true},
		{"b", nil, false, false},
		{"b", counters(500, 5), false, false},
		{"b", counters(nil, 5), false, false},
		{"b", counters(600, 5), false, false},
	} {
		m.intercept("GET /compute/v2.1/servers/s/diagnostics", 1, func(w http.ResponseWriter, _ *http.Request) {
			reply(w, map[bool]int{true: http.StatusConflict, false: http.StatusOK}[c.answer == nil], c.answer)
		})
		usage, err := meter.Measure(t.Context(), []providers.Guest{{ID: "s", Host: c.host, State: providers.Active}, {ID: "off", State: providers.Stopped}})
		if must(t, err); (len(usage) == 1) != c.cpu || c.cpu && ((usage[0].Disk >= 0) != c.disk || usage[0].Network != providers.Unknown) {
			t.Errorf("look %d gave %+v", i, usage)
		}
	}
	m.refuse("GET /compute/v2.1/servers/s/diagnostics", 1, http.StatusForbidden, "Policy doesn't allow it.")
	if usage, err := meter.Measure(t.Context(), []providers.Guest{{ID: "s", State: providers.Active}}); usage != nil || err != nil {
		t.Errorf("a member that may not look got %v, %v", usage, err)
	}
}
