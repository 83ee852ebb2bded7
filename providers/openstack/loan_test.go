package openstack_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/openstack"
)

var (
	thesis     = providers.Loan{Name: "thesis", Flavor: "small"}
	thesisTags = []string{"spillway-loan-ours", "spillway-loan=thesis"}
)

func patientLender() *openstack.Lender {
	p := open(openstack.Settings{})
	p.SetSettleTime(time.Hour)
	return p.Lender()
}

func TestALoanWhoseCreateGotNoAnswerIsNeitherRepeatedNorGone(t *testing.T) {
	m, l := newMock(t), patientLender()
	m.intercept(createCall, 1, func(w http.ResponseWriter, _ *http.Request) {
		m.add(thesisTags...).hidden = true
		refuse(w, http.StatusGatewayTimeout, "")
	})
	_, _, err := l.Run(t.Context(), thesis)
	expectError(t, err, nil, "504")
	_, _, err = l.Run(t.Context(), thesis)
	must(t, err)
	for _, l := range []*openstack.Lender{l, patientLender()} {
		if gone, err := l.Destroy(t.Context(), thesis.Name); gone || err != nil {
			t.Errorf("Destroy returned %v, %v while the server may yet turn up", gone, err)
		}
	}
	m.do(func() { m.servers[0].hidden = false })
	if vm, running, err := l.Run(t.Context(), thesis); vm.ID != "s001" || !running {
		t.Errorf("Run returned %v, %v, %v", vm, running, err)
	}
	m.expectServers("s001")
}

func TestOnlyALoansTwinIsSwept(t *testing.T) {
	m, l := newMock(t), patientLender()
	m.do(func() {
		m.add(thesisTags...)
		m.add(thesisTags...)
		m.add("spillway-loan-theirs", "spillway-loan=thesis")
		m.add("spillway-loan-ours", "spillway-loan=Thesis")
	})
	_, _, err := l.Run(t.Context(), thesis)
	must(t, err)
	m.do(func() {
		for _, s := range m.servers {
			if deleting := s.Task == "deleting"; deleting != (s.ID == "s002") {
				t.Errorf("%s has the task %q", s.ID, s.Task)
			}
		}
	})
}

func TestALoanThatCannotBeTouched(t *testing.T) {
	m, l := newMock(t), patientLender()
	m.do(func() { m.add(thesisTags...).Locked = true })
	_, err := l.Keep(t.Context(), thesis.Name)
	expectError(t, err, nil, "locked")
	_, err = l.Destroy(t.Context(), thesis.Name)
	expectError(t, err, nil, "locked")

	m.do(func() { m.servers[0].down = true })
	resumed := thesis
	resumed.Resumes = true
	_, _, err = l.Run(t.Context(), resumed)
	expectError(t, err, nil, "cell")

	m.do(func() {
		m.servers[0].down, m.servers[0].Status, m.servers[0].Fault = false, "ERROR", object{"message": "disk failure"}
	})
	if _, _, err = l.Run(t.Context(), resumed); !errors.Is(err, providers.ErrBroken) {
		t.Errorf("Run returned %v, want ErrBroken", err)
	}
}

func TestLoansThatAreRefused(t *testing.T) {
	m, l := newMock(t), patientLender()
	m.do(func() {
		m.flavors[1]["OS-FLV-EXT-DATA:ephemeral"] = 10
		m.flavors[0]["extra_specs"] = object{"hw:tpm_version": "2.0"}
	})
	for says, loan := range map[string]providers.Loan{
		"ephemeral": {Flavor: "large", Image: "debian"}, "TPM": {Flavor: "small", Image: "debian"}, "line 1": {Key: "ssh-rsa AAAA"},
	} {
		_, err := l.Offer(t.Context(), loan)
		expectError(t, err, providers.ErrConfig, says)
	}
}

func TestAnotherProjectsImageIsNeitherLentNorNamed(t *testing.T) {
	m, l := newMock(t), patientLender()
	add := func(name, visibility, owner string) {
		m.images = append(m.images, object{"id": owner + "-" + name, "name": name, "status": "active", "visibility": visibility, "owner": owner})
	}
	m.do(func() {
		add("secret", "private", "q")
		add("unshared", "shared", "q")
		add("debian", "shared", "q")
		add("given", "shared", "q")
		add("own", "private", "p")
		m.mux.HandleFunc("GET /image/v2/images/q-given/members/p", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{}) })
	})
	for _, image := range []string{"debian", "given", "own"} {
		_, err := l.Offer(t.Context(), providers.Loan{Flavor: "small", Image: image})
		must(t, err)
	}
	for _, image := range []string{"secret", "unshared", "q-debian", "absent"} {
		_, err := l.Offer(t.Context(), providers.Loan{Flavor: "small", Image: image})
		if !errors.Is(err, providers.ErrConfig) || !strings.HasSuffix(err.Error(), "only: debian, own") {
			t.Errorf("%s gave %v", image, err)
		}
	}
}
