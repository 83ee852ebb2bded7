package api

import (
	"crypto/sha256"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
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

func TestASessionEndsWithItsTokenOrItsService(t *testing.T) {
	b := newBed(t)
	signIn := func(token string) string {
		secret, _, _ := strings.Cut(token, ".")
		_, ticket, _ := strings.Cut(must(must(client.New(b.server.URL(), secret+"."+b.server.Pin())).DashboardLink(t.Context())), "#ticket=")
		_, session := b.send("", http.MethodPost, "/sign-in", ticket)
		return session
	}
	expect := func(secret string, want int, says string) {
		t.Helper()
		if status, text := b.send(secret, http.MethodGet, "/api/v1/summary", ""); status != want || !strings.Contains(text, says) {
			t.Errorf("got %d %s, want %d and %q", status, text, want, says)
		}
	}
	ada, bob := b.token("ada"), b.token("bob")
	adas, bobs := signIn(signIn(ada.Secret)), signIn(bob.Secret)
	expect(adas, http.StatusOK, `"ada"`)
	must(b.admin.RevokeToken(t.Context(), bob.ID))
	expect(bobs, http.StatusUnauthorized, "revoked")
	b.stop()
	b.start()
	expect(signIn(ada.Secret), http.StatusOK, `"ada"`)
	expect(adas, http.StatusUnauthorized, "restarted")
}
