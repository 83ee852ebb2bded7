package bootstrap

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// An Arch is a kind of processor, as Go names it.
type Arch string

// The architectures that VMs may have.
const (
	AMD64 Arch = "amd64"
	ARM64 Arch = "arm64"
)

var (
	architectures = []Arch{AMD64, ARM64}
	machines      = map[Arch]elf.Machine{AMD64: elf.EM_X86_64, ARM64: elf.EM_AARCH64}
)

// Programs are the builds of Spillway that VMs fetch. They are held open, so an upgrade that
// replaces the files does not change what a checksum has promised.
type Programs struct {
	dir    string
	byArch map[Arch]*program
}

type program struct {
	file     *os.File
	size     int64
	checksum func() (string, error)
}

// OpenPrograms finds, for each architecture, the file spillway-linux-ARCH beside the running
// program self. On Linux that program serves for its own architecture.
func OpenPrograms(self string) (*Programs, error) {
	self, err := filepath.EvalSymlinks(self)
	if err != nil {
		return nil, err
	}
	p := &Programs{dir: filepath.Dir(self), byArch: map[Arch]*program{}}
	for _, arch := range architectures {
		path := p.path(arch)
		if runtime.GOOS == "linux" && runtime.GOARCH == string(arch) {
			path = self
		}
		if found, err := openProgram(path, arch); err == nil {
			p.byArch[arch] = found
		} else if !errors.Is(err, fs.ErrNotExist) {
			p.Close()
			return nil, err
		}
	}
	return p, nil
}

func (p *Programs) path(arch Arch) string {
	return filepath.Join(p.dir, "spillway-linux-"+string(arch))
}

func openProgram(path string, arch Arch) (*program, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if header, err := elf.NewFile(file); err != nil || header.Machine != machines[arch] {
		return nil, errors.Join(fmt.Errorf("%s is not a Linux program for %s", path, arch), file.Close())
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	p := &program{file: file, size: info.Size()}
	p.checksum = sync.OnceValues(func() (string, error) {
		hash := sha256.New()
		_, err := io.Copy(hash, p.content())
		return hex.EncodeToString(hash.Sum(nil)), err
	})
	return p, nil
}

func (p *program) content() *io.SectionReader { return io.NewSectionReader(p.file, 0, p.size) }

// checksum is "" if there is no such program.
func (p *Programs) checksum(arch Arch) (string, error) {
	if p.byArch[arch] == nil {
		return "", nil
	}
	return p.byArch[arch].checksum()
}

// Require says how to get the program for an architecture, unless that is there. The empty Arch
// stands for VMs that may have either.
func (p *Programs) Require(arch Arch) error {
	if p.byArch[arch] != nil || arch == "" && len(p.byArch) > 0 {
		return nil
	} else if arch == "" {
		arch = AMD64
	}
	return fmt.Errorf("VMs need Spillway built for linux/%s, and there is no %s: `make workers` builds it, from the same version as this program", arch, p.path(arch))
}

// Close lets go of the files.
func (p *Programs) Close() {
	for _, program := range p.byArch {
		_ = program.file.Close()
	}
}
