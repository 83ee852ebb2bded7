// Package node is what runs on Slurm's nodes: the worker of one batch job, and the agent that makes
// a VM a node. It also has what they and the engine say to each other.
package node

import (
	"time"

	"github.com/spillway/spillway/internal/engines/protocol"
	"github.com/spillway/spillway/jobs"
)

// The engine's endpoints. All but SlotPath want the credential of a VM that has joined.
const (
	Prefix = protocol.Path + "/slurm/"
	// SlotPath is the hub that the workers of batch jobs dial.
	SlotPath = Prefix + "slot"
	// KitPath answers POST with a Kit, in JSON.
	KitPath = Prefix + "kit"
	// FundingPath takes a POST of whether a funded job is running, and answers with the
	// time.Duration for which such jobs are funded from now, once that changes or AskEvery has passed.
	FundingPath = Prefix + "funding"
	// FailurePath takes a POST of why the VM is no node.
	FailurePath = Prefix + "failure"
)

// A Kit is all that a VM needs in order to be a node.
type Kit struct {
	Name     string
	Size     jobs.Resources
	Features []string
	MungeKey []byte
	// Files are slurm.conf and those beside it, by name.
	Files map[string][]byte
}

// A Ticket is the line of JSON in a batch script that tells its jobs' workers where to report.
type Ticket struct {
	URL, Pin string
	Patience time.Duration
	// Credentials has one for each job of the array.
	Credentials []string
}
