// Package examples holds the jobs that `spillway example` writes out.
package examples

import (
	"bytes"
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spillway/spillway/examples/variable-stars/search"
)

// The patterns leave out what a run in the checkout makes.
//
//go:embed */.gitignore dagman/*.md dagman/*.dag dagman/*.sub dagman/*.sh
//go:embed montage/*.md montage/*.yaml montage/*.hdr montage/*.sh
//go:embed variable-stars/*.md variable-stars/*.yaml
var files embed.FS

// starsProgram is the name under which Spillway is the program of the variable-stars example.
const starsProgram = "stars"

// A Job is an example that runs from a folder of its own.
type Job struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	File    string `json:"file"` // the one to run
	program string
}

// All lists the examples, the main one first.
func All() []Job {
	return []Job{
		{"variable-stars", "A workflow of 115 tasks that rents pretend VMs to meet its deadline", "job.yaml", starsProgram},
		{"dagman", "An HTCondor DAG that searches for primes", "primes.dag", ""},
		{"montage", "A mosaic of the sky; it needs Montage to be installed", "job.yaml", ""},
	}
}

// RunIfCalled runs an example's program and exits, if this one was started under its name.
func RunIfCalled() {
	if filepath.Base(os.Args[0]) == starsProgram {
		search.Main()
		os.Exit(0)
	}
}

// Write makes the folder dir, and any above it, and puts the example in it. The error is fs.ErrExist if dir is taken.
func (j Job) Write(dir string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	if err := j.fill(dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func (j Job) fill(dir string) error {
	entries, err := files.ReadDir(j.Name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := files.ReadFile(j.Name + "/" + entry.Name())
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o666)
		if bytes.HasPrefix(text, []byte("#!")) { // embedding keeps no modes
			mode = 0o777
		}
		if err := os.WriteFile(filepath.Join(dir, entry.Name()), text, mode); err != nil {
			return err
		}
	}
	if j.program == "" {
		return nil
	}
	return copySelf(filepath.Join(dir, "bin", j.program))
}

// copySelf makes a copy rather than a link, so that the program can travel to a VM as any input does.
func copySelf(to string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	source, err := os.Open(self)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.Mkdir(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
