package dagman

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/dagman/submit"
	"github.com/spillway/spillway/jobs/source"
)

// A parser reads a DAG file and those that it names.
type parser struct {
	*notes
	files *folder
	open  []string // the files being read, outermost first
	// parsed holds each inner DAG once, so that its size is known before it is copied.
	parsed map[[2]string]*dag // by file and folder

	reads, bytes, settings int
}

func newParser(files *folder, notes *notes) *parser {
	return &parser{notes: notes, files: files, parsed: map[[2]string]*dag{}}
}

func (p *parser) parseTop(file *source.File) (*dag, error) {
	lines, err := submit.Lines(file)
	if err != nil {
		return nil, err
	}
	p.open = []string{filepath.Base(file.Path)}
	top, err := p.parse(lines, ".")
	if err == nil && len(top.nodes) == 0 {
		return nil, file.Errorf("the DAG has no nodes")
	}
	return top, err
}

// parse reads the declarations first, since a command may come before the node that it names.
func (p *parser) parse(lines []submit.Line, dir string) (*dag, error) {
	d := &dag{dir: dir, byName: map[string]*node{}, descriptions: map[string]*description{}}
	commands := make([]submit.Line, 0, len(lines))
	if err := p.declare(d, lines, &commands); err != nil {
		return nil, err
	}
	for _, line := range commands {
		if err := p.command(d, line); err != nil {
			return nil, err
		}
	}
	for _, n := range d.nodes {
		if n.inline == nil {
			n.inline = d.descriptions[n.file]
		}
	}
	return d, nil
}

// declare adds the nodes and descriptions among lines to d, and the other lines to commands.
func (p *parser) declare(d *dag, lines []submit.Line, commands *[]submit.Line) (err error) {
	for len(lines) > 0 && err == nil {
		line := lines[0]
		lines = lines[1:]
		switch w := newWords(line); {
		case declaresNode(w.keyword):
			lines, err = p.declareNode(d, &w, lines)
		case w.keyword == "SUBMIT-DESCRIPTION":
			lines, err = declareDescription(d, &w, lines)
		case w.keyword == "INCLUDE":
			file := within(d.dir, w.word("a file"))
			if err = w.end(); err == nil {
				err = p.enter(file, line.At, func(included []submit.Line) error { return p.declare(d, included, commands) })
			}
		default:
			*commands = append(*commands, line)
		}
	}
	return err
}

func declaresNode(keyword string) bool {
	return slices.Contains([]string{"JOB", "NODE", "FINAL", "SPLICE", "SUBDAG", "SERVICE", "PROVISIONER"}, keyword)
}

func (p *parser) declareNode(d *dag, w *words, following []submit.Line) ([]submit.Line, error) {
	if w.keyword == "SUBDAG" && !w.accept("EXTERNAL") {
		w.fail("expected EXTERNAL")
	}
	n := &node{at: w.at, index: len(d.nodes), dir: d.dir, splice: w.keyword == "SPLICE", final: w.keyword == "FINAL"}
	n.name, n.file = w.word("a node's name"), w.word("a file")
	nests := n.splice || w.keyword == "SUBDAG"
	w.nodeOptions(n)
	if !nests {
		n.inline, following = w.inline(n.name, n.file, following)
		w.nodeOptions(n)
	}
	w.checkName(d, n.name)
	if err := w.end(); err != nil {
		return nil, err
	}
	if w.keyword == "SERVICE" || w.keyword == "PROVISIONER" {
		p.unsupported(w.at, w.keyword)
	}
	d.nodes, d.byName[n.name] = append(d.nodes, n), n
	size := 1
	if nests && !n.noop && !n.done {
		if err := p.nest(n); err != nil {
			return nil, err
		}
		size = max(n.inner.size, 1)
	}
	if d.size += size; d.size > maxNodes {
		return nil, w.at.Errorf("the workflow is past the limit of %d nodes", maxNodes)
	}
	return following, nil
}

func (w *words) nodeOptions(n *node) {
	for {
		switch {
		case w.accept("DIR"):
			n.dir = within(n.dir, w.word("a folder"))
		case !n.splice && w.accept("NOOP"):
			n.noop = true
		case !n.splice && w.accept("DONE"):
			n.done = true
		default:
			return
		}
	}
}

func (w *words) checkName(d *dag, name string) {
	if other := d.byName[name]; other != nil {
		w.fail("%q is already declared at %s", name, other.at)
	}
	for _, reserved := range []string{"PARENT", "CHILD", "ALL_NODES"} {
		if strings.EqualFold(name, reserved) {
			w.fail("a node cannot be named %s", name)
		}
	}
}

// inline reads the description that opener begins, if it is "{" or "@=tag". The words that are
// left are then those after the closing "}" or "@tag".
func (w *words) inline(name, opener string, following []submit.Line) (*description, []submit.Line) {
	closer := "}"
	if tag, tagged := strings.CutPrefix(opener, "@="); tagged {
		closer = "@" + tag
	} else if opener != "{" {
		return nil, following
	}
	if w.end() != nil {
		return nil, nil
	}
	for i, line := range following {
		if word, rest := submit.CutWord(line.Text); word == closer {
			d := &description{name: name}
			d.Description, d.err = submit.Parse(w.at, following[:i], true)
			w.rest = rest
			return d, following[i+1:]
		}
	}
	w.fail("no %s closes the submit description", closer)
	return nil, nil
}

func declareDescription(d *dag, w *words, following []submit.Line) ([]submit.Line, error) {
	name := w.word("a name")
	inline, rest := w.inline(name, w.word("{"), following)
	if inline == nil {
		w.fail("expected {")
	}
	if d.descriptions[name] != nil {
		w.fail("%q is already declared", name)
	}
	d.descriptions[name] = inline
	return rest, w.end()
}

// nest reads the DAG that a splice or sub-DAG stands for.
func (p *parser) nest(n *node) error {
	file := within(n.dir, n.file)
	key := [2]string{file, n.dir}
	if n.inner = p.parsed[key]; n.inner != nil {
		return nil
	}
	if !n.splice && !p.files.exists(file) {
		p.obstruct(n.at.Errorf("cannot read the sub-DAG %s: %w, and one that is written during the run is not supported",
			file, fs.ErrNotExist))
		n.inner = &dag{}
		return nil
	}
	return p.enter(file, n.at, func(lines []submit.Line) (err error) {
		n.inner, err = p.parse(lines, n.dir)
		p.parsed[key] = n.inner
		return err
	})
}

// enter hands read the lines of a DAG file that is named at a place.
func (p *parser) enter(file string, at jobs.Position, read func([]submit.Line) error) error {
	if i := slices.Index(p.open, file); i >= 0 {
		return at.Errorf("the files include each other: %s -> %s", strings.Join(p.open[i:], " -> "), file)
	}
	if len(p.open) > maxDepth {
		return at.Errorf("DAG files are nested past the limit of %d deep", maxDepth)
	}
	lines, err := p.files.lines(file, "DAG file", at)
	if err != nil {
		return err
	}
	for _, line := range lines {
		p.bytes += len(line.Text)
	}
	if p.reads++; p.reads > maxDAGFiles || p.bytes > source.MaxBytes {
		return at.Errorf("the workflow is past the limit of %d DAG files or %d MiB", maxDAGFiles, source.MaxBytes>>20)
	}
	p.open = append(p.open, file)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	return read(lines)
}

// fault returns err, which comes from reading a user's file, with its place.
func fault(err error, fallback jobs.Position) *jobs.Error {
	if placed, ok := errors.AsType[*jobs.Error](err); ok {
		return placed
	}
	return fallback.Errorf("%w", err)
}
