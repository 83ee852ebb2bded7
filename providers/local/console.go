package local

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// A console is the path of a VM's file. Its first line is a record, and the rest is what the
// worker had to say.
type console string

type record struct {
	PID  int
	Type string
	GPUs string // as a value of gpu.Variable
}

// create returns the file locked. The lock lasts until every copy of the descriptor is closed.
func (c console) create() (*os.File, error) {
	file, err := os.OpenFile(string(c), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// read tells whether the VM exists and, if it does, returns its record.
func (c console) read() (vm record, alive bool, err error) {
	file, err := os.Open(string(c))
	if err != nil {
		return vm, false, unlessAbsent(err)
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return vm, false, err
	}
	_ = json.NewDecoder(file).Decode(&vm) // a VM that is just starting has no record yet
	return vm, true, nil
}

func (c console) words() (string, error) {
	text, err := os.ReadFile(string(c))
	_, words, _ := bytes.Cut(text, []byte("\n"))
	return string(words), unlessAbsent(err)
}

func (c console) remove() error { return unlessAbsent(os.Remove(string(c))) }

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
