package wfformat

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/imported"
)

var (
	unlistedFile = imported.Repair{Noun: "unlisted file", Remedy: "given size 0"}
	strayRecord  = imported.Repair{Noun: "execution record", Remedy: "of no known task left out"}
)

// readSplit reads versions 1.5 and 1.6, which keep the specification apart from its execution.
func (r *reader) readSplit(doc *document) (err error) {
	spec := &doc.Workflow.Specification
	r.tasks = make([]jobs.Task, len(spec.Tasks))
	for i := range spec.Tasks {
		s := &spec.Tasks[i]
		r.tasks[i] = jobs.Task{ID: cmp.Or(string(s.value.ID), s.value.Name), At: r.file.At(s.offset)}
	}
	if r.links, err = imported.NewLinks(r.tasks); err != nil {
		return err
	}
	sizes := make(map[string]int64, len(spec.Files))
	for _, f := range spec.Files {
		sizes[f.ID] = r.repairs.Size(int64(f.Bytes))
	}
	for i, measured := range r.recordsByTask(doc.Workflow.Execution.Tasks) {
		s, t := &spec.Tasks[i].value, &r.tasks[i]
		t.Inputs, t.Outputs = r.sized(s.Inputs, sizes), r.sized(s.Outputs, sizes)
		if err := cmp.Or(r.describe(t, &s.node, measured), r.link(i, &s.node)); err != nil {
			return err
		}
	}
	return nil
}

// recordsByTask gives each task its last record, or an empty one.
func (r *reader) recordsByTask(executed []executedTask) []*record {
	records := slices.Repeat([]*record{{}}, len(r.tasks))
	for k := range executed {
		if i, ok := r.links.Find(string(executed[k].ID)); ok {
			records[i] = &executed[k].record
		} else {
			r.repairs.Count(strayRecord)
		}
	}
	return records
}

func (r *reader) sized(ids []string, sizes map[string]int64) []jobs.File {
	if len(ids) == 0 {
		return nil
	}
	files := make([]jobs.File, len(ids))
	for i, id := range ids {
		bytes, listed := sizes[id]
		if !listed && len(sizes) > 0 { // the list as a whole is optional
			r.repairs.Count(unlistedFile)
			sizes[id] = 0
		}
		files[i] = jobs.File{Path: id, Bytes: bytes}
	}
	return files
}

// readInline reads versions 1.0 to 1.4. Their tasks go by name, unless names repeat.
func (r *reader) readInline(list []placed[inlineTask]) (err error) {
	named := make(map[string]int, len(list))
	for i := range list {
		named[list[i].value.Name]++
	}
	r.tasks = make([]jobs.Task, len(list))
	for i := range list {
		s := &list[i].value
		r.tasks[i] = jobs.Task{ID: s.Name, At: r.file.At(list[i].offset)}
		if s.ID != "" && (s.Name == "" || named[s.Name] > 1) {
			r.tasks[i].ID = string(s.ID)
		}
	}
	if r.links, err = imported.NewLinks(r.tasks); err != nil {
		return err
	}
	for i := range list {
		if id := list[i].value.ID; id != "" {
			r.links.Alias(string(id), i)
		}
	}
	for i := range list {
		s, t := &list[i].value, &r.tasks[i]
		if err := cmp.Or(r.inlineFiles(t, s), r.describe(t, &s.node, &s.record), r.link(i, &s.node)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) inlineFiles(t *jobs.Task, s *inlineTask) error {
	for _, f := range s.Files {
		file := jobs.File{Path: f.Name, Bytes: r.repairs.Size(int64(cmp.Or(f.Bytes, f.OldBytes)))}
		if f.Folder != "" {
			file.Path = path.Join(f.Folder, f.Name)
		}
		switch strings.ToLower(f.Link) {
		case "input":
			t.Inputs = append(t.Inputs, file)
		case "output":
			t.Outputs = append(t.Outputs, file)
		default:
			return t.At.Errorf("task %q: the link of %q is %q, not input or output", t.ID, f.Name, f.Link)
		}
	}
	return nil
}
