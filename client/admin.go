package client

import "time"

// A Token describes a token. The service keeps only a hash of its secret.
type Token struct {
	ID      string    `json:"id"`
	User    User      `json:"user"`
	Note    string    `json:"note,omitzero"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero" doc:"Absent if it never does"`
	Revoked time.Time `json:"revoked,omitzero"`
	Secret  string    `json:"token,omitzero" doc:"The token itself, shown only when it is made"`
}

// Expired reports whether the token's time is up.
func (t Token) Expired() bool { return !t.Expires.IsZero() && time.Now().After(t.Expires) }

// NeverExpires as a TokenRequest's Expires asks for a token that is good until it is revoked.
const NeverExpires = "never"

// A TokenRequest asks for a new token.
type TokenRequest struct {
	User    string `json:"user"`
	Role    Role   `json:"role,omitzero" enum:"user,admin" doc:"user, if absent"`
	Note    string `json:"note,omitzero" maxLength:"200"`
	Expires string `json:"expires,omitzero" doc:"A span from now, a date and time in RFC 3339, or never; 90d, if absent"`
}

// An AuditEntry records a request that asked for a change, or that was turned away.
type AuditEntry struct {
	Seq    int64     `json:"seq"`
	Time   time.Time `json:"time"`
	User   string    `json:"user,omitzero" doc:"Absent if it had no valid token"`
	Token  string    `json:"token,omitzero" doc:"The token's id"`
	From   string    `json:"from" doc:"The network address"`
	Action string    `json:"action"`
	Target string    `json:"target,omitzero"`
	Detail string    `json:"detail,omitzero"`
	Status int       `json:"status" doc:"The HTTP status of the answer"`
}

// An AuditQuery selects entries of the audit trail, which come newest first.
type AuditQuery struct {
	Paging
	User string `query:"user"`
}
