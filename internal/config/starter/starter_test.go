package starter_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/config/starter"
)

func TestACloudsNamesStayTextInTheFile(t *testing.T) {
	const awkward = "Débian 12: \"new\" # [1]\n    zone: x\u2028"
	draft := starter.Draft{
		OpenStack: &starter.OpenStack{
			Cloud:   "007",
			Image:   starter.Choice{Key: "image", Names: []string{awkward}},
			Network: starter.Choice{Key: "network", Names: []string{awkward, "private"}},
		},
		EC2: &starter.EC2{Region: "eu-west-1", Profile: "null"},
	}
	var text strings.Builder
	if err := draft.Write(&text); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), config.FileName)
	chosen := strings.Replace(text.String(), `# network: "private"`, `network: "private"`, 1)
	if err := os.WriteFile(path, []byte(chosen), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	lab, aws := cfg.Backends[0].OpenStack, cfg.Backends[1]
	if lab.Cloud != "007" || lab.Image != strings.TrimSpace(awkward) || lab.Network != "private" || lab.Zone != "" || aws.EC2.Profile != "null" {
		t.Errorf("got %+v and %+v", lab, aws.EC2)
	}
	if aws.Stated.Spot || cfg.DefaultBudget != nil {
		t.Error("the file allows spot VMs or spending, which the user has not asked for")
	}
}
