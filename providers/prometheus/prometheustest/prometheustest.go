// Package prometheustest runs a real Prometheus, which must be in the PATH, for one test.
package prometheustest

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// Start returns the URL, on loopback, of a server with this configuration and this folder of data.
func Start(t *testing.T, config, data string) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	must(os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	must(err)
	defer log.Close()
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file", filepath.Join(dir, "config"), "--storage.tsdb.path", data,
		"--storage.tsdb.retention.time", "100y", "--web.listen-address", "127.0.0.1:0")
	server.Stderr = log
	must(server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it has been killed

	listening := regexp.MustCompile(`Listening on.* address=(127\.0\.0\.1:\d+)`)
	var text []byte
	for end := time.Now().Add(3 * time.Minute); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		text, _ = os.ReadFile(log.Name())
		if found := listening.FindSubmatch(text); found != nil && ready("http://"+string(found[1])) {
			return "http://" + string(found[1])
		}
	}
	t.Fatalf("Prometheus did not start:\n%s", text)
	return ""
}

func ready(url string) bool {
	answer, err := http.Get(url + "/-/ready")
	return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
}
