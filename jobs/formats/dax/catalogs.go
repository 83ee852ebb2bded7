package dax

import (
	"cmp"

	"github.com/spillway/spillway/jobs/formats/internal/abstract"
)

func (p *parser) location() abstract.Location {
	return abstract.Location{At: p.At(), URL: p.Need("url")}
}

func (p *parser) replica() {
	name, bytes := p.fileName(), int64(0)
	var locations []abstract.Location
	for element := range p.Children(nil) {
		if string(element) == "pfn" {
			locations = append(locations, p.location())
		} else {
			bytes = cmp.Or(bytes, p.sizeHint(element))
		}
	}
	p.AddReplica(name, bytes, locations)
}

func (p *parser) executable() {
	name, stageable := p.name(), !p.flag("installed", true)
	var shared []abstract.Profile
	var sites []abstract.Executable
	for element := range p.Children(nil) {
		switch string(element) {
		case "profile":
			shared = append(shared, p.profile())
		case "pfn":
			e := abstract.Executable{Location: p.location(), Stageable: stageable}
			for range p.Children(nil) {
				e.SiteProfiles = append(e.SiteProfiles, p.profile())
			}
			sites = append(sites, e)
		default:
			p.other(element)
		}
	}
	for _, e := range sites {
		e.Profiles = shared
		p.AddExecutable(name, e)
	}
}

// transformation reads a compound transformation: the programs and files that go with one.
func (p *parser) transformation() {
	name := p.name()
	var parts abstract.Job
	for element := range p.Children(nil) {
		if string(element) == "uses" {
			p.uses(&parts, true)
		} else {
			p.other(element)
		}
	}
	p.AddRequirements(name, parts.Requires, parts.Uses)
}
