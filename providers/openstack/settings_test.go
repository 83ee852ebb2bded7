package openstack_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

func expectJSON(t *testing.T, got []byte, want string) {
	t.Helper()
	var a, b object
	must(t, json.Unmarshal(got, &a))
	must(t, json.Unmarshal([]byte(want), &b))
	if diff := cmp.Diff(b, a); diff != "" {
		t.Error(diff)
	}
}

func TestTheCreateCallCarriesEverything(t *testing.T) {
	m, r := newMock(t), small("a")
	r.UserData = []byte("true") // which is also valid base64
	must(t, open(openstack.Settings{
		Image: "debian", Network: "net-1", KeyName: "me", SecurityGroups: []string{"ssh"}, Zone: "z", Disk: 40e9, ConfigDrive: true,
	}).Start(t.Context(), r))
	expectJSON(t, m.servers[0].request, `{
		"name": "a", "tags": ["spillway", "spillway-installation=ours", "spillway-pool=lab", "spillway-vm=a"],
		"flavorRef": "id-small", "imageRef": "", "networks": [{"uuid": "net-1"}], "user_data": "dHJ1ZQ==",
		"key_name": "me", "security_groups": [{"name": "ssh"}], "availability_zone": "z", "config_drive": true,
		"block_device_mapping_v2": [{"source_type": "image", "uuid": "image-1", "destination_type": "volume",
			"volume_size": 38, "boot_index": 0, "delete_on_termination": true}]}`)
}

func TestWhatCannotBeFoundIsNamed(t *testing.T) {
	for _, c := range []struct {
		settings openstack.Settings
		change   func(*mock)
		want     string
	}{
		{change: func(m *mock) { m.images = append(m.images, object{"id": "2", "name": "alma"}) }, want: "image to one of: alma, debian"},
		{change: func(m *mock) { m.images[0]["min_disk"] = 30 }, want: "20 GiB of disk, and image debian needs 30"},
		{change: func(m *mock) { m.images[0]["min_ram"] = 4096 }, want: "image debian needs 4096"},
		{change: func(m *mock) { m.flavors[0]["disk"] = 0 }, want: "set the pool's disk"},
		{change: func(m *mock) { m.flavors = m.flavors[1:] }, want: `no flavor "small", only: huge, large`},
		{change: func(m *mock) { m.networks = m.networks[1:] }, want: "no network that it can use"},
		{openstack.Settings{Network: "public"}, func(*mock) {}, `no network "public", only: private`},
		{openstack.Settings{Region: "Two"}, func(*mock) {}, `compute service in region "Two"`},
		{openstack.Settings{Image: "debian"}, func(m *mock) { m.images = append(m.images, object{"id": "2", "name": "debian"}) }, "ids: 2, image-1"},
	} {
		m := newMock(t)
		c.change(m)
		expectError(t, open(c.settings).Start(t.Context(), small("a")), providers.ErrConfig, c.want)
		m.expectServers()
	}
}

func TestAReplacedImageIsLookedUpAgain(t *testing.T) {
	m, p := begin(t)
	m.do(func() { m.images[0]["id"] = "image-2" })
	must(t, p.Start(t.Context(), small("b")))
	m.expectServers("s001", "s002")
}

func TestTypesFollowTheQuota(t *testing.T) {
	gpu := flavor("gpu", 8, 8, 20, object{"pci_passthrough:alias": "gpu-a100:2,nic:1"})
	for name, c := range map[string]struct {
		names  string
		disk   int64
		change func(*mock)
		want   string // name:max:GPUs
	}{
		"shared out":        {change: func(*mock) {}, want: "large:5:0 small:2:0"},
		"each named alone":  {names: "small large", change: func(*mock) {}, want: "small:10:0 large:5:0"},
		"less others' use":  {change: func(m *mock) { m.limits["totalCoresUsed"] = 14 }, want: "large:2:0"},
		"full, but named":   {names: "large", change: func(m *mock) { m.limits["totalCoresUsed"] = 22 }, want: "large:1:0"},
		"ports":             {change: func(m *mock) { m.ports["limit"], m.ports["used"] = 5, 2 }, want: "large:3:0"},
		"ports kept secret": {change: func(m *mock) { m.refuse("GET /network/v2.0/quotas", -1, http.StatusForbidden, "no") }, want: "large:5:0 small:2:0"},
		"volumes":           {disk: 40 << 30, change: func(*mock) {}, want: "large:2:0"},
		"no quota":          {change: func(m *mock) { m.limits["maxTotalInstances"], m.limits["maxTotalCores"] = -1, -1 }, want: "large:0:0"},
		"no GPU unasked":    {change: func(m *mock) { m.flavors = append(m.flavors, gpu) }, want: "large:5:0 small:2:0"},
		"a named GPU":       {names: "gpu", change: func(m *mock) { m.flavors = append(m.flavors, gpu) }, want: "gpu:2:2"},
	} {
		c.change(newMock(t))
		types, err := open(openstack.Settings{Disk: c.disk}).Types(t.Context(), strings.Fields(c.names))
		var got []string
		for _, typ := range types {
			got = append(got, fmt.Sprintf("%s:%d:%d", typ.Name, typ.Max, typ.GPUs))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestTypesThatCannotFit(t *testing.T) {
	newMock(t).limits["totalInstancesUsed"] = 10
	_, err := open(openstack.Settings{}).Types(t.Context(), nil)
	expectError(t, err, providers.ErrQuota, "10 of 10 servers")
	_, err = open(openstack.Settings{}).Types(t.Context(), []string{"huge"})
	expectError(t, err, providers.ErrConfig, "takes 64 cores, and the project's whole quota is 22")
}
