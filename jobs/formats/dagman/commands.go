package dagman

import (
	"strconv"
	"strings"

	"github.com/spillway/spillway/jobs/formats/dagman/submit"
)

// command applies a line that declares nothing.
func (p *parser) command(d *dag, line submit.Line) error {
	w := newWords(line)
	if read := commandOf(w.keyword); read != nil {
		read(p, d, &w)
	} else if read := setterOf(w.keyword); read != nil {
		name, set := read(p, &w)
		for _, n := range p.targets(d, &w, name) {
			set(n)
		}
	} else {
		word, _ := submit.CutWord(line.Text)
		return line.At.Errorf("%.40q is not a DAGMan command", word)
	}
	return w.end()
}

// commandOf returns the reader of a command about the DAG as a whole, or nil.
func commandOf(keyword string) func(*parser, *dag, *words) {
	switch keyword {
	case "PARENT":
		return readLink
	case "MAXJOBS":
		return readLimit
	case "ENV":
		return readEnv
	case "CONFIG":
		return readConfig
	case "DOT", "NODE_STATUS_FILE", "JOBSTATE_LOG", "SAVE_POINT_FILE", "SET_JOB_ATTR":
		// These ask for DAGMan's own reports, and change nothing that runs.
		return func(_ *parser, _ *dag, w *words) { w.remainder() }
	case "REJECT", "CONNECT", "PIN_IN", "PIN_OUT", "DATA", "WEAK", "TOLERANCE":
		return func(p *parser, _ *dag, w *words) {
			p.unsupported(w.at, w.keyword)
			w.remainder()
		}
	}
	return nil
}

// targets returns the nodes that a setting is for.
func (p *parser) targets(d *dag, w *words, name string) []*node {
	if !strings.EqualFold(name, "ALL_NODES") {
		n := w.find(d, name)
		if w.err == nil && n.splice {
			w.fail("%q is a splice, and only a node takes this command", name)
		}
		if w.err != nil {
			return nil
		}
		return []*node{n}
	}
	if p.settings += len(d.nodes); p.settings > maxSettings {
		w.fail("ALL_NODES is past the limit of %d settings", maxSettings)
	}
	var all []*node
	for _, n := range d.nodes {
		if !n.splice && !n.final {
			all = append(all, n)
		}
	}
	return all
}

func (w *words) find(d *dag, name string) *node {
	n := d.byName[name]
	if n == nil {
		w.fail("there is no node %q", name)
	}
	return n
}

func readLink(_ *parser, d *dag, w *words) {
	l := link{at: w.at}
	for side := &l.parents; w.more(); {
		if side == &l.parents && w.accept("CHILD") {
			side = &l.children
		} else if n := w.find(d, w.word("a node")); n != nil && n.final {
			w.fail("%q is the FINAL node, which has no parents or children", n.name)
		} else {
			*side = append(*side, n)
		}
	}
	if len(l.parents) == 0 || len(l.children) == 0 {
		w.fail("expected one or more nodes, CHILD, and one or more nodes")
	}
	d.links = append(d.links, l)
}

func readLimit(p *parser, d *dag, w *words) {
	l := limit{w.at, w.word("a category"), w.count("the number of jobs")}
	if l.jobs == 0 {
		p.unsupported(w.at, "MAXJOBS of 0")
		return
	}
	d.limits = append(d.limits, l)
}

func readEnv(_ *parser, d *dag, w *words) {
	switch w.oneOf("GET", "SET") {
	case "GET": // scripts see the whole environment already
		w.remainder()
	case "SET":
		env, err := submit.ParseEnvironment(w.remainder())
		if err != nil {
			w.fail("%v", err)
		}
		d.options.env = append(d.options.env, env...)
	default:
		w.fail("expected GET or SET")
	}
}

// readConfig takes the settings that change what runs. The others tune DAGMan itself.
func readConfig(p *parser, d *dag, w *words) {
	lines, err := p.files.lines(within(d.dir, w.word("a file")), "CONFIG file", w.at)
	if err != nil {
		p.obstruct(fault(err, w.at))
	}
	for _, line := range lines {
		name, value, _ := strings.Cut(line.Text, "=")
		name, value = strings.ToUpper(strings.TrimSpace(name)), strings.TrimSpace(value)
		on, understood := submit.ParseBool(value)
		switch name {
		case "DAGMAN_DEFAULT_APPEND_VARS":
			d.options.appendVars = on
		case "DAGMAN_MAX_JOBS_SUBMITTED":
			n, err := strconv.Atoi(value)
			d.options.throttle, understood = limit{line.At, name, n}, err == nil
		case "DAGMAN_ALWAYS_RUN_POST":
			understood = understood && !on
		default:
			continue
		}
		if !understood {
			p.unsupported(line.At, name+" = "+value)
		}
	}
}
