package client

import "github.com/spillway/spillway/client/manifest"

// A File is one of a job's inputs or outputs.
type File = manifest.File

// MaxHashes is the most hashes in one Hashes.
const MaxHashes = 10_000

// Hashes names the contents of files.
type Hashes struct {
	Hashes []manifest.Hash `json:"hashes" maxItems:"10000"`
}
