package recycle

import (
	"context"
	"maps"
	"slices"
)

// Found rebuilds, from the cloud alone and in order of VM, a record for each server of which this
// installation has a snapshot or holds the lock. It changes nothing. The caller takes up those for
// whose VM it has no record, and advances each at least once: VMs that are asleep can then be woken,
// those caught on the way down go back, and snapshots that nobody needs are removed.
// Shelved servers need no finding, since a survey shows them.
func Found(ctx context.Context, cloud Cloud, now float64) ([]Passage, error) {
	images, err := cloud.Images(ctx, "")
	if err != nil {
		return nil, err
	}
	locked, err := cloud.Locked(ctx)
	if err != nil {
		return nil, err
	}
	best := map[string]Image{}
	for _, id := range locked {
		best[id] = Image{}
	}
	for _, image := range images {
		if !sealed(best[image.Server]) {
			best[image.Server] = image
		}
	}
	var found []Passage
	for _, id := range slices.Sorted(maps.Keys(best)) {
		s, err := cloud.Server(ctx, id)
		if err != nil {
			return nil, err
		}
		image := best[id]
		p := Passage{VM: id, Server: id, Method: BySnapshot, Goal: ToStay, Step: Undoing, Since: now, Image: image.ID, Config: image.Config}
		switch {
		case sealed(image) && s.Gone:
			p.Goal, p.Step = ToSleep, Asleep
		case sealed(image):
			p.Was = image.Config.Was
		case !s.Gone && s.Lock != Us && image.Active:
			p.Goal, p.Step = ToPrepare, Prepared
		}
		found = append(found, p)
	}
	return found, nil
}
