package bootstrap_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/worker/bootstrap"
	"github.com/spillway/spillway/providers/ec2"
)

func recipe(t *testing.T) *bootstrap.Recipe {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	programs, err := bootstrap.OpenPrograms(self)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(programs.Close)
	return &bootstrap.Recipe{Controller: "127.0.0.1:1", Pin: strings.Repeat("A", 43), SelfDestruct: bootstrap.ShortestFuse, Programs: programs}
}

// Only the settings are run here, never the script that follows them.
func TestASetupScriptStaysText(t *testing.T) {
	r := recipe(t)
	r.Setup = "it's \"$HOME\" `id` $(id) \\\n'; echo broken; '\nEOF\n%s é\n"
	userData, err := r.UserData("secret", false)
	if err != nil {
		t.Fatal(err)
	}
	settings, _, found := strings.Cut(string(userData), "\nPATH=")
	if !found {
		t.Fatal("the settings have no end")
	}
	if got, err := exec.Command("/bin/sh", "-c", settings+"\nprintf %s \"$setup\"").Output(); err != nil || string(got) != r.Setup {
		t.Errorf("the shell read %q, %v", got, err)
	}
}

func TestTheLongestSetupThatIsTakenFits(t *testing.T) {
	r := recipe(t)
	r.Controller = strings.Repeat("h", 253) + ":65535"
	for r.Check(ec2.MaxUserData) == nil {
		r.Setup += "'x"
	}
	r.Setup = r.Setup[2:]
	userData, err := r.UserData(strings.Repeat("s", 26), true)
	if err != nil || len(userData) > ec2.MaxUserData || len(r.Setup) < 4000 {
		t.Errorf("%d bytes of setup gave %d of user-data, %v", len(r.Setup), len(userData), err)
	}
}

func TestAMissingOrWrongProgramIsNamed(t *testing.T) {
	other := bootstrap.ARM64
	if runtime.GOARCH == string(other) {
		other = bootstrap.AMD64
	}
	name := "spillway-linux-" + string(other)
	if err := recipe(t).Programs.Require(other); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("a missing program gave %v", err)
	}
	self, _ := os.Executable()
	content, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, file := range []string{"spillway", name} {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := bootstrap.OpenPrograms(filepath.Join(dir, "spillway")); err == nil || !strings.Contains(err.Error(), name+" is not") {
		t.Errorf("a program for another processor gave %v", err)
	}
}
