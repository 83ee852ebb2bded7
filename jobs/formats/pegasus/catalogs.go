package pegasus

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/spillway/spillway/jobs"
	"github.com/spillway/spillway/jobs/formats/internal/abstract"
	"github.com/spillway/spillway/jobs/source"
	"github.com/spillway/spillway/jobs/yamlfile"
)

// catalog reads a section of any of the three catalogs. It does not follow a $ref.
func (p *parser) catalog(section, entries yamlfile.Node) {
	for _, n := range entries.Items() {
		switch section.String() {
		case "transformations":
			p.transformation(n)
		case "replicas":
			p.replica(n)
		case "sites":
			p.AddSite(p.need(n, "name"), p.profiles(n.Get("profiles")))
		case "containers":
			p.AddContainer(p.need(n, "name"), abstract.Container{
				Location:  p.location(n, "image"),
				HasMounts: len(n.Get("mounts").Items()) > 0,
				Profiles:  p.profiles(n.Get("profiles")),
			})
		}
	}
}

func (p *parser) location(n yamlfile.Node, key string) abstract.Location {
	return abstract.Location{At: n.At(), URL: p.need(n, key)}
}

func (p *parser) transformation(n yamlfile.Node) {
	name, profiles := p.name(n), p.profiles(n.Get("profiles"))
	for _, site := range n.Get("sites").Items() {
		p.AddExecutable(name, abstract.Executable{
			Location:     p.location(site, "pfn"),
			Site:         p.text(site.Get("name")),
			Stageable:    p.text(site.Get("type")) == "stageable",
			Container:    p.text(site.Get("container")),
			Profiles:     profiles,
			SiteProfiles: p.profiles(site.Get("profiles")),
		})
	}
	var requires []abstract.Name
	for _, other := range n.Get("requires").Items() {
		requires = append(requires, abstract.ParseName(p.text(other)))
	}
	p.AddRequirements(name, requires, nil)
	p.hooks(n.Get("hooks"))
}

func (p *parser) replica(n yamlfile.Node) {
	var locations []abstract.Location
	for _, pfn := range n.Get("pfns").Items() {
		locations = append(locations, p.location(pfn, "pfn"))
	}
	if !n.Get("pfn").IsNull() { // the early form, of one copy an entry
		locations = append(locations, p.location(n, "pfn"))
	}
	p.AddReplica(p.need(n, "lfn"), p.size(n), locations)
}

// catalogsBeside reads the catalogs that Pegasus finds by their names. A broken one stops only a run.
func (p *parser) catalogsBeside(workflow string) {
	for _, name := range []string{"transformations.yml", "replicas.yml", "sites.yml"} {
		path := filepath.Join(source.Folder(workflow), name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if fault, broken := errors.AsType[*jobs.Error](p.catalogFile(path)); broken {
			p.Obstacles = append(p.Obstacles, fault)
		}
	}
}

func (p *parser) catalogFile(path string) error {
	f, err := source.Read(path)
	if err != nil {
		return err
	}
	beside := parse(f, (*parser).catalog)
	p.Absorb(&beside.Catalog)
	p.Obstacles = append(p.Obstacles, beside.Obstacles...)
	return beside.err
}
