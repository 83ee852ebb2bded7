package store

import (
	"database/sql"
	"time"
)

// A PaperKind says what some documents about the private cloud are.
type PaperKind string

// There is one paper of the steward's state and one of its knowledge. The others are by VM.
const (
	StewardPaper   PaperKind = "steward"
	KnowledgePaper PaperKind = "knowledge"
	ErrandPaper    PaperKind = "errand"
	GhostPaper     PaperKind = "ghost"
)

// SetPaper records a document or, given nil, removes it.
func SetPaper(kind PaperKind, name string, body []byte) Change {
	return func(t *tx) error {
		if body == nil {
			return t.exec("DELETE FROM papers WHERE kind = ? AND name = ?", string(kind), name)
		}
		return t.exec("INSERT OR REPLACE INTO papers VALUES (?, ?, ?)", string(kind), name, body)
	}
}

// Papers returns the documents of a kind, by name.
func (s *Store) Papers(kind PaperKind) (map[string][]byte, error) {
	papers := map[string][]byte{}
	return papers, s.each(func(row *sql.Rows) error {
		var name string
		var body []byte
		err := row.Scan(&name, &body)
		papers[name] = body
		return err
	}, "SELECT name, body FROM papers WHERE kind = ?", string(kind))
}

// A LeaseBill is what a lease counts for in Spending. Ended is zero until it is over.
type LeaseBill struct {
	Lease, Owner    string
	Ended           time.Time
	Spent, Promised float64
}

// SetLeaseBill records a bill in place of the lease's last.
func SetLeaseBill(b LeaseBill) Change {
	ended := sql.NullInt64{Int64: b.Ended.UnixNano(), Valid: !b.Ended.IsZero()}
	return func(t *tx) error {
		return t.exec("INSERT OR REPLACE INTO lease_bills VALUES (?, ?, ?, ?, ?)", b.Lease, b.Owner, ended, b.Spent, b.Promised)
	}
}
