package wfformat

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/spillway/spillway/jobs/formats/internal/imported"
	"github.com/spillway/spillway/jobs/source"
)

// A document has the fields that are read, of every version.
type document struct {
	Name          text `json:"name"`
	SchemaVersion text `json:"schemaVersion"`
	Workflow      struct {
		Jobs          []placed[inlineTask] `json:"jobs"`  // 1.0 to 1.2
		Tasks         []placed[inlineTask] `json:"tasks"` // 1.3 and 1.4
		Specification struct {
			Tasks []placed[specifiedTask] `json:"tasks"`
			Files []sizedFile             `json:"files"`
		} `json:"specification"`
		Execution struct {
			Tasks []executedTask `json:"tasks"`
		} `json:"execution"`
	} `json:"workflow"`
}

// A node is a task's place in the DAG.
type node struct {
	ID       text     `json:"id"`
	Name     string   `json:"name"`
	Category string   `json:"category"`
	Parents  []string `json:"parents"`
	Children []string `json:"children"`
}

// A record is what was measured of a task.
type record struct {
	Runtime     *seconds `json:"runtimeInSeconds"`
	OldRuntime  *seconds `json:"runtime"`
	Cores       whole    `json:"coreCount"`
	OldCores    whole    `json:"cores"`
	Memory      whole    `json:"memoryInBytes"`
	OldMemoryKB whole    `json:"memory"`
	Command     struct {
		Program   string `json:"program"`
		Arguments []text `json:"arguments"`
	} `json:"command"`
}

type specifiedTask struct {
	node
	Inputs  []string `json:"inputFiles"`
	Outputs []string `json:"outputFiles"`
}

type sizedFile struct {
	ID    string `json:"id"`
	Bytes whole  `json:"sizeInBytes"`
}

type executedTask struct {
	ID text `json:"id"`
	record
}

// An inlineTask is a task up to version 1.4, which says everything in one place.
type inlineTask struct {
	node
	record
	Files []struct {
		Link     string `json:"link"`
		Folder   string `json:"path"`
		Name     string `json:"name"`
		Bytes    whole  `json:"sizeInBytes"`
		OldBytes whole  `json:"size"` // the old schemas say KB, but the instances hold bytes
	} `json:"files"`
}

// A placed value remembers where in the file it starts.
type placed[T any] struct {
	value  T
	offset int
}

func (p *placed[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	// The decoder stands at the end of the previous token, before any comma and white space.
	d.PeekKind()
	p.offset = int(d.InputOffset())
	for _, c := range d.UnreadBuffer() {
		if c > ' ' && c != ',' {
			break
		}
		p.offset++
	}
	return json.UnmarshalDecode(d, &p.value)
}

// A text is a string that writers also give as a bare number.
type text string

func (t *text) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	token, err := d.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() == '{' || token.Kind() == '[':
		return errors.New("expected a string or a number")
	case token.Kind() != 'n':
		*t = text(token.String())
	}
	return nil
}

// A whole is a size or a count, which writers also give with a fraction or an exponent.
type whole int64

func (w *whole) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var digits text
	if err := digits.UnmarshalJSONFrom(d); err != nil || digits == "" {
		return err
	}
	n, err := imported.Whole(string(digits))
	*w = whole(n)
	return err
}

// A seconds is a runtime, which writers also give in quotes.
type seconds float64

func (s *seconds) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	var digits text
	if err := digits.UnmarshalJSONFrom(d); err != nil {
		return err
	}
	n, err := strconv.ParseFloat(string(digits), 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a number of seconds", digits)
	}
	*s = seconds(n)
	return nil
}

func decode(f *source.File) (*document, error) {
	var doc document
	err := json.Unmarshal(f.Text, &doc)
	if err == nil {
		return &doc, nil
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, f.At(int(e.ByteOffset)).Errorf("not valid JSON: %w", e.Err)
	}
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		if e.Err == nil {
			return nil, f.At(int(e.ByteOffset)).Errorf("%s has the wrong type of value", e.JSONPointer)
		}
		return nil, f.At(int(e.ByteOffset)).Errorf("%s: %w", e.JSONPointer, e.Err)
	}
	return nil, f.Errorf("%w", err)
}
