// Package container turns a task into a command for whichever of Apptainer, Podman and Docker a machine has.
package container

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs"
)

const removeTimeout = 30 * time.Second

// A Task is a shell command to run in an image.
type Task struct {
	Image   string
	Command string
	Dir     string     // the working directory, at the same path inside
	Mounts  []string   // other paths to show at the same place
	Env     []jobs.Var // all that it gets, besides the image's own
	GPUs    string     // the devices' numbers, with commas, or ""
}

// A Launch is how to run a Task.
type Launch struct {
	Args []string
	// remove is needed where the container is a daemon's child, and so outlives a killed client.
	remove []string
}

// Prepare picks a runtime. Its error completes the sentence "The task ...".
func Prepare(t *Task) (*Launch, error) {
	if strings.HasPrefix(t.Image, "-") {
		return nil, fmt.Errorf("has the image %q, which is not a name", t.Image)
	}
	file := t.imageFile()
	if file == "" && (strings.HasSuffix(t.Image, ".sif") || strings.IndexAny(t.Image, "./") == 0) && !strings.Contains(t.Image, "://") {
		return nil, fmt.Errorf("has the image %s, but there is no such file", t.Image)
	}
	for _, name := range []string{"apptainer", "singularity"} {
		if program, err := exec.LookPath(name); err == nil {
			return t.apptainer(program, file), nil
		}
	}
	reference := strings.TrimPrefix(t.Image, "docker://")
	if file != "" || strings.Contains(reference, "://") {
		return nil, fmt.Errorf("needs Apptainer for the image %s, and its worker does not have it", t.Image)
	}
	for _, name := range []string{"podman", "docker"} {
		if program, err := exec.LookPath(name); err == nil {
			return t.docker(program, reference), nil
		}
	}
	return nil, errors.New("has an image, but its worker has none of Apptainer, Podman and Docker")
}

// imageFile returns the path of an image that is a file or an unpacked folder, or "". A bare name
// such as python is never a folder that happens to be there.
func (t *Task) imageFile() string {
	path := t.Image
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Dir, path)
	}
	if _, err := os.Stat(path); err != nil || !strings.ContainsAny(t.Image, "./") {
		return ""
	}
	return path
}

// mounts quotes as in CSV, which is how all three read the option.
func (t *Task) mounts() (args []string) {
	for _, path := range append([]string{t.Dir}, t.Mounts...) {
		args = append(args, "--mount", fmt.Sprintf(`type=bind,"source=%s","destination=%[1]s"`, strings.ReplaceAll(path, `"`, `""`)))
	}
	return args
}

func (t *Task) apptainer(program, image string) *Launch {
	switch {
	case image != "":
	case strings.Contains(t.Image, "://"):
		image = t.Image
	default:
		image = "docker://" + t.Image
	}
	l := &Launch{Args: append([]string{program, "--silent", "exec", "--cleanenv", "--no-eval", "--no-home", "--no-privs", "--pwd", t.Dir}, t.mounts()...)}
	if t.GPUs != "" {
		l.Args = append(l.Args, "--nv")
	}
	// Variables are set by env inside, since Apptainer's own ways split values or refuse some names.
	l.Args = append(l.Args, image, "/usr/bin/env")
	for _, v := range t.Env {
		l.Args = append(l.Args, v.Name+"="+v.Value)
	}
	l.Args = append(l.Args, "/bin/sh", "-c", "--", t.Command)
	return l
}

func (t *Task) docker(program, image string) *Launch {
	name, podman := "spillway-"+strings.ToLower(rand.Text()), filepath.Base(program) == "podman"
	args := append([]string{program, "run", "--rm", "--quiet", "--init", "--name", name, "--workdir", t.Dir, "--entrypoint", "/bin/sh"}, t.mounts()...)
	if podman { // whose root is the user who runs it
		args = append(args, "--user", "0:0", "--security-opt", "label=disable")
	} else {
		args = append(args, "--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()))
	}
	for _, v := range t.Env {
		if t.GPUs == "" || v.Name != "CUDA_VISIBLE_DEVICES" { // inside, the devices are numbered afresh
			args = append(args, "--env", v.Name+"="+v.Value)
		}
	}
	return &Launch{
		Args:   slices.Concat(args, gpuOptions(t.GPUs, podman), []string{image, "-c", "--", t.Command}),
		remove: []string{program, "rm", "--force", name},
	}
}

func gpuOptions(devices string, podman bool) (args []string) {
	if devices == "" {
		return nil
	} else if !podman {
		return []string{"--gpus", `"device=` + devices + `"`}
	}
	for device := range strings.SplitSeq(devices, ",") {
		args = append(args, "--device", "nvidia.com/gpu="+device)
	}
	return args
}

// Stop makes sure that the container of a runtime that was killed has gone too.
func (l *Launch) Stop() {
	if l.remove != nil {
		ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
		defer cancel()
		_ = exec.CommandContext(ctx, l.remove[0], l.remove[1:]...).Run() // usually it has
	}
}
