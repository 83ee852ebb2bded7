package manifest

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"
	"unicode/utf8"
)

// ErrMismatch means that content is not what its size and hash say.
var ErrMismatch = errors.New("the content does not match its size and hash")

var buffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// ModeOf returns "" for what is neither a file nor a folder.
func ModeOf(info fs.FileInfo) Mode {
	switch {
	case info.IsDir():
		return Folder
	case !info.Mode().IsRegular():
		return ""
	case info.Mode()&0o100 != 0:
		return Executable
	}
	return Plain
}

// Perm returns the permissions to make a file with, before the umask.
func (m Mode) Perm() fs.FileMode {
	if m == Plain {
		return 0o666
	}
	return 0o777
}

// IsAbsent reports whether an error says that nothing is at a path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Walk visits name and all below it. Unlike fs.WalkDir it follows links, though not round in
// circles. Visit gets either a description or an error, and may return fs.SkipDir to pass over one entry.
func Walk(tree fs.FS, name string, visit func(name string, info fs.FileInfo, err error) error) error {
	var walk func(name string, above []fs.FileInfo) error
	walk = func(name string, above []fs.FileInfo) error {
		if !utf8.ValidString(name) {
			return notText(name)
		}
		info, err := fs.Stat(tree, name)
		if err != nil {
			return visit(name, nil, err)
		}
		if slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }) {
			return fmt.Errorf("%s is a link to a folder that it is in", name)
		}
		if err := visit(name, info, nil); errors.Is(err, fs.SkipDir) {
			return nil
		} else if err != nil || !info.IsDir() {
			return err
		}
		entries, err := fs.ReadDir(tree, name)
		above = append(above, info)
		for i := 0; i < len(entries) && err == nil; i++ {
			err = walk(path.Join(name, entries[i].Name()), above)
		}
		return err
	}
	return walk(name, nil)
}

// Measure sets the size and hash from the file in tree.
func (f *File) Measure(tree fs.FS) error {
	file, err := tree.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	f.Size, f.Hash, err = digest(io.Discard, file)
	return err
}

func digest(to io.Writer, from io.Reader) (int64, Hash, error) {
	buffer := buffers.Get().(*[256 << 10]byte)
	defer buffers.Put(buffer)
	hash := sha256.New()
	size, err := io.CopyBuffer(io.MultiWriter(to, hash), struct{ io.Reader }{from}, buffer[:]) // a file's WriteTo would allocate
	if size == 0 {
		return 0, Hash{}, err
	}
	return size, Hash(hash.Sum(nil)), err
}

// Copy streams f's content, and fails with ErrMismatch if it turns out to be something else.
func (f *File) Copy(to io.Writer, from io.Reader) error {
	size, hash, err := digest(to, io.LimitReader(from, f.Size+1))
	if err == nil && (size != f.Size || size > 0 && hash != f.Hash) {
		return ErrMismatch
	}
	return err
}

// IsIn reports whether root has f already.
func (f *File) IsIn(root *os.Root) bool {
	info, err := root.Stat(f.Path)
	if err != nil || ModeOf(info) != f.Mode {
		return false
	}
	there := File{Path: f.Path}
	return f.Mode == Folder || info.Size() == f.Size && there.Measure(root.FS()) == nil && (f.Size == 0 || there.Hash == f.Hash)
}

// Write puts f under root, whole and verified or not at all. Neither its path nor a link that is
// there already can lead outside root. It calls open only if there is content to get.
func (f *File) Write(root *os.Root, open func() (io.ReadCloser, error)) error {
	if err := f.Validate(); err != nil || f.IsIn(root) {
		return err
	}
	if f.Mode == Folder {
		return root.MkdirAll(f.Path, f.Mode.Perm())
	}
	if err := root.MkdirAll(path.Dir(f.Path), Folder.Perm()); err != nil {
		return err
	}
	partial := path.Join(path.Dir(f.Path), ownPrefix+"-"+rand.Text())
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode.Perm())
	if err != nil {
		return err
	}
	if err = errors.Join(f.fill(file, open), file.Close()); err == nil {
		err = root.Rename(partial, f.Path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", f.Path, err), root.Remove(partial))
	}
	return nil
}

// Aside returns a new name for a folder of files that have been replaced.
func Aside() string {
	return path.Join(ownPrefix+"-replaced", time.Now().Format("2006-01-02-150405-")+rand.Text()[:4])
}

// Replace has f written under another name, and only once it is whole moves the file that is in its
// place into the folder aside.
func (f *File) Replace(root *os.Root, aside string, write func(File) error) error {
	beside, kept := *f, path.Join(aside, f.Path)
	beside.Path = path.Join(path.Dir(f.Path), ownPrefix+"-"+rand.Text())
	if err := write(beside); err != nil {
		return err
	}
	err := root.MkdirAll(path.Dir(kept), Folder.Perm())
	if err == nil {
		err = root.Rename(f.Path, kept)
	}
	if err != nil {
		return errors.Join(err, root.Remove(beside.Path))
	}
	return root.Rename(beside.Path, f.Path)
}

func (f *File) fill(file io.Writer, open func() (io.ReadCloser, error)) error {
	if f.Size == 0 {
		return nil
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	return f.Copy(file, content)
}
