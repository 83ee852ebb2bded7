package doctor

import (
	"io"
	"strings"

	"github.com/spillway/spillway/internal/display/terminal"
)

// A Verdict is how a check came out.
type Verdict string

// Only Failed is a reason not to run. Off is for a feature that the cloud or the configuration leaves out.
const (
	OK      Verdict = "ok"
	Off     Verdict = "off"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
)

// A Check is one line of a report.
type Check struct {
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// A Pool is the checks of one pool.
type Pool struct {
	Name     string  `json:"name"`
	Provider string  `json:"provider"`
	Checks   []Check `json:"checks"`
	// Console is the end of what a VM printed that did not work.
	Console string `json:"console,omitempty"`
}

// A Report has the pools in the configuration's order.
type Report struct {
	Pools []Pool `json:"pools"`
}

func (p *Pool) add(subject string, verdict Verdict, detail string) {
	p.Checks = append(p.Checks, Check{subject, verdict, detail})
}

// note adds what was found, or else what went wrong.
func (p *Pool) note(subject, detail string, err error) {
	if err != nil {
		p.add(subject, Failed, err.Error())
	} else {
		p.add(subject, OK, detail)
	}
}

func (p *Pool) failures() (n int) {
	for _, c := range p.Checks {
		if c.Verdict == Failed {
			n++
		}
	}
	return n
}

// Failures counts the checks that failed.
func (r *Report) Failures() (n int) {
	for i := range r.Pools {
		n += r.Pools[i].failures()
	}
	return n
}

// Print writes the report for a person.
func (r *Report) Print(w io.Writer) error {
	var page terminal.Page
	for i, p := range r.Pools {
		if i > 0 {
			page.Line("")
		}
		page.Line("pool " + p.Name + " (" + p.Provider + ")")
		for _, c := range p.Checks {
			page.Row(string(c.Verdict), c.Subject, strings.Join(strings.Fields(c.Detail), " "))
		}
		if p.Console != "" {
			page.Line("  The VM's console ends:")
		}
		for line := range strings.Lines(p.Console) {
			page.Line("  | " + strings.Join(strings.Fields(line), " "))
		}
	}
	return page.Print(w)
}
