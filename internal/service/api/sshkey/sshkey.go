// Package sshkey reads the key that a person gives for a VM. Its errors never quote a key, which may be a private one.
package sshkey

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/spillway/spillway/jobs/source"
)

const (
	nameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-@. " // those that Nova allows
	longestName = 255
)

// Clean takes a public key or the name of a key pair. A key comes back with no options and no comment.
func Clean(text string) (string, error) {
	text = strings.TrimSpace(text)
	if text != "" && len(text) <= longestName && strings.Trim(text, nameLetters) == "" && !isKey(text) {
		return text, nil
	}
	return parse(text)
}

// Load is Clean, but also takes the path of a public key's file.
func Load(given string) (string, error) {
	info, err := os.Stat(given)
	exists := err == nil && !info.IsDir()
	if !exists && (isKey(given) || !strings.Contains(given, "/") && !strings.HasSuffix(given, ".pub")) {
		return Clean(given)
	}
	file, err := source.Read(given)
	if err != nil {
		return "", err
	}
	key, err := parse(file.UnixText())
	if err != nil {
		return "", file.Errorf("%w", err)
	}
	return key, nil
}

// isKey knows a key, whole or not, by how its base64 must start.
func isKey(text string) bool {
	return strings.Contains(text, " AAAA") || strings.Contains(text, "\n") || isPrivate(text)
}

func isPrivate(text string) bool {
	return strings.Contains(text, "PRIVATE KEY-") || strings.Contains(text, "PuTTY-User-Key-File")
}

func parse(text string) (string, error) {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(text))
	_, _, _, _, errSecond := ssh.ParseAuthorizedKey(rest)
	switch {
	case isPrivate(text):
		return "", errors.New("this is a private key, which must stay with you: give the public one, whose file ends in .pub")
	case strings.Contains(text, "BEGIN SSH2 PUBLIC KEY"):
		return "", errors.New("this public key is not in OpenSSH's format: `ssh-keygen -i -f FILE` converts it")
	case err != nil:
		return "", errors.New(`expected an SSH public key, which is one line such as "ssh-ed25519 AAAA...", or a key pair's name`)
	case errSecond == nil:
		return "", errors.New("there is more than one key here, and a VM takes one")
	case len(options) > 0:
		return "", errors.New("the key has options in front of it, which the cloud would not apply")
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), nil
}
