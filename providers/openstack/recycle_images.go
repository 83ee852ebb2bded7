package openstack

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"github.com/spillway/spillway/providers/recycle"
)

// These are the properties of our snapshots. Nova copies an image's properties to every later
// snapshot of a server that was booted from it, the owner's own included. So none counts unless it
// agrees with something that is not copied: the server with Nova's instanceKey, and the seal with
// the image's id.
const (
	installationKey = "spillway_installation"
	serverKey       = "spillway_server"
	stampKey        = "spillway_stamp"
	sealKey         = "spillway_sealed"
	partsKey        = "spillway_config_parts"
	partKey         = "spillway_config_" // and a number; together they are JSON in base64
	instanceKey     = "instance_uuid"

	longestPart = 60000 // Glance keeps 65,535 bytes
)

func property(image images.Image, key string) string {
	value, _ := image.Properties[key].(string)
	return value
}

// ownImages lists those of Spillway's project, which no other can forge or delete. Glance lists
// hidden ones apart, and a sleeper whose snapshot is not seen would be given up, with its ports.
func (c *Connection) ownImages(ctx context.Context, filter url.Values) (own []images.Image, _ error) {
	filter.Set("owner", c.Project.ID)
	filter.Set("limit", "1000")
	for _, hidden := range []bool{false, true} {
		filter.Set("os_hidden", strconv.FormatBool(hidden))
		list, err := all(ctx, images.List(c.Image, imageFilter(filter)), images.ExtractImages)
		if err != nil {
			return nil, explain("listing images", err)
		}
		own = append(own, slices.DeleteFunc(list, func(i images.Image) bool { return i.Owner != c.Project.ID || i.Hidden != hidden })...)
	}
	return own, nil
}

type imageFilter url.Values

func (f imageFilter) ToImageListQuery() (string, error) { return "?" + url.Values(f).Encode(), nil }

// Snapshot implements recycle.Cloud. The image belongs to Spillway's project, and Nova shares it
// with the server's.
func (e *Estate) Snapshot(ctx context.Context, id, stamp string) error {
	o, err := e.outlook(ctx)
	if err != nil {
		return err
	}
	return explain("taking a snapshot of server "+id, servers.CreateImage(ctx, o.Compute, id, servers.CreateImageOpts{
		Name: "spillway-" + id, Metadata: map[string]string{installationKey: o.installation, serverKey: id, stampKey: stamp},
	}).Err)
}

// Images implements recycle.Cloud.
func (e *Estate) Images(ctx context.Context, id string) (found []recycle.Image, err error) {
	o, err := e.outlook(ctx)
	if err != nil {
		return nil, err
	}
	filter := url.Values{installationKey: {o.installation}}
	if id != "" {
		filter.Set(serverKey, id)
	}
	list, err := o.ownImages(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, image := range list {
		of := property(image, serverKey)
		if property(image, installationKey) != o.installation || of == "" || of != property(image, instanceKey) || id != "" && of != id {
			continue
		}
		config, err := configOn(image)
		if err != nil {
			return nil, fmt.Errorf("the configuration on image %s is damaged: %w", image.ID, err)
		}
		found = append(found, recycle.Image{
			ID: image.ID, Server: of, Stamp: property(image, stampKey), Active: image.Status == images.ImageStatusActive, Config: config,
		})
	}
	return found, nil
}

func configOn(image images.Image) (config *recycle.Config, err error) {
	if property(image, sealKey) != image.ID {
		return nil, nil
	}
	const mostParts = 100
	parts, _ := strconv.Atoi(property(image, partsKey)) // with none, the JSON is at fault
	var text strings.Builder
	for i := range min(parts, mostParts) {
		text.WriteString(property(image, partKey+strconv.Itoa(i)))
	}
	config = new(recycle.Config)
	return config, json.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text.String()))).Decode(config)
}

// Seal implements recycle.Cloud.
func (e *Estate) Seal(ctx context.Context, id string, config *recycle.Config) error {
	o, err := e.outlook(ctx)
	if err != nil {
		return err
	}
	changes := images.UpdateOpts{images.ReplaceImageProtected{NewProtected: config != nil}}
	set := func(key, value string) {
		changes = append(changes, images.UpdateImageProperty{Op: images.AddOp, Name: key, Value: value})
	}
	if config == nil {
		set(sealKey, "no")
		return explain("unsealing the image "+id, images.Update(ctx, o.Image, id, changes).Err)
	}
	if err := e.checkBootable(ctx, o.Connection, id, config.Project); err != nil {
		return err
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	parts := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, text), longestPart)) // Glance takes no emoji
	for i, part := range parts {
		set(partKey+strconv.Itoa(i), string(part))
	}
	set(partsKey, strconv.Itoa(len(parts)))
	set(sealKey, id)
	return explain("sealing the image "+id, images.Update(ctx, o.Image, id, changes).Err)
}

// checkBootable looks at a snapshot from the server's project. It also shows what the server took
// from its first image, which may be long gone.
func (e *Estate) checkBootable(ctx context.Context, c *Connection, id, project string) error {
	there, err := e.in(ctx, c, project)
	if err != nil {
		return err
	}
	image, err := images.Get(ctx, there.Image, id).Extract()
	switch {
	case notFound(err):
		return fmt.Errorf("%w: its project cannot see the snapshot", recycle.ErrUnfit)
	case err != nil:
		return explain("looking at image "+id, err)
	case image.SizeBytes == 0:
		return fmt.Errorf("%w: its snapshot is empty", recycle.ErrUnfit)
	case holdsSecrets(property(*image, "hw_tpm_version"), property(*image, "hw_ephemeral_encryption")):
		return fmt.Errorf("%w: %s", recycle.ErrUnfit, secretsReason)
	default:
		return nil
	}
}

// DeleteImage implements recycle.Cloud. One that somebody has protected counts as in use.
func (e *Estate) DeleteImage(ctx context.Context, id string) error {
	o, err := e.outlook(ctx)
	if err != nil {
		return err
	}
	switch err = images.Delete(ctx, o.Image, id).Err; {
	case notFound(err):
		return nil
	case gophercloud.ResponseCodeIs(err, http.StatusConflict), gophercloud.ResponseCodeIs(err, http.StatusForbidden):
		return fmt.Errorf("the image %s is %w", id, recycle.ErrInUse)
	default:
		return explain("deleting the image "+id, err)
	}
}

// entrust is needed because Nova gives a shelved server's image to the project of whoever asked,
// and later deletes it with the rights of whoever asks then.
func (c *Connection) entrust(ctx context.Context, id string) error {
	r, err := c.resident(ctx, id)
	if err != nil || r.deleted() || r.Project == c.Project.ID {
		return err
	}
	list, err := c.ownImages(ctx, url.Values{instanceKey: {id}, "sort": {"created_at:desc"}})
	for _, image := range list {
		if property(image, instanceKey) == id && strings.HasSuffix(image.Name, "-shelved") {
			change := images.UpdateImageProperty{Op: images.ReplaceOp, Name: "owner", Value: r.Project}
			return explain("handing over the image "+image.ID, images.Update(ctx, c.Image, image.ID, images.UpdateOpts{change}).Err)
		}
	}
	return err
}
