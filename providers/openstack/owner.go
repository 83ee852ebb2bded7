package openstack

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
)

// A server gets these tags inside its create call. They alone say whose it is: names and
// settings may change.
const (
	markerTag       = "spillway"
	installationTag = "spillway-installation="
	poolTag         = "spillway-pool="
	nameTag         = "spillway-vm="
)

// An Owner is one pool of one installation.
type Owner struct{ Installation, Pool string }

func (o Owner) tags() []string {
	return []string{markerTag, tag(installationTag, o.Installation), tag(poolTag, o.Pool)}
}

// fitsTag reports whether Nova takes prefix+value as a tag, and finds it again.
func fitsTag(prefix, value string) bool {
	const longest = 60
	return len(prefix)+len(value) <= longest &&
		!strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || r == '/' || r == ',' })
}

// tag puts a digest in place of a value that does not fit. The digest fits, so it can stand for
// the value in an Owner.
func tag(prefix, value string) string {
	if fitsTag(prefix, value) {
		return prefix + value
	}
	sum := sha256.Sum256([]byte(value))
	return prefix + hex.EncodeToString(sum[:12])
}

// A Holding is the VMs of one owner.
type Holding struct {
	Owner
	Names []string
}

// Holdings returns the VMs of every installation and pool that has some in the project, in order.
// It changes nothing. A Provider for the Owner can stop them.
func (c *Connection) Holdings(ctx context.Context) ([]Holding, error) {
	found, err := c.tagged(ctx, []string{markerTag})
	if err != nil {
		return nil, err
	}
	if err := c.checkCells(ctx); err != nil {
		return nil, err
	}
	names := map[Owner][]string{}
	for _, s := range found {
		owner := Owner{s.tagValue(installationTag), s.tagValue(poolTag)}
		if s.has(owner.tags()) {
			names[owner] = append(names[owner], s.name())
		}
	}
	return holdingsOf(names), nil
}

func holdingsOf(names map[Owner][]string) (holdings []Holding) {
	for _, owner := range slices.SortedFunc(maps.Keys(names), func(a, b Owner) int {
		return cmp.Or(cmp.Compare(a.Installation, b.Installation), cmp.Compare(a.Pool, b.Pool))
	}) {
		slices.Sort(names[owner])
		holdings = append(holdings, Holding{owner, slices.Compact(names[owner])})
	}
	return holdings
}
