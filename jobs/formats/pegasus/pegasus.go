// Package pegasus reads the YAML workflows of Pegasus 5, with their catalogs and sub-workflows.
package pegasus

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/abstract"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// Recognise reports whether f has the key pegasus at its top level.
func Recognise(f *source.File) bool {
	if !bytes.Contains(f.Text, []byte("pegasus")) {
		return false
	}
	margin := -1
	for line := range bytes.FieldsFuncSeq(f.Text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		key := bytes.TrimLeft(line, " \t")
		if len(bytes.TrimSpace(key)) == 0 || key[0] == '#' || key[0] == '%' || bytes.HasPrefix(key, []byte("---")) {
			continue
		}
		if margin < 0 && key[0] == '{' {
			return hasFlowKeys(f.Text)
		}
		indent := len(line) - len(key)
		if margin < 0 {
			margin = indent
		}
		if rest, found := bytes.CutPrefix(bytes.TrimLeft(key, `"'`), []byte("pegasus")); found && indent == margin {
			return bytes.HasPrefix(bytes.TrimLeft(rest, `"' `), []byte(":"))
		}
	}
	return false
}

// hasFlowKeys recognises the same workflow saved as JSON.
func hasFlowKeys(text []byte) bool {
	return bytes.Contains(text, []byte(`"pegasus":`)) && bytes.Contains(text, []byte(`"jobs":`)) &&
		!bytes.Contains(text, []byte(`"tasks":`))
}

// Read reads a workflow and its sub-workflows. What their inline catalogs do not list is looked up
// in transformations.yml, replicas.yml and sites.yml beside f, as Pegasus does by default.
func Read(f *source.File) (*jobs.Job, error) {
	return abstract.Compile(f, func(file *source.File) (*abstract.Workflow, error) {
		p := parse(file, (*parser).topLevel)
		if file == f {
			p.catalogsBeside(f.Path)
		}
		return &p.Workflow, p.err
	})
}

// parse hands each top-level key of f to a new parser.
func parse(f *source.File, read func(p *parser, key, value yamlfile.Node)) *parser {
	p := new(parser)
	if yamlfile.Stream(f, func(key, value yamlfile.Node) { read(p, key, value) }) {
		return p
	}
	root, err := yamlfile.Parse(f)
	if p = (&parser{err: err}); err == nil {
		for key, value := range root.Pairs() {
			read(p, key, value)
		}
	}
	return p
}

// A parser keeps the first fault that it meets.
type parser struct {
	abstract.Workflow
	err error
}

func (p *parser) check(n yamlfile.Node, err error) {
	if err != nil && p.err == nil {
		p.err = n.Errorf("%w", err)
	}
}

func (p *parser) fail(n yamlfile.Node, format string, args ...any) {
	if p.err == nil {
		p.err = n.Errorf(format, args...)
	}
}

func (p *parser) text(n yamlfile.Node) string {
	text, err := n.Text()
	if p.err = cmp.Or(p.err, err); n.IsNull() {
		return ""
	}
	return text
}

// need returns the text of a key that the mapping n must have.
func (p *parser) need(n yamlfile.Node, key string) string {
	text := p.text(n.Get(key))
	if text == "" {
		p.fail(n, "this entry has no %s", key)
	}
	return text
}

func (p *parser) flag(n yamlfile.Node) bool {
	value, err := yamlfile.Bool(cmp.Or(p.text(n), "false"))
	p.check(n, err)
	return value
}

func (p *parser) topLevel(key, value yamlfile.Node) {
	switch key.String() {
	case "name":
		p.Name = p.text(value)
	case "jobs":
		for _, n := range value.Items() {
			p.job(n)
		}
	case "jobDependencies":
		p.dependencies(value)
	case "profiles":
		p.Profiles = append(p.Profiles, p.profiles(value)...)
	case "transformationCatalog", "replicaCatalog", "siteCatalog":
		for section, entries := range value.Pairs() {
			p.catalog(section, entries)
		}
	case "pegasus", "version":
	default:
		p.other(key, value)
	}
}

// other deals with a key that has no meaning of its own where it stands.
func (p *parser) other(key, value yamlfile.Node) {
	switch name := key.String(); {
	case name == "hooks":
		p.hooks(value)
	case name != "metadata" && !strings.HasPrefix(name, "x-"):
		p.Obstacles = append(p.Obstacles, key.Errorf("the key %.40q is not supported here", name))
	}
}

func (p *parser) hooks(n yamlfile.Node) {
	for _, list := range n.Pairs() {
		for _, hook := range list.Items() {
			if hook.Get("_on").String() != "never" {
				p.Obstacles = append(p.Obstacles, abstract.Hook(hook.At(), "hooks"))
			}
		}
	}
}

func (p *parser) dependencies(list yamlfile.Node) {
	for _, n := range list.Items() {
		parent := p.need(n, "id")
		for key, value := range n.Pairs() {
			if name := key.String(); name != "id" && name != "children" {
				p.other(key, value)
			}
		}
		for _, child := range n.Get("children").Items() {
			p.Edges = append(p.Edges, abstract.Edge{At: child.At(), Parent: parent, Child: p.text(child)})
		}
	}
}

func (p *parser) profiles(n yamlfile.Node) (list []abstract.Profile) {
	if !n.IsNull() && !n.IsMap() {
		p.fail(n, "profiles are written as namespace: {key: value}")
	}
	for namespace, settings := range n.Pairs() {
		if !settings.IsNull() && !settings.IsMap() {
			p.fail(settings, "profiles are written as namespace: {key: value}")
		}
		for key, value := range settings.Pairs() {
			list = append(list, abstract.Profile{At: key.At(), Namespace: namespace.String(), Key: key.String(), Value: p.text(value)})
		}
	}
	return list
}
