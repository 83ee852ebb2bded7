package client

import "time"

// A Token describes a token. The service keeps only a hash of its secret.
type Token struct {
	ID      string    `json:"id"`
	User    User      `json:"user"`
	Note    string    `json:"note,omitzero"`
	Created time.Time `json:"created"`
	Revoked time.Time `json:"revoked,omitzero"`
	Secret  string    `json:"token,omitzero" doc:"The token itself, shown only when it is made"`
}

// A TokenRequest asks for a new token.
type TokenRequest struct {
	User string `json:"user"`
	Role Role   `json:"role,omitzero" enum:"user,admin" doc:"user, if absent"`
	Note string `json:"note,omitzero" maxLength:"200"`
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
