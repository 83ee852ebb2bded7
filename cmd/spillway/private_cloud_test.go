package main

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"

	"github.com/spillway/spillway/internal/service/api/apitest"
)

// TestPrivateCloudScripts runs each file in testdata/private against the real API, before a made-up
// cloud of its own. A script starts as the admin, and has a key pair in id and id.pub.
func TestPrivateCloudScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/private",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			service := apitest.Serve(t, apitest.Campus(5))
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("TZ", "UTC")
			env.Setenv("SPILLWAY_SERVER", service.URL)
			env.Setenv("SPILLWAY_TOKEN", service.Token("admin"))
			env.Setenv("ASTRO", service.Token("astro"))
			env.Setenv("BIO", service.Token("bio"))
			return writeKeyPair(filepath.Join(env.WorkDir, "id"))
		},
	})
}

func writeKeyPair(path string) error {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public, errPublic := ssh.NewPublicKey(private.Public())
	block, errPrivate := ssh.MarshalPrivateKey(private, "")
	if err := errors.Join(errPublic, errPrivate); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, pem.EncodeToMemory(block), 0o600), os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(public), 0o600))
}
