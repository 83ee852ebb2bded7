package abstract

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spillway/spillway/jobs"
)

// A program is what the catalogs make of a transformation.
type program struct {
	path     string // empty if it was not resolved
	staged   *local // the file, if it travels with the job
	image    string
	profiles []Profile // the weakest first
	requires []Name
	uses     []Use
}

// program resolves a transformation, once for each file. The job at is the first to want it.
func (c *compiler) program(d *document, name Name, at jobs.Position) *program {
	if p := d.programs[name]; p != nil {
		return p
	}
	p := entry(&d.programs, name)
	t := cmp.Or(d.transformations[name.key()], c.catalog.transformations[name.key()])
	if t == nil || len(t.executables) == 0 {
		c.obstacles.add(at, "no catalog gives an executable for the transformation %q", name)
		return p
	}
	e := choose(t.executables)
	container, err := c.container(d, e.Container)
	if err == nil {
		p.image, err = container.image()
	}
	if err == nil {
		err = c.locate(p, e)
	}
	if err != nil {
		c.obstacles.add(e.At, "the executable of %q %v", name, err)
	}
	site, found := d.sites[e.Site]
	if !found {
		site = c.catalog.sites[e.Site]
	}
	p.profiles = slices.Concat(site, container.Profiles, e.Profiles, e.SiteProfiles)
	p.requires, p.uses = t.requires, t.uses
	c.derived += len(t.executables) + len(p.profiles)
	return p
}

// choose prefers an executable that is on this machine, then one that is installed on its site.
func choose(executables []Executable) Executable {
	i := slices.IndexFunc(executables, Executable.isHere)
	if i < 0 {
		i = slices.IndexFunc(executables, func(e Executable) bool { return !e.Stageable })
	}
	return executables[max(i, 0)]
}

func (c *compiler) locate(p *program, e Executable) error {
	path, err := e.path()
	if err != nil {
		return err
	}
	if !e.Stageable && (filepath.IsAbs(path) || !e.isHere() && !strings.Contains(path, "/")) {
		p.path = path // the workers are to have it, whether or not this machine does
		return nil
	}
	file, err := e.find()
	if err != nil {
		return err
	}
	if path = c.relative(file.path); !filepath.IsAbs(path) {
		path = "./" + path
	} else if p.image != "" {
		return errors.New("is outside the workflow's folder, where its container cannot see it")
	}
	p.path, p.staged = path, &file
	return nil
}

func (c *compiler) container(d *document, name string) (Container, error) {
	if name == "" {
		return Container{}, nil
	}
	for _, catalog := range []*Catalog{&d.Catalog, &c.catalog} {
		if container, found := catalog.containers[name]; found {
			return container, nil
		}
	}
	return Container{}, fmt.Errorf("needs the container %q, which no catalog lists", name)
}

func (k Container) image() (string, error) {
	image, inRegistry := strings.CutPrefix(k.URL, "docker://")
	switch {
	case k.At.File == "":
		return "", nil
	case !inRegistry:
		return "", errors.New("needs a container whose image is not docker://, which is not supported")
	case k.HasMounts:
		return "", errors.New("needs a container with mounts, which are not supported")
	}
	return strings.TrimPrefix(image, "/"), nil
}

// relative shortens a path that lies inside the job's folder.
func (c *compiler) relative(path string) string {
	if inside, err := filepath.Rel(c.dir, path); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return path
}
