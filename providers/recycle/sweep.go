package recycle

import (
	"context"
	"errors"
	"slices"
)

// Sweep removes what deleted VMs have left: the ports that the cloud would have deleted with them,
// and the snapshots that could not go while a disk was a clone of them. It can run beside any passage.
// It returns the ids of the sealed images, and spares itself a look at the servers known to exist.
func Sweep(ctx context.Context, cloud Cloud, exists map[string]bool) (kept map[string]bool, err error) {
	// Ports come first: a sleeper's are loose only while its image is sealed.
	ports, err := cloud.LoosePorts(ctx)
	if err != nil {
		return nil, err
	}
	images, err := cloud.Images(ctx, "")
	if err != nil {
		return nil, err
	}
	kept, wanted := map[string]bool{}, map[string]bool{}
	for _, image := range images {
		switch {
		case sealed(image):
			kept[image.ID] = true
			for _, port := range image.Config.Ports {
				wanted[port.MAC] = true
			}
		case !exists[image.Server]:
			err = errors.Join(err, sweepImages(ctx, cloud, image.Server))
		}
	}
	for _, port := range ports {
		if !wanted[port.MAC] {
			err = errors.Join(err, cloud.DeleteLoosePort(ctx, port.ID))
		}
	}
	return kept, err
}

// sweepImages lists them anew after it has seen the server gone, when none can be sealed any more.
func sweepImages(ctx context.Context, cloud Cloud, server string) error {
	if s, err := cloud.Server(ctx, server); err != nil || !s.Gone {
		return err
	}
	images, err := cloud.Images(ctx, server)
	for _, image := range slices.DeleteFunc(images, sealed) {
		if fault := cloud.DeleteImage(ctx, image.ID); !errors.Is(fault, ErrInUse) {
			err = errors.Join(err, fault)
		}
	}
	return err
}
