package worker

import (
	"errors"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// Become gives up root for good. The worker's tasks then run as the same user, but cannot look into
// its memory or its open files, where its credential and its line to the self-destruct are.
func Become(name string) error {
	u, err := user.Lookup(name)
	if err != nil {
		return err
	}
	groups, err := u.GroupIds()
	if err != nil {
		return err
	}
	var ids []int
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	return errors.Join(
		syscall.Setgroups(ids[2:]), syscall.Setgid(ids[1]), syscall.Setuid(ids[0]), forbidTracing(),
		os.Setenv("USER", name), os.Setenv("LOGNAME", name), os.Setenv("HOME", u.HomeDir))
}
