package openstack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/recycle"
)

// A resident is all that Nova says of anybody's server, at estateMicroversion.
type resident struct {
	server
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Project     string            `json:"tenant_id"`
	User        string            `json:"user_id"`
	Updated     time.Time         `json:"updated"`
	VMState     string            `json:"OS-EXT-STS:vm_state"`
	Power       int               `json:"OS-EXT-STS:power_state"`
	Launched    string            `json:"OS-SRV-USG:launched_at"`
	Host        string            `json:"OS-EXT-SRV-ATTR:hypervisor_hostname"`
	Zone        string            `json:"OS-EXT-AZ:availability_zone"`
	LockReason  string            `json:"locked_reason"`
	Key         string            `json:"key_name"`
	ConfigDrive string            `json:"config_drive"`
	AccessIPv4  string            `json:"accessIPv4"`
	AccessIPv6  string            `json:"accessIPv6"`
	Metadata    map[string]string `json:"metadata"`
	Groups      []string          `json:"server_groups"` // in no listing
	Volumes     []struct{}        `json:"os-extended-volumes:volumes_attached"`
	Trusted     []string          `json:"trusted_image_certificates"`
	Addresses   json.RawMessage   `json:"addresses"` // by network, in the order of the guest's devices
	Image       json.RawMessage   `json:"image"`     // an empty string if it boots from a volume
	Flavor      struct {
		Name      string            `json:"original_name"`
		VCPUs     int               `json:"vcpus"`
		RAM       int               `json:"ram"`
		Disk      int               `json:"disk"`
		Ephemeral int               `json:"ephemeral"`
		Specs     map[string]string `json:"extra_specs"`
	} `json:"flavor"`
}

// eachResident visits the servers that pass a filter, a page at a time. With no filter the first
// page shows whether a cell is down.
func (c *Connection) eachResident(ctx context.Context, filter string, visit func(*resident)) error {
	query, err := url.ParseQuery(filter)
	if err != nil {
		return err
	}
	if c.isAdmin() {
		query.Set("all_tenants", "1")
	}
	for {
		page, err := fetch[struct {
			Servers []resident
			Links   []link `json:"servers_links"`
		}](ctx, c.computeAt(estateMicroversion), "servers/detail?%s", query.Encode())
		if gophercloud.ResponseCodeIs(err, http.StatusBadRequest) {
			return explainListing(err)
		}
		if err != nil {
			return explainRecent("listing servers", err)
		}
		for i := range page.Servers {
			r := &page.Servers[i]
			if err := r.legible(); err != nil {
				return err
			}
			if query.Set("marker", r.ID); !r.deleted() {
				visit(r)
			}
		}
		if !hasNext(page.Links) || len(page.Servers) == 0 {
			return nil
		}
	}
}

// resident looks at one server directly. One that does not exist is returned as deleted.
func (c *Connection) resident(ctx context.Context, id string) (*resident, error) {
	found, err := fetch[struct{ Server resident }](ctx, c.computeAt(estateMicroversion), "servers/%s", url.PathEscape(id))
	switch {
	case notFound(err):
		return &resident{server: server{ID: id, Status: "DELETED"}}, nil
	case err != nil:
		return nil, explainRecent("looking at server "+id, err)
	default:
		return &found.Server, found.Server.legible()
	}
}

func explainRecent(doing string, err error) error {
	if gophercloud.ResponseCodeIs(err, http.StatusNotAcceptable) {
		return misconfigured("%s: recycling and overbooking need a compute service from Train or later", doing)
	}
	return explain(doing, err)
}

var guestStates = map[string]providers.GuestState{
	"active": providers.Active, "paused": providers.Paused, "suspended": providers.Suspended, "stopped": providers.Stopped,
	"shelved": providers.Shelved, "shelved_offloaded": providers.Shelved, "error": providers.Broken,
}

// state takes no heed of an action under way.
func (r *resident) state() providers.GuestState {
	const running = 1
	if r.Status == "UNKNOWN" || r.VMState == "stopped" && r.Power == running { // out of Nova's hands
		return providers.Changing
	}
	return cmp.Or(guestStates[r.VMState], providers.Changing)
}

// busy includes the moment after an offload in which Nova has yet to forget the host, since an
// unshelve in that moment goes wrong.
func (r *resident) busy() bool {
	return r.TaskState != "" || r.VMState == "building" ||
		r.VMState == "shelved_offloaded" && r.Host != "" && time.Since(r.Updated) < time.Minute
}

func (r *resident) parked() bool { return r.VMState == "shelved" }

func (r *resident) imageID() string {
	var image struct{ ID string }
	_ = json.Unmarshal(r.Image, &image) // which fails where there is none
	return image.ID
}

func (r *resident) addresses() []string {
	var networks addresses
	_ = json.Unmarshal(r.Addresses, &networks) // they are only for show
	return networks.list()
}

// devicePosition orders the server's MAC addresses, and is -1 for any other.
func (r *resident) devicePosition(mac string) int {
	return bytes.Index(r.Addresses, []byte(`"`+mac+`"`))
}

func ownMACs() (macs []string, err error) {
	devices, err := net.Interfaces()
	for _, d := range devices {
		if len(d.HardwareAddr) > 0 {
			macs = append(macs, d.HardwareAddr.String())
		}
	}
	return macs, err
}

// ours returns the name of this installation's worker or loan.
func (o *outlook) ours(r *resident) string {
	switch {
	case r.Project != o.Project.ID: // anybody can make a tag
		return ""
	case r.has([]string{markerTag, tag(installationTag, o.installation)}):
		return r.name()
	case slices.Contains(r.Tags, LoanTag(o.installation)), slices.Contains(r.Tags, StandingTag(o.installation)):
		return r.Metadata[LoanKey]
	default:
		return ""
	}
}

// inScope leaves out the workers and loans of every installation, but for this one's standing loans.
func (o *outlook) inScope(r *resident) bool {
	switch {
	case o.ours(r) != "":
		return slices.Contains(r.Tags, StandingTag(o.installation))
	case r.name() != "" || r.tagValue(loanTag) != "" || r.tagValue(standingTag) != "":
		return false
	default:
		return slices.Contains(o.projects, r.Project) || slices.ContainsFunc(o.tags, func(t string) bool { return slices.Contains(r.Tags, t) })
	}
}

// unfit gives the reasons that the server's own record shows.
func (o *outlook) unfit(r *resident) recycle.Unfit {
	const mostTags = 50
	both := func(reason string) recycle.Unfit { return recycle.Unfit{Shelving: reason, Snapshot: reason} }
	switch specs := r.Flavor.Specs; {
	case slices.ContainsFunc(o.ownMACs, func(mac string) bool { return r.devicePosition(mac) >= 0 }):
		return both("Spillway itself runs on it")
	case r.Flavor.Ephemeral > 0:
		return both("its ephemeral disk would be lost")
	case holdsSecrets(specs["hw:tpm_version"], specs["hw:ephemeral_encryption"]):
		return both(secretsReason)
	case special(flavors.Flavor{ExtraSpecs: specs}):
		return both("it has a device of its host, such as a GPU or a disk, whose use and contents cannot be seen")
	case r.imageID() == "":
		return recycle.Unfit{Snapshot: "it boots from a volume, which a snapshot does not keep"}
	case len(r.Volumes) > 0:
		return recycle.Unfit{Snapshot: "it has volumes attached, which a snapshot does not keep"}
	case r.Flavor.Disk == 0:
		return recycle.Unfit{Snapshot: "its flavor has no disk to boot a snapshot on"}
	case len(r.Trusted) > 0:
		return recycle.Unfit{Snapshot: "it must boot from a signed image"}
	case len(r.Tags) >= mostTags:
		return recycle.Unfit{Snapshot: "it has no room for one more tag"}
	default:
		return recycle.Unfit{}
	}
}

const secretsReason = "the secrets of its TPM or encrypted disk would be lost"

func holdsSecrets(tpm, encryption string) bool {
	return tpm != "" || encryption != "" && !strings.EqualFold(encryption, "false")
}

func (o *outlook) guest(r *resident, method recycle.Method, since float64) providers.Guest {
	g := providers.Guest{
		ID: r.ID, Name: r.Name, Project: r.Project, User: r.User, Tags: r.Tags, Addresses: r.addresses(),
		Flavor: r.Flavor.Name, Size: amountsOf(r.Flavor.VCPUs, r.Flavor.RAM), Application: r.imageID(),
		Host: r.Host, State: r.state(), Since: since, Locked: r.Locked,
		InScope: o.inScope(r), Ours: o.ours(r), Unfit: o.unfit(r).For(method),
	}
	if r.busy() || r.parked() {
		g.State = providers.Changing
	}
	if g.State == providers.Shelved {
		g.Host = ""
	}
	return g
}
