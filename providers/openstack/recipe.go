package openstack

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/pagination"
)

// A recipe is a pool's settings with their names looked up.
type recipe struct {
	Settings
	image   images.Image
	network network
	flavors []flavors.Flavor
}

func (c *Connection) resolve(ctx context.Context, settings Settings) (r *recipe, err error) {
	r = &recipe{Settings: settings}
	if r.image, err = c.findImage(ctx, settings.Image); err != nil {
		return nil, err
	}
	if r.network, err = c.findNetwork(ctx, settings.Network); err != nil {
		return nil, err
	}
	r.flavors, err = c.flavors(ctx)
	return r, err
}

// boot returns the part of a create call that is the same for workers and loans.
func (r *recipe) boot(flavor flavors.Flavor, userData []byte) servers.CreateOpts {
	request := servers.CreateOpts{
		FlavorRef: flavor.ID, ImageRef: r.image.ID, Networks: []servers.Network{{UUID: r.network.ID}},
		SecurityGroups: r.SecurityGroups, AvailabilityZone: r.Zone,
	}
	if len(userData) > 0 {
		// gophercloud would take a script that happens to be valid base64 as encoded already.
		request.UserData = base64.StdEncoding.AppendEncode(nil, userData)
	}
	if r.ConfigDrive {
		request.ConfigDrive = new(true)
	}
	if r.Disk > 0 {
		request.ImageRef, request.BlockDevice = "", []servers.BlockDevice{{
			SourceType: servers.SourceImage, UUID: r.image.ID,
			DestinationType: servers.DestinationVolume, VolumeSize: wholeGiB(r.Disk), DeleteOnTermination: true,
		}}
	}
	return request
}

// flavor returns the named flavor, if the image can boot on it.
func (r *recipe) flavor(name string) (flavors.Flavor, error) {
	flavor, err := choose("flavor", name, r.flavors, func(f flavors.Flavor) (string, string) { return f.ID, f.Name })
	if err == nil {
		err = r.checkFit(flavor)
	}
	return flavor, err
}

func (r *recipe) checkFit(f flavors.Flavor) error {
	needed := max(1, r.image.MinDiskGigabytes, wholeGiB(max(r.image.SizeBytes, r.image.VirtualSize)))
	switch {
	case f.RAM < r.image.MinRAMMegabytes:
		return misconfigured("flavor %s has %d MiB of memory, and image %s needs %d", f.Name, f.RAM, r.image.Name, r.image.MinRAMMegabytes)
	case r.Disk == 0 && f.Disk < needed:
		return misconfigured("flavor %s has %d GiB of disk, and image %s needs %d: set the pool's disk, to boot from a volume",
			f.Name, f.Disk, r.image.Name, needed)
	case r.Disk > 0 && wholeGiB(r.Disk) < needed:
		return misconfigured("the pool's disk is %d GiB, and image %s needs %d", wholeGiB(r.Disk), r.image.Name, needed)
	default:
		return nil
	}
}

func (c *Connection) flavors(ctx context.Context) ([]flavors.Flavor, error) {
	list, err := all(ctx, flavors.ListDetail(c.Compute, nil), flavors.ExtractFlavors)
	return list, explain("listing flavors", err)
}

// candidateImages returns some images, among which is any that has the wanted name or id.
func (c *Connection) candidateImages(ctx context.Context, wanted string) ([]images.Image, error) {
	if uuid.Validate(wanted) == nil { // hidden and community images are in no listing
		if image, err := images.Get(ctx, c.Image, wanted).Extract(); err == nil && image.Status == images.ImageStatusActive {
			return []images.Image{*image}, nil
		}
	}
	return c.images(ctx)
}

func (c *Connection) findImage(ctx context.Context, wanted string) (images.Image, error) {
	list, err := c.candidateImages(ctx, wanted)
	if err != nil {
		return images.Image{}, err
	}
	if wanted == "" { // or shelving one server would leave the pool with no image
		list = slices.DeleteFunc(list, holdsSleeper)
	}
	if len(list) == 1 && strings.EqualFold(list[0].ID, wanted) {
		return list[0], nil
	}
	return choose("image", wanted, list, identifyImage)
}

// holdsSleeper reports whether an image is the disk of a server that is shelved or recycled.
func holdsSleeper(i images.Image) bool {
	for key := range i.Properties {
		if strings.HasPrefix(key, "spillway") || key == "instance_uuid" && strings.HasSuffix(i.Name, "-shelved") {
			return true
		}
	}
	return false
}

func (c *Connection) images(ctx context.Context) ([]images.Image, error) {
	const pageSize = 1000 // Glance's own is 25
	list, err := all(ctx, images.List(c.Image, images.ListOpts{Status: images.ImageStatusActive, Limit: pageSize}), images.ExtractImages)
	return list, explain("listing images", err)
}

func identifyImage(i images.Image) (id, name string) { return i.ID, i.Name }

type network struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Project  string `json:"project_id"`
	Shared   bool   `json:"shared"`
	External bool   `json:"router:external"`
}

func identifyNetwork(n network) (id, name string) { return n.ID, n.Name }

func (c *Connection) findNetwork(ctx context.Context, wanted string) (network, error) {
	list, err := c.networks(ctx, wanted)
	if err != nil {
		return network{}, err
	}
	return choose("network", wanted, list, identifyNetwork)
}

func (c *Connection) networks(ctx context.Context, wanted string) ([]network, error) {
	list, err := all(ctx, networks.List(c.Network, nil), func(page pagination.Page) (list []network, err error) {
		err = networks.ExtractNetworksInto(page, &list)
		return list, err
	})
	if err != nil {
		return nil, explain("listing networks", err)
	}
	// An admin sees every project's networks, and a member sees external ones that it cannot join.
	list = slices.DeleteFunc(list, func(n network) bool { return !n.Shared && n.Project != c.Project.ID && n.ID != wanted })
	if wanted == "" && slices.ContainsFunc(list, func(n network) bool { return !n.External }) {
		list = slices.DeleteFunc(list, func(n network) bool { return n.External })
	}
	return list, nil
}

// Choices lists the values that Settings.Image and Settings.Network may have.
func (c *Connection) Choices(ctx context.Context) (imageNames, networkNames []string, err error) {
	imageList, err := c.images(ctx)
	if err != nil {
		return nil, nil, err
	}
	networkList, err := c.networks(ctx, "")
	return labels(slices.DeleteFunc(imageList, holdsSleeper), identifyImage), labels(networkList, identifyNetwork), err
}

// labels returns, in order, each item's name or, where that does not single it out, its id.
func labels[T any](items []T, identify func(T) (id, name string)) (labels []string) {
	ids := map[string][]string{}
	for _, item := range items {
		id, name := identify(item)
		ids[name] = append(ids[name], id)
	}
	for name, its := range ids {
		if name != "" && len(its) == 1 {
			its = []string{name}
		}
		labels = append(labels, its...)
	}
	slices.Sort(labels)
	return labels
}

// choose returns the one item with the wanted name or id or, if none is wanted, the only item.
func choose[T any](what, wanted string, items []T, identify func(T) (id, name string)) (none T, err error) {
	var matches []T
	var ids, names []string
	for _, item := range items {
		id, name := identify(item)
		if names = append(names, name); wanted == "" || wanted == id || wanted == name {
			matches, ids = append(matches, item), append(ids, id)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(items) == 0:
		err = fmt.Errorf("the project has no %s that it can use", what)
	case wanted == "":
		err = fmt.Errorf("set the pool's %s to one of: %s", what, choices(names))
	case len(matches) == 0:
		err = fmt.Errorf("there is no %s %q, only: %s", what, wanted, choices(names))
	default:
		err = fmt.Errorf("more than one %s is named %q; use one of their ids: %s", what, wanted, choices(ids))
	}
	return none, misconfigured("%w", err)
}
