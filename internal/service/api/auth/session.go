package auth

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/spillway/spillway/internal/store"
)

const sessionPrefix = "session_"

// IsSession reports whether a secret is written like a session, good or not.
func IsSession(secret string) bool { return strings.HasPrefix(secret, sessionPrefix) }

// Session returns a stand-in for a good token, which ends with the token or with this process.
// A browser holds one, since it goes on calling whatever takes the service's port. A token has only one.
func (t *Tokens) Session(token string) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	hash, mac := t.resolve(token), hmac.New(sha256.New, []byte(t.sessionKey))
	mac.Write(hash[:])
	session := sessionPrefix + hex.EncodeToString(mac.Sum(nil))
	t.sessions[hashOf(session)] = hash
	return session
}

// resolve returns the hash of a token, given it or its session. The mutex must be held.
func (t *Tokens) resolve(secret string) store.TokenHash {
	hash := hashOf(secret)
	return cmp.Or(t.sessions[hash], hash)
}
