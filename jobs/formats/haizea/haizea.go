// Package haizea reads the XML workloads and sites of Haizea, the lease manager of Borja Sotomayor
// and others, with a deadline spelled as it does or as Modified Earliest Deadline First does.
package haizea

import (
	"slices"
	"time"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/formats/internal/xmlwalk"
	"github.com/spillway/spillway/jobs/source"
)

// Limits on what a file may describe.
const (
	MaxNodes  = 100_000   // of a site
	MaxLeases = 1_000_000 // of a workload
)

// A Workload is requests for leases, and perhaps the site that they are made to.
type Workload struct {
	Site     []NodeSet
	Leases   []Lease // in the file's order
	Warnings []string
}

// A NodeSet is so many nodes of one size. As in the files, CPUs counts hundredths of a core.
type NodeSet struct {
	Nodes int
	Size  jobs.Resources
}

// A Start is what a lease says about when it is to begin.
type Start int8

// The kinds of start.
const (
	Whenever Start = iota
	Now
	Exact // at Lease.At or, with a deadline, no sooner
)

// A Lease is one request. Times are seconds from the start of the workload.
type Lease struct {
	ID string
	NodeSet
	Arrival     float64
	Start       Start
	At          float64
	Duration    float64
	Actual      float64 // how much of Duration it will turn out to use
	Deadline    float64 // +Inf if it has none
	Preemptible bool
}

// Recognise reports whether f is named *.lwf, or has the root of one of Haizea's files.
func Recognise(f *source.File) bool {
	root, _ := xmlwalk.Root(f)
	return slices.Contains([]string{"lease-workload", "lease-annotations", "site"}, root) || root == "" && f.Ext() == ".lwf"
}

// Read reads a workload. Where the file gives dates, origin is the one at which the workload starts.
// If it is zero, that is the midnight before the first dated arrival or, if arrivals have no dates,
// the first of January before the earliest date.
func Read(f *source.File, origin time.Time) (*Workload, error) {
	p, err := parse(f, func(p *parser, root string) bool {
		if root == "lease-workload" {
			p.workload()
		}
		return root == "lease-workload"
	}, "a workload is one <lease-workload> element")
	if err != nil {
		return nil, err
	}
	w := &Workload{Site: p.site, Warnings: p.repairs.Warnings(f.Path)}
	if origin.IsZero() {
		if origin = p.origin(); !origin.IsZero() {
			w.Warnings = append(w.Warnings, f.Path+": dates are counted from "+origin.Format(time.DateOnly))
		}
	}
	w.Leases = make([]Lease, len(p.requests))
	holders := make(map[string]int, len(p.requests))
	for i := range p.requests {
		r := &p.requests[i]
		if w.Leases[i], err = r.resolve(origin); err != nil {
			return nil, f.Line(r.line).Errorf("%w", err)
		}
		if first, taken := holders[r.ID]; taken {
			return nil, f.Line(r.line).Errorf("request %d has the lease id %.40q, as does request %d on line %d: give each lease an id of its own",
				i+1, r.ID, first+1, p.requests[first].line)
		}
		holders[r.ID] = i
	}
	return w, nil
}

// ReadSite reads a <site>, its <nodes> alone, or the site of a workload.
func ReadSite(f *source.File) ([]NodeSet, error) {
	p, err := parse(f, func(p *parser, root string) bool {
		switch root {
		case "site":
			p.readSite()
		case "nodes":
			p.addToSite(p.nodes())
		case "lease-workload":
			p.workload()
		}
		return len(p.site) > 0
	}, "a site is one <site> element with nodes")
	if err != nil {
		return nil, err
	}
	return p.site, nil
}

type parser struct {
	*xmlwalk.Cursor
	site     []NodeSet
	requests []request
	repairs  imported.Repairs
}

func parse(f *source.File, readRoot func(*parser, string) bool, expected string) (*parser, error) {
	if _, isXML := xmlwalk.Root(f); !isXML {
		return nil, f.Errorf("not XML: %s, and Haizea's older text format is not read", expected)
	}
	f, err := xmlwalk.InUTF8(f)
	if err != nil {
		return nil, err
	}
	p, roots := &parser{Cursor: xmlwalk.New(f)}, 0
	for root := range p.Children(nil) {
		at := p.At()
		if roots++; (roots > 1 || !readRoot(p, string(root))) && p.Err() == nil {
			return nil, at.Errorf("%s, and here is <%.40s>", expected, root)
		}
	}
	if roots == 0 && p.Err() == nil {
		return nil, f.Errorf("%s, and the file has none", expected)
	}
	return p, p.Err()
}
