// Package cloudinit turns what a person says of a VM into what a cloud is handed, as text only.
package cloudinit

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/spillway/spillway/providers"
)

// A Config is user-data for cloud-init.
type Config struct {
	Keys  []string `json:"ssh_authorized_keys,omitempty"`
	Files []File   `json:"write_files,omitempty"`
}

// A File is written when a VM first boots.
type File struct {
	Path        string `json:"path"`
	Permissions string `json:"permissions"`
	Content     string `json:"content"`
}

// UserData is JSON, which YAML takes in.
func (c Config) UserData() []byte {
	text, _ := json.Marshal(c) // strings always encode
	return append([]byte("#cloud-config\n"), text...)
}

const longestKeys = 8 << 10

var keyMaterial = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\sAAAA|^(ssh|ecdsa|sk)-\S+\s|\n|^----|^PuTTY`) })

// ReadKey takes a Loan's Key as either public keys, one to a line, or the name of a key pair. Keys
// are written out afresh, without comments. No error repeats a key, which may be a private one.
func ReadKey(key string) (public []string, pair string, err error) {
	key = strings.TrimSpace(strings.TrimPrefix(key, "\uFEFF"))
	switch {
	case strings.Contains(key, "PRIVATE KEY") || strings.HasPrefix(key, "PuTTY-User-Key"):
		return nil, "", fmt.Errorf("%w: the key is a private one; give the public one, whose file ends in .pub", providers.ErrConfig)
	case len(key) > longestKeys:
		return nil, "", fmt.Errorf("%w: the key has %d bytes, and may have %d", providers.ErrConfig, len(key), longestKeys)
	case !keyMaterial().MatchString(key):
		return nil, key, nil
	}
	for i, line := range strings.Split(key, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		parsed, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || len(options) > 0 { // dropping options would widen what the key may do
			return nil, "", fmt.Errorf("%w: line %d of the key is not a whole OpenSSH public key, such as ssh-ed25519 AAAA…, with nothing before it", providers.ErrConfig, i+1)
		}
		public = append(public, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(parsed))))
	}
	return public, "", nil
}

// Title returns what the loan is called in a cloud's lists: one line, of characters that their
// databases take.
func Title(l providers.Loan) string {
	const longest, widest = 200, 0xFFFF
	words := strings.FieldsFunc(l.Title, func(r rune) bool { return r == ' ' || r > widest || !unicode.IsPrint(r) })
	title := []rune(strings.Join(words, " "))
	if len(title) == 0 {
		return l.Name
	}
	return strings.TrimSpace(string(title[:min(len(title), longest)]))
}
