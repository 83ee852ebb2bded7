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

// catalog reads any of the three catalogs, whose keys do not overlap. It does not follow a $ref.
func (p *parser) catalog(n yamlfile.Node) {
	for _, t := range n.Get("transformations").Items() {
		p.transformation(t)
	}
	for _, c := range n.Get("containers").Items() {
		p.AddContainer(p.need(c, "name"), abstract.Container{
			Location:  p.location(c, "image"),
			HasMounts: len(c.Get("mounts").Items()) > 0,
			Profiles:  p.profiles(c.Get("profiles")),
		})
	}
	for _, r := range n.Get("replicas").Items() {
		p.replica(r)
	}
	for _, s := range n.Get("sites").Items() {
		p.AddSite(p.need(s, "name"), p.profiles(s.Get("profiles")))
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
		path := filepath.Join(filepath.Dir(workflow), name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		var beside parser
		if fault, broken := errors.AsType[*jobs.Error](beside.catalogFile(path)); broken {
			p.Obstacles = append(p.Obstacles, fault)
			continue
		}
		p.Absorb(&beside.Catalog)
		p.Obstacles = append(p.Obstacles, beside.Obstacles...)
	}
}

func (p *parser) catalogFile(path string) error {
	f, err := source.Read(path)
	if err != nil {
		return err
	}
	root, err := yamlfile.Parse(f)
	if err != nil {
		return err
	}
	p.catalog(root)
	return p.err
}
