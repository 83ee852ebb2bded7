package pools

import (
	"net"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/worker/bootstrap"
)

func TestTheAddressThatIsGivenToVMs(t *testing.T) {
	for _, test := range []struct {
		provider  config.Provider
		own, want string
	}{
		{config.OpenStack, "127.0.0.1 10.0.0.5 172.17.0.1", "10.0.0.5"},
		{config.OpenStack, "127.0.0.1", ""},
		{config.EC2, "127.0.0.1 10.0.0.5", ""},
		{config.EC2, "10.0.0.5 192.0.2.7", "192.0.2.7"},
	} {
		var own []net.IP
		for address := range strings.FieldsSeq(test.own) {
			own = append(own, net.ParseIP(address))
		}
		if got, err := choose(own, test.provider); got != test.want || (err == nil) != (got != "") {
			t.Errorf("for %s, %s gave %q, %v", test.provider, test.own, got, err)
		}
	}
}

func TestArchitecturesOfEC2Types(t *testing.T) {
	for want, names := range map[bootstrap.Arch]string{
		bootstrap.ARM64: "a1.large t4g.nano c7gn.large g5g.xlarge im4gn.large hpc7g.4xlarge",
		bootstrap.AMD64: "c6i.large g4dn.xlarge g5.xlarge m7i-flex.large u-6tb1.metal",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := architecture(config.EC2, name); got != want {
				t.Errorf("%s is taken for %s", name, got)
			}
		}
	}
}
