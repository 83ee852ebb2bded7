package jobfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// readSweep reads the "each" of r.task: a mapping of axes, or one table alone.
func (r *reader) readSweep(n yamlfile.Node) (*jobs.Sweep, error) {
	sweep, size := new(jobs.Sweep), 1
	named := map[string]bool{}
	add := func(name string, values yamlfile.Node) error {
		axis, err := r.readAxis(name, values)
		if _, located := errors.AsType[*jobs.Error](err); located {
			return err
		} else if err != nil {
			return values.Errorf("each %s: %w", name, err)
		}
		if size *= axis.Len(); int64(size-1)+r.taken.Load() > jobs.MaxTasks {
			return tooManyTasks(values)
		}
		sweep.Axes = append(sweep.Axes, axis)
		return claimNames(axis, named, values)
	}
	if !n.IsMap() {
		if isRange(n.String()) || isGlob(n.String()) || n.IsList() && !isTable(n) {
			return nil, n.Errorf("each needs a name for its values, as in each: {n: 1..10}")
		}
		return sweep, add("rows", n)
	}
	for name, values := range n.Pairs() {
		if err := add(name.String(), values); err != nil {
			return nil, err
		}
	}
	if sweep.Axes == nil {
		return nil, n.Errorf("each has no values")
	}
	return sweep, nil
}

func claimNames(axis jobs.Axis, named map[string]bool, n yamlfile.Node) error {
	for _, name := range axis.Names {
		switch {
		case name == "" || name != jobs.LeadingName(name):
			return n.Errorf("%q cannot name a variable: use letters, digits and _, with no digit first", name)
		case name == "PATH" || name == "HOME" || name == "IFS" || strings.HasPrefix(name, "SPILLWAY_"):
			return n.Errorf("a sweep cannot set %s, which already has a meaning: choose another name", name)
		case named[name]:
			return n.Errorf("the sweep sets %s twice", name)
		}
		named[name] = true
	}
	return nil
}

func (r *reader) readAxis(name string, n yamlfile.Node) (axis jobs.Axis, err error) {
	axis.Names = []string{name}
	switch text := n.String(); {
	case isTable(n):
		return readTable(n)
	case n.IsList():
		return readList(name, n)
	case isRange(text):
		axis.Range, err = parseRange(text)
	case r.packed:
		err = errNoDisk
	case isGlob(text):
		axis.Cells, err = glob(r.job.Dir, text)
	case text != "" && (name == "rows" || name == "csv"):
		return r.readCSV(text, n)
	default:
		err = errors.New("expected a range such as 1..10, a list such as [a, b] or a glob such as data/*.fits; " +
			"for the rows of a CSV file, write rows: FILE")
	}
	return axis, err
}

func isTable(n yamlfile.Node) bool {
	return n.IsList() && slices.ContainsFunc(n.Items(), yamlfile.Node.IsMap)
}

func isGlob(text string) bool { return strings.ContainsAny(text, "*?[") }

func readList(name string, list yamlfile.Node) (jobs.Axis, error) {
	t := newTable([]string{name})
	for _, item := range list.Items() {
		value, err := item.Text()
		if err != nil {
			return jobs.Axis{}, err
		}
		if isRange(value) && !item.IsQuoted() {
			return jobs.Axis{}, item.Errorf("%s is in a list: take it out to mean a range, or quote it to mean that text", value)
		}
		if err := t.add([]string{value}, item.At()); err != nil {
			return jobs.Axis{}, err
		}
	}
	return t.axis(list.At())
}

// readTable reads a list of mappings that all have the same keys.
func readTable(list yamlfile.Node) (jobs.Axis, error) {
	items := list.Items()
	var names []string
	for key := range items[0].Pairs() {
		names = append(names, key.String())
	}
	t := newTable(names)
	for _, item := range items {
		row, err := readRow(item, names)
		if err == nil {
			err = t.add(row, item.At())
		}
		if err != nil {
			return jobs.Axis{}, err
		}
	}
	return t.axis(list.At())
}

func readRow(n yamlfile.Node, names []string) (row []string, err error) {
	values, count := make(map[string]yamlfile.Node, len(names)), 0
	for key, value := range n.Pairs() {
		values[key.String()] = value
		count++
	}
	row = make([]string, len(names))
	for i, name := range names {
		value, found := values[name]
		if !found || count != len(names) {
			return nil, n.Errorf("each row needs the keys of the first: %s", strings.Join(names, ", "))
		}
		if row[i], err = value.Text(); err != nil {
			return nil, err
		}
	}
	if len(row) == 0 {
		return nil, n.Errorf("expected a row, written as name: value pairs")
	}
	return row, nil
}
