// Package manifest describes files that travel between machines. It collects a job's inputs,
// says which of them a task receives, and writes files that arrive without trusting their names.
package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits, set far above real use.
const (
	MaxFiles = 5_000_000 // in a manifest
	maxPath  = 4096
)

// A Hash is the SHA-256 of a file's content. Its text is hexadecimal.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("a hash is 64 hexadecimal digits")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// A Mode says what is at a path. There are no links: they travel as what they point to.
type Mode string

// The modes.
const (
	Plain      Mode = "file"
	Executable Mode = "executable"
	Folder     Mode = "folder"
)

// A File is a file or a folder. An empty file and a folder have no content to send.
type File struct {
	Path string `json:"path"` // clean, with slashes, and inside the job's folder
	Mode Mode   `json:"mode"`
	Size int64  `json:"size,omitempty"`
	Hash Hash   `json:"hash,omitzero" required:"false"`
}

// Validate checks a File that came from elsewhere.
func (f *File) Validate() error {
	switch {
	case len(f.Path) > maxPath:
		return fmt.Errorf("the path %.60q... is longer than %d bytes", f.Path, maxPath)
	case !filepath.IsLocal(f.Path) || f.Path == "." || path.Clean(f.Path) != f.Path:
		return fmt.Errorf("%q is not a plain path inside the job's folder", f.Path)
	case !utf8.ValidString(f.Path) || strings.ContainsRune(f.Path, 0):
		return notText(f.Path)
	case f.Mode != Plain && f.Mode != Executable && f.Mode != Folder:
		return fmt.Errorf("%q has the unknown mode %q", f.Path, f.Mode)
	case f.Size < 0 || f.Mode == Folder && f.Size != 0:
		return fmt.Errorf("%q cannot have a size of %d", f.Path, f.Size)
	}
	return nil
}

func notText(name string) error { return fmt.Errorf("the name %q is not UTF-8 text", name) }

// A Manifest is a list of files, sorted by path.
type Manifest []File

// Validate sorts and checks a Manifest that came from elsewhere.
func (m Manifest) Validate() error {
	if len(m) > MaxFiles {
		return fmt.Errorf("%d files are more than the limit of %d", len(m), MaxFiles)
	}
	m.sort()
	for i := range m {
		if err := m[i].Validate(); err != nil {
			return err
		}
		if i > 0 && m[i-1].Path == m[i].Path {
			return fmt.Errorf("%q is listed twice", m[i].Path)
		}
		if around, found := m.Find(path.Dir(m[i].Path)); found && around.Mode != Folder {
			return fmt.Errorf("%q is listed both as a file and as a folder", around.Path)
		}
	}
	return nil
}

func (m Manifest) sort() {
	slices.SortFunc(m, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

func (m Manifest) search(path string) (int, bool) {
	return slices.BinarySearchFunc(m, path, func(f File, path string) int { return strings.Compare(f.Path, path) })
}

// Find returns what is at a clean path.
func (m Manifest) Find(path string) (File, bool) {
	if i, found := m.search(path); found {
		return m[i], true
	}
	return File{}, false
}
