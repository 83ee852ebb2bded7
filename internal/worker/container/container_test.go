package container

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheRuntimeSuitsTheImage(t *testing.T) {
	for _, c := range []struct{ installed, image, want string }{
		{"docker podman apptainer", "debian:12", "apptainer --silent exec * docker://debian:12 /usr/bin/env"},
		{"singularity", "tools.sif", "singularity * /tools.sif /usr/bin/env"},
		{"apptainer", "oras://host/tools.sif", "apptainer * oras://host/tools.sif "},
		{"docker podman", "docker://debian:12", "podman run * --device nvidia.com/gpu=3 debian:12 -c -- work"},
		{"docker", "debian:12", `docker run * --gpus "device=2,3" debian:12 -c -- work`},
		{"docker", "tools.sif", "needs Apptainer"},
		{"docker", "--privileged", "not a name"},
		{"", "debian", "none of Apptainer, Podman and Docker"},
	} {
		dir := t.TempDir()
		t.Setenv("PATH", dir)
		for _, name := range strings.Fields(c.installed + " tools.sif") {
			if err := os.WriteFile(filepath.Join(dir, name), nil, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		var got string
		if launch, err := Prepare(&Task{Image: c.image, Command: "work", Dir: dir, GPUs: "2,3"}); err != nil {
			got = err.Error()
		} else {
			got = strings.Join(launch.Args, " ")
		}
		for part := range strings.SplitSeq(c.want, " * ") {
			if !strings.Contains(got, part) {
				t.Errorf("%s with %q gave %q, want %q", c.image, c.installed, got, c.want)
			}
		}
	}
}
