// Package auth issues, checks and revokes the tokens of a service's users.
package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/internal/store"
)

const (
	secretPrefix = "spw_" // lets a scanner know a leaked token
	idLength     = 8
	longestName  = 64
)

// Tokens are all the tokens of one service. They are checked in memory, so a flood of bad ones
// costs no reading. It is safe for concurrent use.
type Tokens struct {
	state *store.Store
	pin   string

	mutex  sync.RWMutex
	byHash map[store.TokenHash]client.Token
	// sessions lead to the tokens that they stand for. Neither they nor their key is ever stored.
	sessions   map[store.TokenHash]store.TokenHash
	sessionKey string
}

// Open loads a service's tokens. New ones will carry the pin of its certificate.
func Open(state *store.Store, pin string) (*Tokens, error) {
	byHash, err := state.Tokens()
	return &Tokens{state: state, pin: pin, byHash: byHash, sessions: map[store.TokenHash]store.TokenHash{}, sessionKey: rand.Text()}, err
}

// hashOf leaves out the pin. A secret has 128 random bits, so a fast hash with no salt is enough.
func hashOf(token string) store.TokenHash {
	secret, _, _ := strings.Cut(token, ".")
	return sha256.Sum256([]byte(secret))
}

// Check returns the description of a token, or of the one that a session stands for, if it is good.
func (t *Tokens) Check(token string) (client.Token, bool) {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	found, known := t.byHash[t.resolve(token)]
	return found, known && found.Revoked.IsZero() && !found.Expired()
}

// Create makes a token, which is good until some time unless that is zero. Only this result holds its Secret.
func (t *Tokens) Create(r client.TokenRequest, expires time.Time) (client.Token, error) {
	user := client.User{Name: strings.ToLower(strings.TrimSpace(r.User)), Role: cmp.Or(r.Role, client.RoleUser)}
	if !isName(user.Name) {
		return client.Token{}, client.Errorf(client.BadInput,
			"%.100q cannot name a user: use up to %d letters, digits and . _ @ -, starting with a letter or digit", r.User, longestName)
	}
	token := client.Token{ID: strings.ToLower(rand.Text()[:idLength]), User: user, Note: r.Note, Created: time.Now(), Expires: expires}
	secret := secretPrefix + rand.Text()
	if err := t.state.Commit(store.AddToken(token, hashOf(secret))); err != nil {
		return client.Token{}, err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.byHash[hashOf(secret)] = token
	token.Secret = secret + "." + t.pin
	return token, nil
}

func isName(name string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyz0123456789"
	return name != "" && len(name) <= longestName && strings.Contains(plain, name[:1]) && strings.Trim(name, plain+"._@-") == ""
}

// List returns the tokens that a user may see, oldest first.
func (t *Tokens) List(viewer client.User) []client.Token {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	all := slices.SortedFunc(maps.Values(t.byHash), func(a, b client.Token) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(all, func(token client.Token) bool { return !viewer.May(token.User.Name) })
}

// Revoke ends a token that a user may see. It stops working at once, even if that cannot be stored.
func (t *Tokens) Revoke(by client.User, id string) (client.Token, error) {
	token, found := t.end(by, strings.ToLower(id))
	if !found {
		return token, client.Errorf(client.NotFound, "no token has that id: `spillway token list` shows them")
	}
	return token, t.state.Commit(store.RevokeToken(token.ID, token.Revoked))
}

func (t *Tokens) end(by client.User, id string) (client.Token, bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for hash, token := range t.byHash {
		if token.ID == id && by.May(token.User.Name) {
			token.Revoked = cmp.Or(token.Revoked, time.Now())
			t.byHash[hash] = token
			return token, true
		}
	}
	return client.Token{}, false
}
