package manifest

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ownPrefix begins the names of Spillway's own files in a job's folder.
const ownPrefix = ".spillway"

// stateEntries are what Spillway keeps in a state directory, which may hold its user's files too.
var stateEntries = []string{
	"state.db", "state.db.new", "state.db-wal", "state.db-shm", "service.json", "service.json.new", "tls-key.pem", "tls-cert.pem",
	"files", "logs", "owners", "machine", "origin.json", "open.lock", "use.lock", "files.lock", "address.lock",
}

// isOwn reports whether a path is in or among Spillway's own files, which hold secrets and other users' data.
func (c *collector) isOwn(name string) bool {
	for ; name != path.Dir(name); name = path.Dir(name) {
		base := path.Base(name)
		if strings.HasPrefix(base, ownPrefix) || slices.Contains(stateEntries, base) && c.isState(path.Dir(name)) {
			return true
		}
	}
	return false
}

// isState knows a state directory, or a backup of one, by its content, since it may have any name.
func (c *collector) isState(folder string) bool {
	is, known := c.states[folder]
	if !known {
		has := func(name string) bool {
			_, err := os.Lstat(filepath.Join(c.dir, folder, name))
			return err == nil
		}
		is = has("state.db") && (has("open.lock") || has("tls-key.pem"))
		c.states[folder] = is
	}
	return is
}
