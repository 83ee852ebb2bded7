package abstract

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/source"
)

// A Catalog says where programs and input files are. The zero value is empty.
type Catalog struct {
	transformations map[Name]*transformation
	replicas        map[string]*replica
	containers      map[string]Container
	sites           map[string][]Profile
}

type transformation struct {
	executables []Executable
	requires    []Name
	uses        []Use
}

type replica struct {
	locations []Location
	bytes     int64
}

// A Location is a physical file name: a path or a URL.
type Location struct {
	At  jobs.Position
	URL string
}

// An Executable is a transformation's program on one site.
type Executable struct {
	Location
	Site      string
	Stageable bool // it travels with the job, rather than being installed
	Container string
	// Profiles are those of the transformation, and SiteProfiles override them.
	Profiles, SiteProfiles []Profile
}

// A Container is an image that executables run in.
type Container struct {
	Location
	HasMounts bool
	Profiles  []Profile
}

func entry[K comparable, V any](m *map[K]*V, key K) *V {
	if (*m)[key] == nil {
		put(m, key, new(V))
	}
	return (*m)[key]
}

// put keeps the first value given for a key.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	if _, taken := (*m)[key]; !taken {
		(*m)[key] = value
	}
}

// AddExecutable lists a program for a transformation.
func (c *Catalog) AddExecutable(name Name, e Executable) {
	t := entry(&c.transformations, name.key())
	t.executables = append(t.executables, e)
}

// AddRequirements lists the other programs, and the files, that a transformation needs.
func (c *Catalog) AddRequirements(name Name, programs []Name, files []Use) {
	t := entry(&c.transformations, name.key())
	t.requires, t.uses = append(t.requires, programs...), append(t.uses, files...)
}

// AddReplica lists copies of a logical file, and its size if that is known.
func (c *Catalog) AddReplica(name string, bytes int64, locations []Location) {
	r := entry(&c.replicas, name)
	r.locations, r.bytes = append(r.locations, locations...), max(r.bytes, bytes)
}

// AddContainer lists a container.
func (c *Catalog) AddContainer(name string, container Container) { put(&c.containers, name, container) }

// AddSite lists the profiles of a site.
func (c *Catalog) AddSite(name string, profiles []Profile) { put(&c.sites, name, profiles) }

// Absorb adds the entries of other that c lacks.
func (c *Catalog) Absorb(other *Catalog) {
	putAll(&c.transformations, other.transformations)
	putAll(&c.replicas, other.replicas)
	putAll(&c.containers, other.containers)
	putAll(&c.sites, other.sites)
}

func putAll[K comparable, V any](into *map[K]V, from map[K]V) {
	for key, value := range from {
		put(into, key, value)
	}
}

// path returns the location as written, less any file:// and with its ${VARIABLES} filled in.
func (l Location) path() (string, error) {
	url, err := expand(strings.TrimSpace(l.URL))
	if err != nil {
		return "", err
	}
	if scheme, _, found := strings.Cut(url, "://"); found && !strings.EqualFold(scheme, "file") {
		return "", fmt.Errorf("is at a remote URL (%s://)", scheme) // the rest may hold a password
	}
	if rest, found := strings.CutPrefix(url, "file://localhost/"); found {
		return "/" + rest, nil
	}
	if url = strings.TrimPrefix(strings.TrimPrefix(url, "file://"), "file:"); url == "" {
		return "", errors.New("has an empty location")
	}
	return url, nil
}

func expand(text string) (string, error) {
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return b.String() + text, nil
		}
		value, set := os.LookupEnv(name)
		if !set {
			return "", fmt.Errorf("is under ${%s}, which is not set", name)
		}
		b.WriteString(before + value)
		text = after
	}
}

// A local is a file on this machine.
type local struct {
	path string // absolute
	fs.FileInfo
}

// find looks for the file on this machine. A relative path starts at the catalog that gives it.
func (l Location) find() (local, error) {
	path, err := l.path()
	if err != nil {
		return local{}, err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(source.Folder(l.At.File), path)
	}
	return stat(path)
}

func stat(path string) (local, error) {
	info, err := os.Stat(path)
	if err != nil {
		return local{}, fmt.Errorf("is not at %s", path)
	}
	path, err = filepath.Abs(path)
	return local{path, info}, err
}

// find returns the first copy that is on this machine, or why the first one listed is not.
func (r *replica) find() (local, error) {
	if r == nil || len(r.locations) == 0 {
		return local{}, errNoReplica
	}
	return r.locations[max(slices.IndexFunc(r.locations, Location.isHere), 0)].find()
}

var errNoReplica = errors.New("is in no catalog")

func (l Location) isHere() bool {
	_, err := l.find()
	return err == nil
}
