package abstract

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spillway/spillway/jobs/formats/internal/imported"
)

var fromFolder = imported.Repair{Noun: "input", Remedy: "with no replica in reach taken from the workflow's folder"}

// An origin is where an input that no job writes comes from.
type origin struct {
	local
	err error
}

// origin finds an input, once for each file that names it.
func (c *compiler) origin(d *document, name string) *origin {
	if o := d.origins[name]; o != nil {
		return o
	}
	o := entry(&d.origins, name)
	o.local, o.err = c.replica(d, name).find()
	beside, err := stat(filepath.Join(c.dir, name))
	switch {
	case o.err == nil:
	case err != nil:
		o.err = fmt.Errorf("%w, and is not in the workflow's folder", o.err)
	default:
		if !errors.Is(o.err, errNoReplica) {
			c.repairs.Count(fromFolder)
		}
		*o = origin{local: beside}
	}
	return o
}

// link returns the commands that make file appear under a logical name, if it is not there.
// They never replace anything, and tasks that share a folder can run them at the same time.
func (c *compiler) link(file local, name string) ([]string, error) {
	path := filepath.Join(c.dir, name)
	if path == file.path {
		return nil, nil
	}
	if other, err := os.Stat(path); err == nil && !os.SameFile(other, file.FileInfo) {
		return nil, fmt.Errorf("is at %s, but a different file has its name in the workflow's folder", file.path)
	}
	if first, taken := c.linked[name]; taken && first != file.path {
		return nil, fmt.Errorf("is both %s and %s, and sub-workflows share one folder", first, file.path)
	}
	c.linked[name] = file.path
	source := c.relative(file.path)
	target := source
	if !filepath.IsAbs(source) {
		target, _ = filepath.Rel(filepath.Dir(name), source) // both are local, so it cannot fail
	}
	var steps []string
	if folder := filepath.Dir(name); folder != "." {
		steps = append(steps, "mkdir -p "+operand(folder))
	}
	same := "[ " + operand(name) + " -ef " + operand(source) + " ]"
	return append(steps, fmt.Sprintf("{ %s || ln -sn %s %s || %[1]s; }", same, operand(target), operand(name))), nil
}

// operand quotes a path so that no command takes it for an option.
func operand(path string) string {
	if !filepath.IsAbs(path) {
		path = "./" + path
	}
	return imported.Quote(path)
}
