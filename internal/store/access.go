package store

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"time"

	"github.com/spillway/spillway/client"
)

// auditLife is how long the audit trail keeps an entry.
const auditLife = 400 * 24 * time.Hour

// A TokenHash is all that is kept of a token's secret.
type TokenHash = [sha256.Size]byte

// AddToken records a new token.
func AddToken(token client.Token, hash TokenHash) Change {
	return func(t *tx) error {
		expires := sql.NullInt64{Int64: token.Expires.UnixNano(), Valid: !token.Expires.IsZero()}
		return t.exec("INSERT INTO tokens (id, hash, user, role, note, created, expires) VALUES (?, ?, ?, ?, ?, ?, ?)",
			token.ID, hash[:], token.User.Name, string(token.User.Role), token.Note, token.Created.UnixNano(), expires)
	}
}

// RevokeToken records the end of a token.
func RevokeToken(id string, at time.Time) Change {
	return func(t *tx) error { return t.exec("UPDATE tokens SET revoked = ? WHERE id = ?", at.UnixNano(), id) }
}

// Tokens returns every token, revoked or not.
func (s *Store) Tokens() (map[TokenHash]client.Token, error) {
	tokens := map[TokenHash]client.Token{}
	return tokens, s.each(func(row *sql.Rows) error {
		var token client.Token
		var hash []byte
		err := row.Scan(&token.ID, &hash, &token.User.Name, &token.User.Role, &token.Note,
			(*moment)(&token.Created), (*moment)(&token.Expires), (*moment)(&token.Revoked))
		var key TokenHash
		copy(key[:], hash)
		tokens[key] = token
		return err
	}, "SELECT id, hash, user, role, note, created, expires, revoked FROM tokens")
}

// AddAudit adds to the audit trail, and drops the entries that have expired.
func AddAudit(e *client.AuditEntry) Change {
	return func(t *tx) error {
		return errors.Join(
			t.exec("INSERT INTO audit (time, user, token, address, action, target, detail, status) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
				e.Time.UnixNano(), e.User, e.Token, e.From, e.Action, e.Target, e.Detail, e.Status),
			t.exec("DELETE FROM audit WHERE time < ?", e.Time.Add(-auditLife).UnixNano()))
	}
}

// Audit returns the latest entries before a Seq, newest first. A zero user or Seq selects all.
func (s *Store) Audit(user string, before int64, limit int) (entries []client.AuditEntry, err error) {
	err = s.each(func(row *sql.Rows) error {
		var e client.AuditEntry
		err := row.Scan(&e.Seq, (*moment)(&e.Time), &e.User, &e.Token, &e.From, &e.Action, &e.Target, &e.Detail, &e.Status)
		entries = append(entries, e)
		return err
	}, `SELECT seq, time, user, token, address, action, target, detail, status FROM audit
	    WHERE ?1 IN ('', user) AND seq < iif(?2, ?2, 1 << 62) ORDER BY seq DESC LIMIT ?3`, user, before, limit)
	return entries, err
}

// WebhookPlace returns the last event that the webhook dealt with, unless it has none to go on from.
func (s *Store) WebhookPlace() (seq int64, found bool, err error) {
	err = s.each(func(row *sql.Rows) error { found = true; return row.Scan(&seq) }, "SELECT seq FROM webhook")
	return seq, found, err
}

// SetWebhookPlace records the last event that the webhook has dealt with.
func SetWebhookPlace(seq int64) Change {
	return func(t *tx) error { return t.exec("REPLACE INTO webhook VALUES (1, ?)", seq) }
}

// ClearWebhookPlace makes a later webhook start from its own time.
func ClearWebhookPlace() Change {
	return func(t *tx) error { return t.exec("DELETE FROM webhook") }
}
