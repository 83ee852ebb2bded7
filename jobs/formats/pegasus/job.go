package pegasus

import (
	"strings"

	"github.com/spillway/spillway/jobs/formats/internal/abstract"
	"github.com/spillway/spillway/jobs/yamlfile"
)

func (p *parser) job(n yamlfile.Node) {
	j := abstract.Job{At: n.At(), ID: p.need(n, "id")}
	switch kind := p.text(n.Get("type")); kind {
	case "job", "":
		j.Program = p.name(n)
	case "pegasusWorkflow", "dax":
		j.SubWorkflow = p.need(n, "file")
	case "condorWorkflow", "dag":
		j.SubDAG = p.need(n, "file")
	default:
		p.fail(n, "job %q has the type %q, not job, pegasusWorkflow or condorWorkflow", j.ID, kind)
	}
	for key, value := range n.Pairs() {
		switch key.String() {
		case "uses":
			p.uses(&j, value.Items())
		case "profiles":
			j.Profiles = p.profiles(value)
		case "stdin":
			j.Stdin = p.fileName(value)
		case "stdout":
			j.Stdout = p.fileName(value)
		case "stderr":
			j.Stderr = p.fileName(value)
		case "type", "id", "name", "namespace", "version", "file", "arguments", "nodeLabel", "node-label":
		default:
			p.other(key, value)
		}
	}
	j.Arguments = p.arguments(n.Get("arguments").Items(), j.Uses)
	p.Jobs = append(p.Jobs, j)
}

func (p *parser) name(n yamlfile.Node) abstract.Name {
	return abstract.Name{Namespace: p.text(n.Get("namespace")), Name: p.need(n, "name"), Version: p.text(n.Get("version"))}
}

// fileName reads a logical file, given as its name or as a mapping.
func (p *parser) fileName(n yamlfile.Node) string {
	if n.IsMap() {
		return p.need(n, "lfn")
	}
	return p.text(n)
}

func (p *parser) uses(j *abstract.Job, list []yamlfile.Node) {
	j.Uses = make([]abstract.Use, 0, len(list))
	for _, n := range list {
		if p.flag(n.Get("forPlanning")) {
			continue
		}
		u := abstract.Use{Name: p.need(n, "lfn"), Optional: p.flag(n.Get("optional")), Bytes: p.size(n)}
		p.check(n, u.SetLink(p.text(n.Get("type"))))
		j.Uses = append(j.Uses, u)
	}
}

func (p *parser) size(file yamlfile.Node) int64 {
	size := file.Get("size")
	if size.IsNull() {
		return abstract.SizeHint(file.Get("metadata").Get("size").String())
	}
	bytes, err := abstract.ParseSize(p.text(size))
	p.check(size, err)
	return bytes
}

// arguments joins the list into one line, as Pegasus does, so one item may hold several words.
// An item that names one of the job's files stays whole.
func (p *parser) arguments(list []yamlfile.Node, uses []abstract.Use) []abstract.Piece {
	fragile := map[string]bool{}
	for _, u := range uses {
		if strings.ContainsAny(u.Name, " \t'\"\\") {
			fragile[u.Name] = true
		}
	}
	pieces := make([]abstract.Piece, 0, 2*len(list))
	for i, n := range list {
		text := n.String()
		if n.IsMap() || n.IsList() {
			text = p.fileName(n)
		}
		if i > 0 {
			pieces = append(pieces, abstract.Piece{Text: " "})
		}
		pieces = append(pieces, abstract.Piece{Text: text, IsFile: n.IsMap() || fragile[text]})
	}
	return pieces
}
