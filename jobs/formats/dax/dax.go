// Package dax reads Pegasus workflows in the XML format DAX, versions 2.1 to 3.6: both those
// written for the planner and those written for simulators, which add runtimes and sizes.
package dax

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/abstract"
	"github.com/spillway/spillway/jobs/formats/internal/xmlwalk"
	"github.com/spillway/spillway/jobs/source"
)

// Recognise reports whether f is XML whose root is adag.
func Recognise(f *source.File) bool {
	root, isXML := xmlwalk.Root(f)
	return root == "adag" || isXML && root == "" && f.Ext() == ".dax"
}

// Read reads a workflow and its sub-workflows.
func Read(f *source.File) (*jobs.Job, error) { return abstract.Compile(f, parseFile) }

type parser struct {
	*xmlwalk.Cursor
	abstract.Workflow
}

func parseFile(f *source.File) (*abstract.Workflow, error) {
	f, err := xmlwalk.InUTF8(f)
	if err != nil {
		return nil, err
	}
	p := parser{Cursor: xmlwalk.New(f)}
	roots := 0
	for root := range p.Children(nil) {
		if roots++; string(root) != "adag" || roots > 1 {
			return nil, p.At().Errorf("a DAX is one <adag> element, and here is <%.40s>", root)
		}
		p.adag()
	}
	workflow := p.Workflow // lets go of the text
	return &workflow, p.Err()
}

func (p *parser) adag() {
	// The workflow generator calls everything "test", and jobs of one name share what is learned.
	if name := p.Get("name"); name != "test" {
		p.Name = name
	}
	for element := range p.Children(nil) {
		switch string(element) {
		case "job":
			p.job(abstract.Job{Program: p.name()})
		case "dax":
			p.job(abstract.Job{SubWorkflow: p.Need("file", "name")})
		case "dag":
			p.job(abstract.Job{SubDAG: p.Need("file", "name")})
		case "child":
			p.child()
		case "file":
			p.replica()
		case "executable":
			p.executable()
		case "transformation":
			p.transformation()
		case "profile":
			p.Profiles = append(p.Profiles, p.profile())
		case "filename": // version 2 lists all files here, and again in the jobs
		default:
			p.other(element)
		}
	}
}

// other deals with an element that has no meaning of its own where it stands.
func (p *parser) other(element []byte) {
	switch string(element) {
	case "metadata":
	case "invoke":
		if p.Get("when") != "never" {
			p.Obstacles = append(p.Obstacles, abstract.Hook(p.At(), "invoke"))
		}
	default:
		p.Obstacles = append(p.Obstacles, p.At().Errorf("the element <%.40s> is not supported here", element))
	}
}

// fileName reads a logical file's name, which version 2 calls file.
func (p *parser) fileName() string { return p.Need("name", "file") }

func (p *parser) name() abstract.Name {
	return abstract.Name{Namespace: p.Get("namespace"), Name: p.fileName(), Version: p.Get("version")}
}

func (p *parser) flag(name string, unset bool) bool {
	switch strings.ToLower(p.Get(name)) {
	case "":
		return unset
	case "true", "1":
		return true
	case "false", "0":
	default:
		p.Check(errors.New(name + " is neither true nor false"))
	}
	return false
}

func (p *parser) job(j abstract.Job) {
	j.At, j.ID = p.At(), p.Need("id")
	p.simulated(&j)
	for element := range p.Children(nil) {
		switch string(element) {
		case "uses":
			p.uses(&j, false)
		case "argument":
			j.Arguments = append(j.Arguments, p.arguments()...)
		case "profile":
			j.Profiles = append(j.Profiles, p.profile())
		case "stdin":
			j.Stdin = p.fileName()
		case "stdout":
			j.Stdout = p.fileName()
		case "stderr":
			j.Stderr = p.fileName()
		default:
			p.other(element)
		}
	}
	p.Jobs = append(p.Jobs, j)
}

// simulated reads the attributes that simulators add to a job.
func (p *parser) simulated(j *abstract.Job) {
	if runtime := p.Get("runtime"); runtime != "" {
		seconds, err := abstract.ParseRuntime(runtime)
		p.Check(err)
		j.Runtime, j.HasRuntime = seconds, true
	}
	if cores := p.Get("cores", "num_procs", "numprocs"); cores != "" {
		j.Profiles = append(j.Profiles, abstract.Profile{At: j.At, Namespace: "pegasus", Key: "cores", Value: cores})
	}
}

func (p *parser) uses(j *abstract.Job, executableByDefault bool) {
	if p.flag("executable", executableByDefault) {
		j.Requires = append(j.Requires, p.name())
		return
	}
	u := abstract.Use{Name: p.fileName(), Optional: p.flag("optional", false)}
	p.Check(u.SetLink(p.Get("link")))
	if size := p.Get("size"); size != "" {
		bytes, err := abstract.ParseSize(size)
		p.Check(err)
		u.Bytes = bytes
	}
	for element := range p.Children(nil) {
		u.Bytes = cmp.Or(u.Bytes, p.sizeHint(element))
	}
	j.Uses = append(j.Uses, u)
}

func (p *parser) sizeHint(element []byte) int64 {
	if string(element) != "metadata" || p.Get("key") != "size" {
		return 0
	}
	return abstract.SizeHint(p.Text())
}

// arguments reads text that is interrupted by the names of files.
func (p *parser) arguments() []abstract.Piece {
	pieces := []abstract.Piece{{Text: " "}}
	for range p.Children(func(text string) { pieces = append(pieces, abstract.Piece{Text: text}) }) {
		pieces = append(pieces, abstract.Piece{Text: p.fileName(), IsFile: true})
	}
	return pieces
}

func (p *parser) profile() abstract.Profile {
	profile := abstract.Profile{At: p.At(), Namespace: p.Need("namespace"), Key: p.Need("key")}
	var value strings.Builder
	for _, piece := range p.arguments() { // version 2 allows the names of files here too
		value.WriteString(piece.Text)
	}
	profile.Value = strings.TrimSpace(value.String())
	return profile
}

func (p *parser) child() {
	child := p.Need("ref")
	for element := range p.Children(nil) {
		if string(element) != "parent" {
			p.Check(fmt.Errorf("<child> holds <%.40s>, not <parent>", element))
		}
		p.Edges = append(p.Edges, abstract.Edge{At: p.At(), Parent: p.Need("ref"), Child: child})
	}
}
