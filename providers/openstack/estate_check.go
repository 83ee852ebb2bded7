package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/gophercloud/gophercloud/v2"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// Check says what recycling and overbooking can do on this cloud, and changes nothing. What the
// scope asks for and cannot have is an error.
func (e *Estate) Check(ctx context.Context) []providers.Finding {
	survey, err := e.Survey(ctx)
	if err != nil {
		return []providers.Finding{{Subject: "estate", Err: err}}
	}
	o, err := e.outlook(ctx)
	if err != nil {
		return []providers.Finding{{Subject: "estate", Err: err}}
	}
	findings := []providers.Finding{{Subject: "hosts", Off: true, Detail: "without the admin role, jobs run within the project's quota: there is no " +
		"overbooking or choice of hosts, other projects' VMs cannot be seen, and only recycling: {method: snapshot} makes room"}}
	if o.isAdmin() {
		findings = []providers.Finding{checkHosts(survey.Hosts), checkRatios(survey.Hosts)}
	}
	findings = append(findings, checkScope(survey.Guests))
	if e.scope.Method != recycle.BySnapshot && o.isAdmin() {
		findings = append(findings, o.checkShelving(ctx))
	}
	return findings
}

func checkHosts(hosts []providers.Host) providers.Finding {
	var open, cores, booked int
	for _, h := range hosts {
		if !h.Closed {
			open, cores, booked = open+1, cores+int(h.Physical.CPUs), booked+int(h.Booked.CPUs)
		}
	}
	if open == 0 {
		return providers.Finding{Subject: "hosts", Err: fmt.Errorf("%w: every host is down, disabled or outside the pool's zone", providers.ErrNoCapacity)}
	}
	return providers.Finding{Subject: "hosts", Detail: fmt.Sprintf("%d of %d open, with %d cores, and %d booked", open, len(hosts), cores, booked)}
}

func checkRatios(hosts []providers.Host) providers.Finding {
	counts, roomy, cramped, stretched := map[string]int{}, false, false, false
	for _, h := range hosts {
		cpu, memory := float64(h.Ceiling.CPUs)/float64(h.Physical.CPUs), float64(h.Ceiling.Memory)/float64(h.Physical.Memory)
		counts[fmt.Sprintf("%g for cores and %g for memory", math.Round(cpu*100)/100, math.Round(memory*100)/100)]++
		roomy, cramped, stretched = roomy || cpu > 1, cramped || cpu <= 1, stretched || memory > 1
	}
	var parts []string
	for _, ratios := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, ratios+" on "+english.Plural(counts[ratios], "host", ""))
	}
	parts = []string{"Nova's allocation ratios, which Spillway stays under and never changes, are " + strings.Join(parts, ", and ")}
	if cramped {
		parts = append(parts, "to allow it, set cpu_allocation_ratio = 4.0 in the hosts' nova.conf")
	}
	if stretched {
		parts = append(parts, "to keep others from overbooking memory, set ram_allocation_ratio = 1.0")
	}
	return providers.Finding{Subject: "overbooking", Off: !roomy, Detail: strings.Join(parts, "; ")}
}

func checkScope(guests []providers.Guest) providers.Finding {
	inScope, reasons, lacking := 0, map[string]int{}, map[string]bool{}
	for _, g := range guests {
		if !g.InScope {
			continue
		}
		if inScope++; g.Unfit == errNoRole.Error() {
			lacking[g.Project] = true
		} else if g.Unfit != "" {
			reasons[g.Unfit]++
		}
	}
	if len(lacking) > 0 {
		return providers.Finding{Subject: "scope", Err: misconfigured("the snapshot method must log in to each VM's project: "+
			"use a password, and run openstack role add --user USER --project PROJECT admin for %s", choices(slices.Collect(maps.Keys(lacking))))}
	}
	detail := fmt.Sprintf("%d of %s may be recycled", inScope, english.Plural(len(guests), "VM", ""))
	if inScope == 0 {
		detail += ": private_cloud's projects and tags say which, besides those of `vm create`"
	}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		detail += fmt.Sprintf("; %d unfit, as %s", reasons[reason], reason)
	}
	return providers.Finding{Subject: "scope", Detail: detail}
}

// checkShelving goes by the servers that are shelved now, since Nova does not publish its setting.
func (o *outlook) checkShelving(ctx context.Context) providers.Finding {
	var parked, offloaded int
	err := o.eachResident(ctx, "", func(r *resident) {
		switch {
		case r.busy():
		case r.parked():
			parked++
		case r.state() == providers.Shelved:
			offloaded++
		}
	})
	detail := "no server is shelved now; Spillway offloads its own if Nova does not"
	switch {
	case parked > 0:
		detail = english.Plural(parked, "shelved server", "") + " not offloaded, and holding capacity: Spillway offloads its own, " +
			"and shelved_offload_time = 0 in nova.conf would free the rest"
	case offloaded > 0:
		detail = "shelved servers are offloaded, which frees their hosts but not their quota"
	}
	_, tooNew := fetch[struct{}](ctx, o.computeAt("2.91"), "limits")
	if gophercloud.ResponseCodeIs(tooNew, http.StatusNotAcceptable) {
		detail, tooNew = detail+"; before the Zed release, Nova chooses the host on which a server wakes", nil
	}
	if err = cmp.Or(err, explain("reading the quota", tooNew)); err != nil {
		detail = ""
	}
	return providers.Finding{Subject: "shelving", Detail: detail, Err: err}
}

// Check tries to read one running guest.
func (d *Diagnostics) Check(ctx context.Context, guests []providers.Guest) providers.Finding {
	const subject = "diagnostics"
	c, err := d.p.Connection(ctx)
	if err != nil {
		return providers.Finding{Subject: subject, Err: err}
	}
	for i := range guests {
		if guests[i].State != providers.Active {
			continue
		}
		switch r := c.read(ctx, &guests[i]); {
		case errors.Is(r.err, errNotRunning):
		case c.keptFromMember(r.err):
			return providers.Finding{Subject: subject, Off: true, Detail: "closed to this user, so no running VM is ever found idle: " +
				"give it the admin role, open os_compute_api:os-server-diagnostics in Nova's policy, or use Prometheus"}
		case r.err != nil:
			return providers.Finding{Subject: subject, Err: r.err}
		case rateOf(r.cpu, r.cpu, 1) < 0:
			return providers.Finding{Subject: subject, Err: misconfigured("the hypervisor reports no CPU time: use Prometheus")}
		default:
			return providers.Finding{Subject: subject, Detail: "CPU time can be read"}
		}
	}
	return providers.Finding{Subject: subject, Detail: "no VM is running, so they were not tried"}
}
