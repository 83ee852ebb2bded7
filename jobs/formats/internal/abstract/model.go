// Package abstract turns what Pegasus calls an abstract workflow into a job. The DAX and YAML
// readers only parse: catalogs, profiles, arguments and sub-workflows get their meaning here.
package abstract

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/units"
)

// A Workflow is the content of one file.
type Workflow struct {
	Name     string
	Jobs     []Job
	Edges    []Edge
	Profiles []Profile
	Catalog
	// Obstacles are the unsupported constructs that the parser met.
	Obstacles []*jobs.Error
}

// A Job runs a transformation, or stands for the workflow in another file.
type Job struct {
	At                    jobs.Position
	ID                    string
	Program               Name
	SubWorkflow, SubDAG   string // logical file names
	Arguments             []Piece
	Stdin, Stdout, Stderr string
	Uses                  []Use
	Requires              []Name
	Profiles              []Profile
	Runtime               float64 // seconds; simulators add it to the format
	HasRuntime            bool
}

// An Edge makes Child wait for Parent.
type Edge struct {
	At            jobs.Position
	Parent, Child string
}

// A Name identifies a transformation.
type Name struct{ Namespace, Name, Version string }

// ParseName reads namespace::name:version, of which only the name is required.
func ParseName(text string) (n Name) {
	if namespace, rest, found := strings.Cut(text, "::"); found {
		n.Namespace, text = namespace, rest
	}
	n.Name, n.Version, _ = strings.Cut(text, ":")
	return n
}

func (n Name) String() string {
	return strings.TrimSuffix(strings.TrimPrefix(n.Namespace+"::"+n.Name, "::")+":"+n.Version, ":")
}

// key fills in the default version.
func (n Name) key() Name { return Name{n.Namespace, n.Name, cmp.Or(n.Version, "1.0")} }

// A Use is a logical file that a job reads or writes.
type Use struct {
	Name     string
	Bytes    int64
	Link     Link
	Optional bool
}

// A Link says which way a file goes.
type Link uint8

// A file may be Read, Written, both or neither.
const (
	Read Link = 1 << iota
	Written
)

// SetLink reads the direction of u. A file that has none is an input.
func (u *Use) SetLink(link string) error {
	switch strings.ToLower(link) {
	case "input", "":
		u.Link = Read
	case "output":
		u.Link = Written
	case "inout":
		u.Link = Read | Written
	case "checkpoint":
		u.Link, u.Optional = Written, true
	case "none":
	default:
		return fmt.Errorf("%q is used as %q, not as input, output, inout, checkpoint or none", u.Name, link)
	}
	return nil
}

// ParseSize reads a file's size, which may be negative or have a unit.
func ParseSize(text string) (int64, error) {
	if bytes, err := imported.Whole(text); err == nil {
		return bytes, nil
	}
	return units.ParseSize(text)
}

// SizeHint reads a size given as metadata. Metadata is free text, so anything else is no size.
func SizeHint(text string) int64 {
	if text == "" {
		return 0
	}
	bytes, _ := ParseSize(strings.TrimSpace(text))
	return bytes
}

// A Profile is a setting for the jobs that it reaches.
type Profile struct {
	At                    jobs.Position
	Namespace, Key, Value string
}

// Hook reports a notification, which would run a command of its own.
func Hook(at jobs.Position, keyword string) *jobs.Error {
	return at.Errorf("notifications (%s) are not supported", keyword)
}
