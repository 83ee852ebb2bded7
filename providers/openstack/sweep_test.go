package openstack_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"testing"

	"github.com/spillway/spillway/providers/openstack"
)

func TestOnlyAPortThatNovaMadeIsLeftToTheSweep(t *testing.T) {
	const day, marked = "2027-01-02T", "Spillway deletes this port after its server (installation "
	for name, c := range map[string]struct {
		port     object
		launched string
		swept    bool
	}{
		"made by the boot":            {nil, "10:00:30", true},
		"named":                       {object{"name": "mine"}, "10:00:30", false},
		"described":                   {object{"description": "mine"}, "10:00:30", false},
		"older than its server":       {object{"created_at": day + "09:59:59Z"}, "10:00:30", false},
		"attached after the boot":     {object{"created_at": day + "10:01:00Z"}, "10:00:30", false},
		"attached before an unshelve": {object{"created_at": day + "11:00:00Z"}, "12:00:00", false},
		"marked by another":           {object{"description": marked + "theirs)"}, "10:00:30", true},
	} {
		m, port := newMock(t), object{"id": "port", "device_id": "s", "created_at": day + "10:00:02Z"}
		maps.Copy(port, c.port)
		m.mux.HandleFunc("GET /network/v2.0/ports", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{"ports": []object{port}}) })
		m.mux.HandleFunc("PUT /network/v2.0/ports/port", func(w http.ResponseWriter, r *http.Request) {
			_ = json.NewDecoder(r.Body).Decode(&struct{ Port *object }{&port})
			reply(w, http.StatusOK, object{"port": port})
		})
		m.intercept("GET /compute/v2.1/servers/s", 1, func(w http.ResponseWriter, _ *http.Request) {
			reply(w, http.StatusOK, object{"server": resident("s", object{"created": day + "10:00:00Z", "OS-SRV-USG:launched_at": day + c.launched + ".000000"})})
		})
		estate := open(openstack.Settings{}).Estate(openstack.Scope{})
		must(t, estate.AssignPort(t.Context(), "port", ""))
		loose, err := estate.LoosePorts(t.Context())
		if must(t, err); (len(loose) == 1) != c.swept {
			t.Errorf("%s: the loose ports are %v", name, loose)
		}
	}
}

func TestAHiddenSnapshotIsStillThere(t *testing.T) {
	m := newMock(t)
	m.intercept("GET /image/v2/images", 2, func(w http.ResponseWriter, r *http.Request) {
		hidden, _ := strconv.ParseBool(r.URL.Query().Get("os_hidden"))
		id := strconv.FormatBool(hidden)
		reply(w, http.StatusOK, object{"images": []object{
			{"id": id, "owner": "p", "os_hidden": hidden, "spillway_installation": "ours", "spillway_server": id, "instance_uuid": id},
		}})
	})
	found, err := open(openstack.Settings{}).Estate(openstack.Scope{}).Images(t.Context(), "")
	if must(t, err); len(found) != 2 {
		t.Errorf("the snapshots are %+v", found)
	}
}
