package client

import "github.com/spillway/spillway/client/manifest"

// A File is one of a job's inputs or outputs.
type File = manifest.File

// An OutputQuery selects a job's outputs.
type OutputQuery struct {
	Paging
	All bool `query:"all" doc:"Also the files that only passed between tasks in a paid pool, whose egress is charged to the job when they are fetched"`
}

// MaxHashes is the most hashes in one Hashes.
const MaxHashes = 10_000

// Hashes names the contents of files.
type Hashes struct {
	Hashes []manifest.Hash `json:"hashes" maxItems:"10000"`
}
