package sshkey_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/service/api/sshkey"
)

const (
	key     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop"
	private = "-----BEGIN OPENSSH PRIVATE KEY-----\nhush/hush\n-----END OPENSSH PRIVATE KEY-----\n"
)

func TestLoad(t *testing.T) {
	saved := func(text string) string {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for given, want := range map[string]string{
		"my laptop": "my laptop", key + " me@$(laptop)/x": key,
		saved(key + " me@laptop\n"): key, saved("\ufeff# mine\r\n\r\n  " + key + "\r\n\r\n"): key,
	} {
		if got, err := sshkey.Load(given); got != want || err != nil {
			t.Errorf("%s: got %q, %v", given, got, err)
		}
	}
	for given, says := range map[string]string{
		private: "private key", saved(private): "private key", saved(key + "\n" + private): "private key",
		saved("PuTTY-User-Key-File-3: ssh-rsa\nhush"): "private key", saved("---- BEGIN SSH2 PUBLIC KEY ----\n"): "ssh-keygen -i",
		saved(key + "\n" + key): "more than one", saved(`from="192.0.2.1" ` + key): "options",
		saved("hush"): "expected an SSH public key", key[:40]: "expected an SSH public key", "": "expected", "a;hush": "expected",
		"missing.pub": "no such file", "~/.ssh/missing": "no such file",
	} {
		if _, err := sshkey.Load(given); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", given, err, says)
		}
	}
}
