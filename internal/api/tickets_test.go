package api

import (
	"crypto/sha256"
	"testing"
	"time"
)

func TestTickets(t *testing.T) {
	all, now := &tickets{open: map[[sha256.Size]byte]ticket{}}, time.Now()
	replaced, latest := all.issue("a", now).Ticket, all.issue("a", now).Ticket
	other, stale := all.issue("b", now).Ticket, all.issue("c", now).Ticket
	for _, try := range []struct {
		name, ticket string
		after        time.Duration
		want         string
	}{
		{"empty", "", 0, ""},
		{"replaced", replaced, 0, ""},
		{"latest", latest, time.Minute, "a"},
		{"used", latest, time.Minute, ""},
		{"another token's", other, 0, "b"},
		{"expired", stale, ticketLife, ""},
	} {
		if secret, good := all.redeem([]byte(try.ticket), now.Add(try.after)); good != (try.want != "") || good && secret != try.want {
			t.Errorf("the %s ticket gave %q, %v", try.name, secret, good)
		}
	}
}
