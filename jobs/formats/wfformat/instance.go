package wfformat

import "time"

// An instance is version 1.5 as it is written.
type instance struct {
	Name          string        `json:"name"`
	SchemaVersion string        `json:"schemaVersion"`
	CreatedAt     time.Time     `json:"createdAt"`
	RuntimeSystem runtimeSystem `json:"runtimeSystem"`
	Workflow      workflow      `json:"workflow"`
}

type runtimeSystem struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type workflow struct {
	Specification specification `json:"specification"`
	Execution     *execution    `json:"execution,omitzero"`
}

type specification struct {
	Tasks []taskSpecification `json:"tasks"`
	Files []sizedFile         `json:"files"`
}

type taskSpecification struct {
	Name     string   `json:"name"`
	ID       string   `json:"id"`
	Category string   `json:"category,omitzero"` // from version 1.4; the schema allows more fields
	Parents  []string `json:"parents"`
	Children []string `json:"children"`
	Inputs   []string `json:"inputFiles"`
	Outputs  []string `json:"outputFiles"`
}

type execution struct {
	Makespan float64         `json:"makespanInSeconds"`
	Start    time.Time       `json:"executedAt"`
	Tasks    []taskExecution `json:"tasks"`
	Machines []machine       `json:"machines,omitzero"`
}

type taskExecution struct {
	ID       string    `json:"id"`
	Runtime  float64   `json:"runtimeInSeconds"`
	Start    time.Time `json:"executedAt"`
	Command  command   `json:"command,omitzero"`
	Cores    int32     `json:"coreCount"`
	Memory   int64     `json:"memoryInBytes,omitzero"`
	Machines []string  `json:"machines,omitzero"`
}

// A command holds a whole line of shell as its program, as the instances of Nextflow runs do.
type command struct {
	Program   string   `json:"program"`
	Arguments []string `json:"arguments"`
}

type machine struct {
	Name string `json:"nodeName"`
}
