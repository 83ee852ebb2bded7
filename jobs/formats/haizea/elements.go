package haizea

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
)

var (
	mixedSizes    = imported.Repair{Noun: "lease", Remedy: "with nodes of several sizes given the largest throughout"}
	otherResource = imported.Repair{Noun: "resource", Remedy: "other than CPU, Memory and GPU ignored"}
)

// maxAmount is a petabyte of memory, or ten million cores.
const maxAmount = 1e9

// unexpected refuses an element, since one that is misspelled would lose a deadline unnoticed.
func (p *parser) unexpected(element []byte, parent string) {
	p.Check(fmt.Errorf("<%s> cannot hold <%.40s>", parent, element))
}

func (p *parser) workload() {
	for element := range p.Children(nil) {
		switch string(element) {
		case "site":
			p.readSite()
		case "lease-requests":
			for element := range p.Children(nil) {
				if string(element) != "lease-request" {
					p.unexpected(element, "lease-requests")
				}
				p.request()
			}
		case "description", "attributes":
		default:
			p.unexpected(element, "lease-workload")
		}
	}
}

func (p *parser) readSite() {
	for element := range p.Children(nil) {
		if string(element) == "nodes" {
			p.addToSite(p.nodes())
		}
	}
}

func (p *parser) addToSite(sets []NodeSet) {
	p.site = append(p.site, sets...)
	total := 0
	for _, set := range p.site {
		total += set.Nodes
	}
	if total > MaxNodes {
		p.Check(fmt.Errorf("the site has more than the limit of %d nodes", MaxNodes))
	}
}

func (p *parser) nodes() (sets []NodeSet) {
	for element := range p.Children(nil) {
		if string(element) != "node-set" {
			p.unexpected(element, "nodes")
		}
		set := NodeSet{Nodes: p.whole("numnodes")}
		for element := range p.Children(nil) {
			if string(element) != "res" {
				p.unexpected(element, "node-set")
			}
			p.resource(&set.Size)
		}
		if set.Size.CPUs = max(set.Size.CPUs, 1); set.Nodes > 0 {
			sets = append(sets, set)
		}
	}
	return sets
}

// resource reads an amount, which may be given as several instances.
func (p *parser) resource(size *jobs.Resources) {
	kind, amount := strings.TrimSpace(p.Need("type")), 0
	if p.Get("amount") != "" {
		amount = p.whole("amount")
	} else {
		instances := 0
		for range p.Children(nil) {
			instances, amount = instances+1, min(amount+p.whole("amount"), maxAmount)
		}
		if instances == 0 {
			p.Check(errors.New("<res> has no amount"))
		}
	}
	switch {
	case strings.EqualFold(kind, "CPU"):
		size.CPUs = int32(amount)
	case strings.EqualFold(kind, "Memory"):
		size.Memory = int64(amount) << 20
	case strings.EqualFold(kind, "GPU"):
		size.GPUs = int32(amount)
	default:
		p.repairs.Count(otherResource)
	}
}

func (p *parser) whole(attribute string) int {
	text := p.Need(attribute)
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || n != math.Trunc(n) || n < 0 || n > maxAmount {
		p.Check(fmt.Errorf("%s is %.40q, not a whole number from 0 to %d", attribute, text, int(maxAmount)))
		return 0
	}
	return int(n)
}

func (p *parser) request() {
	if len(p.requests) == MaxLeases {
		p.Check(fmt.Errorf("the workload has more than the limit of %d leases", MaxLeases))
	}
	r := request{line: p.At().Line, arrival: p.moment("arrival"), Lease: Lease{Duration: -1, Actual: math.Inf(1)}}
	leases := 0
	for element := range p.Children(nil) {
		switch string(element) {
		case "realduration":
			r.Actual = p.length()
		case "lease":
			if leases++; leases > 1 {
				p.Check(errors.New("a <lease-request> holds one <lease>"))
			}
			p.lease(&r)
		default:
			p.unexpected(element, "lease-request")
		}
	}
	p.requests = append(p.requests, r)
}

func (p *parser) lease(r *request) {
	if r.ID = strings.TrimSpace(p.Get("id")); r.ID == "" {
		r.ID = strconv.Itoa(len(p.requests) + 1)
	}
	text := cmp.Or(strings.TrimSpace(p.Get("preemptible")), "false")
	var err error
	if r.Preemptible, err = strconv.ParseBool(text); err != nil {
		p.Check(fmt.Errorf("preemptible is %.40q, neither true nor false", text))
	}
	for element := range p.Children(nil) {
		switch string(element) {
		case "nodes":
			r.NodeSet = p.merge(p.nodes())
		case "start":
			p.start(r)
		case "duration":
			r.Duration = p.length()
		case "deadline":
			p.deadline(r)
		case "software", "extra":
		default:
			p.unexpected(element, "lease")
		}
	}
}

func (p *parser) merge(sets []NodeSet) (all NodeSet) {
	mixed := false
	for _, set := range sets {
		a, b := all.Size, set.Size
		mixed = mixed || all.Nodes > 0 && a != b
		all.Nodes += set.Nodes
		all.Size = jobs.Resources{CPUs: max(a.CPUs, b.CPUs), GPUs: max(a.GPUs, b.GPUs), Memory: max(a.Memory, b.Memory)}
	}
	if mixed {
		p.repairs.Count(mixedSizes)
	}
	return all
}

func (p *parser) start(r *request) {
	if p.Get("time") != "" {
		r.Start, r.start = Exact, p.moment("time")
	}
	for element := range p.Children(p.noText) {
		switch string(element) {
		case "now":
			r.Start = Now
		case "exact":
			r.Start, r.start = Exact, p.moment("time")
		default:
			p.unexpected(element, "start")
		}
	}
}

// deadline reads <deadline time=""/> or <deadline><exact time=""/></deadline>.
func (p *parser) deadline(r *request) {
	if p.Get("time") != "" {
		r.deadline = p.moment("time")
	}
	for element := range p.Children(p.noText) {
		if string(element) != "exact" {
			p.unexpected(element, "deadline")
		}
		r.deadline = p.moment("time")
	}
	if r.deadline.base == absent {
		p.Check(errors.New("<deadline> has no time"))
	}
}

func (p *parser) noText(text string) {
	if text = strings.TrimSpace(text); text != "" {
		p.Check(fmt.Errorf("write a time as <exact time=%.40q/>", text))
	}
}
