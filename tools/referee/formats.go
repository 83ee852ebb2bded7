package main

import (
	"compress/gzip"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// load reads a DAX or WfFormat 1.5 file, with none of the product's readers.
func load(path string) (*Workload, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var r io.Reader = f
	name, zipped := strings.CutSuffix(filepath.Base(path), ".gz")
	if zipped {
		if r, err = gzip.NewReader(f); err != nil {
			return nil, err
		}
	}
	read := readWfFormat
	if filepath.Ext(name) == ".xml" {
		read = readDAX
	}
	tasks, err := read(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return link(strings.TrimSuffix(name, filepath.Ext(name)), tasks), nil
}

type wfFormat struct {
	Name          string `json:"name"`
	SchemaVersion string `json:"schemaVersion"`
	Workflow      struct {
		Specification struct {
			Tasks []wfTask `json:"tasks"`
			Files []wfFile `json:"files"`
		} `json:"specification"`
		Execution struct {
			Makespan   float64 `json:"makespanInSeconds"`
			ExecutedAt string  `json:"executedAt"`
			Tasks      []wfRun `json:"tasks"`
		} `json:"execution"`
	} `json:"workflow"`
}

type wfTask struct {
	Name     string   `json:"name"`
	ID       string   `json:"id"`
	Parents  []string `json:"parents"`
	Children []string `json:"children"`
	Inputs   []string `json:"inputFiles"`
	Outputs  []string `json:"outputFiles"`
}

type wfFile struct {
	ID    string `json:"id"`
	Bytes int64  `json:"sizeInBytes"`
}

type wfRun struct {
	ID      string  `json:"id"`
	Runtime float64 `json:"runtimeInSeconds"`
}

func readWfFormat(r io.Reader) ([]rawTask, error) {
	var doc wfFormat
	if err := json.NewDecoder(r).Decode(&doc); err != nil {
		return nil, err
	}
	size, runtime := map[string]float64{}, map[string]float64{}
	for _, f := range doc.Workflow.Specification.Files {
		size[f.ID] = float64(f.Bytes)
	}
	for _, t := range doc.Workflow.Execution.Tasks {
		runtime[t.ID] = t.Runtime
	}
	var tasks []rawTask
	for _, t := range doc.Workflow.Specification.Tasks {
		writes := map[string]float64{}
		for _, f := range t.Outputs {
			writes[f] = size[f]
		}
		tasks = append(tasks, rawTask{t.ID, runtime[t.ID], t.Parents, t.Inputs, writes})
	}
	return tasks, nil
}

func readDAX(r io.Reader) ([]rawTask, error) {
	var doc struct {
		Jobs []struct {
			ID      string  `xml:"id,attr"`
			Runtime float64 `xml:"runtime,attr"`
			Uses    []struct {
				File string  `xml:"file,attr"`
				Link string  `xml:"link,attr"`
				Size float64 `xml:"size,attr"`
			} `xml:"uses"`
		} `xml:"job"`
		Children []struct {
			Ref     string `xml:"ref,attr"`
			Parents []struct {
				Ref string `xml:"ref,attr"`
			} `xml:"parent"`
		} `xml:"child"`
	}
	if err := xml.NewDecoder(r).Decode(&doc); err != nil {
		return nil, err
	}
	parents := map[string][]string{}
	for _, c := range doc.Children {
		for _, p := range c.Parents {
			parents[c.Ref] = append(parents[c.Ref], p.Ref)
		}
	}
	var tasks []rawTask
	for _, j := range doc.Jobs {
		t := rawTask{id: j.ID, runtime: j.Runtime, parents: parents[j.ID], writes: map[string]float64{}}
		for _, u := range j.Uses {
			if u.Link == "output" {
				t.writes[u.File] = max(u.Size, 0)
			} else {
				t.reads = append(t.reads, u.File)
			}
		}
		tasks = append(tasks, t)
	}
	return tasks, nil
}

// write saves w as WfFormat 1.5.
func (w *Workload) write(path string) error {
	doc := wfFormat{Name: w.Name, SchemaVersion: "1.5"}
	spec, run := &doc.Workflow.Specification, &doc.Workflow.Execution
	run.ExecutedAt, spec.Files = "2020-01-01T00:00:00Z", []wfFile{}
	ids := func(edges []Edge) []string {
		out := []string{}
		for _, e := range edges {
			out = append(out, w.Tasks[e.Task].ID)
		}
		return out
	}
	for _, t := range w.Tasks {
		spec.Tasks = append(spec.Tasks, wfTask{t.ID, t.ID, ids(t.Parents), ids(t.Children), []string{}, []string{}})
		run.Tasks = append(run.Tasks, wfRun{t.ID, t.Runtime})
	}
	for k, f := range w.Files {
		id := fmt.Sprintf("f%d", k)
		spec.Files = append(spec.Files, wfFile{id, int64(f.Bytes)})
		spec.Tasks[f.Producer].Outputs = append(spec.Tasks[f.Producer].Outputs, id)
		for _, c := range f.Consumers {
			spec.Tasks[c].Inputs = append(spec.Tasks[c].Inputs, id)
		}
	}
	data, err := json.Marshal(doc)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
