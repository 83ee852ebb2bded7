//go:build clouds && linux

package endtoend

import (
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/ec2"
	"github.com/spillway/spillway/providers/ec2/ec2test"
)

func (s *site) openEC2(t *testing.T) {
	t.Helper()
	t.Setenv("AWS_ENDPOINT_URL", moto)
	s.aws = ec2test.New(t)
	for _, pair := range os.Environ() {
		if strings.HasPrefix(pair, "AWS_") {
			s.env = append(s.env, pair)
		}
	}
	stranger, err := ec2.Open(t.Context(), ec2.Owner{Installation: "stranger", Pool: "aws"}, ec2.Settings{})
	must(t, err)
	must(t, stranger.Start(t.Context(), providers.Request{Name: "spillway-stranger-1-1", Type: providers.Type{Name: "c6i.large", Price: 1}}))
	s.stranger = s.aws.VMs()[0].ID
	s.setEC2(ec2test.Conditions{})

	var hosts sync.WaitGroup
	t.Cleanup(hosts.Wait)
	hosts.Go(func() {
		for booted := map[string]bool{s.stranger: true}; t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			for _, instance := range s.aws.VMs() {
				if id := instance.ID; !booted[id] && instance.Tags[ec2.UntilTag] == "" {
					booted[id] = true
					exists, powerOff := func() bool { return s.hasInstance(id) }, func() { s.aws.End(id, ec2test.PoweredOff) }
					hosts.Go(func() { s.host(t.Context(), t, id, instance.UserData, exists, powerOff) })
				}
			}
		}
	})
}

// setEC2 adds the site's own hook to the conditions.
func (s *site) setEC2(conditions ec2test.Conditions) {
	fault := conditions.Hook
	conditions.Hook = func(c ec2test.Call) *ec2test.Fault {
		s.intercept(call{"ec2", c.Action, c.Action == "RunInstances" || c.Action == "TerminateInstances", c.Done})
		if fault != nil {
			return fault(c)
		}
		return nil
	}
	s.aws.Set(conditions)
}

func (s *site) hasInstance(id string) bool {
	for _, instance := range s.aws.VMs() {
		if instance.ID == id {
			return true
		}
	}
	return false
}

// awaitInstance returns the first of the site's own instances, once it has a guest.
func (s *site) awaitInstance(t *testing.T) (id string, g *vm) {
	t.Helper()
	await(t, "an instance to boot", func() bool {
		if all := s.aws.VMs(); len(all) > 1 {
			id, g = all[1].ID, s.guest(all[1].ID)
		}
		return g != nil
	})
	return id, g
}
