package ec2

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The script is run with a function in place of poweroff, and with its clock in a file.
func TestTheFuseFollowsTheTagAndOutlastsItsLoss(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Error(err)
		}
	}
	// Each look at the tag moves the clock on: past the first end, and then past the second.
	looks := make(chan [2]string, 5)
	for _, look := range [][2]string{{"50", "100"}, {"100", "200"}, {"150", "<html>"}, {"199", ""}, {"200", ""}} {
		looks <- look
	}
	close(looks)
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			_, _ = io.WriteString(w, "token")
			return
		}
		look, more := <-looks
		if !more || r.Header.Get("X-aws-ec2-metadata-token") != "token" || r.URL.Path != "/latest/meta-data/tags/instance/"+UntilTag {
			t.Errorf("a look too many, or a wrong one: %v", r)
			look[0] = "999"
		}
		if write("now", look[0]); look[1] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, look[1])
	}))
	defer metadata.Close()
	write("until", "100")
	script := exec.CommandContext(t.Context(), "sh", "-c",
		"date() { cat now; }; power_off() { cat now >off; }; end=100\n"+strings.ReplaceAll(fuse, "poweroff", "power_off")+"wait; cat off until")
	script.Dir, script.Env = dir, []string{"SPILLWAY_METADATA_ADDRESS=" + metadata.Listener.Addr().String(), "SPILLWAY_UNTIL_FILE=until", "SPILLWAY_PULSE=0"}
	if out, err := script.CombinedOutput(); err != nil || string(out) != "200200\n" {
		t.Errorf("the time of power-off and the end that is kept are %q, %v; want 200 for both", out, err)
	}
}
