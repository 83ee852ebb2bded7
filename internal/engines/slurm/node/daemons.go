package node

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pbnjay/memory"
)

const (
	confDir   = "/etc/slurm"
	socketDir = "/run/munge"
	// secretDir is in memory, and only root can enter it.
	secretDir = "/run/spillway-munge"
)

// startDaemons returns a channel that tells when slurmd has ended.
func startDaemons(kit *Kit) (<-chan error, error) {
	for _, program := range []string{"munged", "slurmd"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("the image has no %s: install slurmd and munge in it, or in the pool's setup", program)
		}
	}
	// Their packages start them, with a key and settings of their own. There may be no systemd.
	_ = exec.Command("systemctl", "stop", "slurmd", "munge").Run()
	if err := errors.Join(writeConf(kit), startMunge(kit.MungeKey)); err != nil {
		return nil, err
	}
	slurmd := exec.Command("slurmd", "-D", "-Z", "-N", kit.Name, "-f", filepath.Join(confDir, "slurm.conf"), "--conf", describe(kit, int64(memory.TotalMemory())))
	slurmd.Stdout, slurmd.Stderr = os.Stderr, os.Stderr
	if err := slurmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		_ = slurmd.Wait() // any end is a failure
		ended <- fmt.Errorf("slurmd has ended, with %s", slurmd.ProcessState)
	}()
	return ended, nil
}

func writeConf(kit *Kit) error {
	err := os.MkdirAll(confDir, 0o755)
	for name, text := range kit.Files {
		err = errors.Join(err, os.WriteFile(filepath.Join(confDir, filepath.Base(name)), text, 0o644))
	}
	return err
}

// startMunge leaves the key nowhere but in munged, which has read it by the time that it detaches.
func startMunge(key []byte) error {
	keyFile := filepath.Join(secretDir, "key")
	defer os.Remove(keyFile)
	err := errors.Join(os.MkdirAll(socketDir, 0o755), os.Chown(socketDir, 0, 0), os.Mkdir(secretDir, 0o700))
	if err == nil {
		err = os.WriteFile(keyFile, key, 0o400)
	}
	if err != nil {
		return fmt.Errorf("preparing for munged: %w", err)
	}
	munged := exec.Command("munged", "--key-file="+keyFile, "--seed-file="+secretDir+"/seed", "--log-file="+secretDir+"/log", "--pid-file="+secretDir+"/pid")
	if out, err := munged.CombinedOutput(); err != nil {
		return fmt.Errorf("munged did not start: %w: %s", err, strings.Join(strings.Fields(string(out)), " "))
	}
	return nil
}

// describe has the node join drained, so that no job takes it before it is reserved. It claims no
// more memory than it has, which is a little less than its type is sold with.
func describe(kit *Kit, memory int64) string {
	text := fmt.Sprintf("CPUs=%d RealMemory=%d Feature=%s State=DRAIN", kit.Size.CPUs, min(kit.Size.Memory, memory)>>20, strings.Join(kit.Features, ","))
	if kit.Size.GPUs > 0 {
		text += fmt.Sprintf(" Gres=gpu:%d", kit.Size.GPUs)
	}
	return text
}
