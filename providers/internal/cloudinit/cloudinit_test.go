package cloudinit_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/providers/internal/cloudinit"
)

const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

func TestKeysAsPeopleGiveThem(t *testing.T) {
	for given, count := range map[string]int{
		key: 1, "\uFEFF" + key + " me@laptop\r\n": 1, key + ` "], runcmd: [reboot] $(id)`: 1, "# mine\r\n" + key + "\r\n\r\n" + key: 2,
	} {
		if public, pair, err := cloudinit.ReadKey(given); err != nil || pair != "" || !slices.Equal(public, slices.Repeat([]string{key}, count)) {
			t.Errorf("%q gave %q, %q, %v", given, public, pair, err)
		}
	}
	for _, name := range []string{"", "laptop", "my laptop", "ssh-key"} {
		if public, pair, err := cloudinit.ReadKey(name); err != nil || pair != name || public != nil {
			t.Errorf("%q gave %q, %q, %v", name, public, pair, err)
		}
	}
	for given, says := range map[string]string{
		key[:40]: "line 1", key + "\nruncmd: [AAAA]": "line 2", `from="10.0.0.1" ` + key: "nothing before it",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA": "private", strings.Repeat(key+"\n", 200): "bytes",
	} {
		if _, _, err := cloudinit.ReadKey(given); !errors.Is(err, providers.ErrConfig) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "AAAAC3") {
			t.Errorf("%q gave %v, want %q and no key", given, err, says)
		}
	}
}

func TestUserDataIsYAML(t *testing.T) {
	script := "#!/bin/sh\n\ta <b >'c' && \"d\" \\\n"
	var read struct {
		Keys  []string                   `yaml:"ssh_authorized_keys"`
		Files []struct{ Content string } `yaml:"write_files"`
	}
	err := yaml.Unmarshal(cloudinit.Config{Keys: []string{key}, Files: []cloudinit.File{{Content: script}}}.UserData(), &read)
	if err != nil || !slices.Equal(read.Keys, []string{key}) || read.Files[0].Content != script {
		t.Errorf("read %q, %v", read, err)
	}
}

func TestTitles(t *testing.T) {
	for given, want := range map[string]string{
		"\tThèse\r\n\x1b 2 🚀\n": "Thèse 2", "\t": "name", strings.Repeat("é", 300): strings.Repeat("é", 200),
	} {
		if got := cloudinit.Title(providers.Loan{Name: "name", Title: given}); got != want {
			t.Errorf("%q became %q, want %q", given, got, want)
		}
	}
}
