// Package wire is what a worker and the service say to each other about an attempt's files. It is
// HTTP with JSON, beside the connection that carries orders, so that a large file holds none up.
package wire

import "github.com/spillway/spillway/client/manifest"

// The endpoints. Each request has the attempt's ticket as its bearer token. 503 means try again:
// the service may have restarted, and not yet taken the attempt up.
const (
	Prefix = "/worker/files/"
	// Inputs answers GET with a series of Input.
	Inputs = Prefix + "inputs"
	// Content answers GET ?ref= with an Input's content, or with 300 and its Parts. It takes PUT ?hash= for an output.
	Content = Prefix + "content"
	// Outputs takes a POST of every Output, and answers with what is Missing. If nothing is, they are recorded.
	Outputs = Prefix + "outputs"
	// Log takes a POST ?at= of what the task printed from that offset, and answers with the log's length.
	Log = Prefix + "log"
)

// Limits on what an attempt hands in.
const (
	MaxOutputs = 1_000_000
	MaxLog     = 66 << 20
)

// A Stage tells a worker to run a task in a fresh directory.
type Stage struct {
	Ticket string
	// Inputs are all that the task receives, unless Ask is set: then the worker asks for them.
	Inputs []Input `cbor:",omitempty"`
	Ask    bool    `cbor:",omitempty"`
}

// An Input is a file that a task receives.
type Input struct {
	manifest.File
	Ref string `json:"ref,omitempty"` // lets this attempt, and no other, get the content
}

// An Output is a file that a task wrote or removed.
type Output struct {
	manifest.File
	Removed  bool          `json:"removed,omitempty"`
	Replaces manifest.Hash `json:"replaces,omitzero"` // the Input that was at its path
}

// Missing is an output's content that has yet to be sent: to its Parts or, if it has none, to Content.
type Missing struct {
	Hash  manifest.Hash `json:"hash"`
	Parts []Part        `json:"parts,omitempty"`
}

// A Part is a stretch of a file in a pool's store, with a signed URL that is good for nothing else.
type Part struct {
	URL    string `json:"url"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}
