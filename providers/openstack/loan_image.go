package openstack

import (
	"context"
	"net/url"

	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
)

// findLendable finds the image that a person asks for. With the admin role Spillway sees, and could
// boot, every project's, so those that its own project has no right to are as if they did not exist.
func (c *Connection) findLendable(ctx context.Context, wanted string) (none images.Image, _ error) {
	list, err := c.candidateImages(ctx, wanted)
	if err != nil {
		return none, err
	}
	var lendable []images.Image
	for _, image := range list {
		may := image.Owner == c.Project.ID || image.Visibility == images.ImageVisibilityPublic || image.Visibility == images.ImageVisibilityCommunity
		// Glance calls an image shared from the start, though nobody is a member of it.
		if !may && image.Visibility == images.ImageVisibilityShared && (image.ID == wanted || image.Name == wanted) {
			_, err := fetch[struct{}](ctx, c.Image, "images/%s/members/%s", url.PathEscape(image.ID), url.PathEscape(c.Project.ID))
			if may = err == nil; !may && !notFound(err) {
				return none, explain("asking whom an image is shared with", err)
			}
		}
		if may && !holdsSleeper(image) {
			lendable = append(lendable, image)
		}
	}
	if len(lendable) == 0 {
		return none, misconfigured("there is no image %q that the project may use", wanted)
	}
	return choose("image", wanted, lendable, identifyImage)
}
