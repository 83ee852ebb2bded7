package client

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"
)

// PinnedName is the server name by which a client asks for the certificate that the service made
// for itself. So pins keep working when the site's own certificate is added or renewed.
const PinnedName = "pinned.spillway.invalid"

// Errors of a connection that was not to be trusted. No token has been sent.
var (
	ErrClearText = errors.New("a token is never sent in clear to another machine: use https://")
	ErrWrongPin  = errors.New("the server's certificate is not the one that the token names: check the address, " +
		"or, if a proxy answers for the service, take the dot and what follows it off the token")
)

// Pin names a certificate by its public key.
func Pin(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// HTTPClient returns a client that may be trusted with a secret. It follows no redirects, speaks
// plain HTTP only to loopback, and accepts only the pinned certificate or, if pin is "", one that
// this machine trusts.
func HTTPClient(pin string) *http.Client {
	const patience, idle = 20 * time.Second, 32
	t := transport{
		secure: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: patience}).DialContext,
			TLSClientConfig: pinned(pin), TLSHandshakeTimeout: patience,
			MaxIdleConnsPerHost: idle, IdleConnTimeout: time.Minute, ExpectContinueTimeout: patience,
		},
		plain: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: patience, Control: onlyLoopback}).DialContext,
			MaxIdleConnsPerHost: idle, IdleConnTimeout: time.Minute, ExpectContinueTimeout: patience,
		},
	}
	return &http.Client{
		Transport:     t,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

type transport struct{ secure, plain *http.Transport }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == "https" {
		return t.secure.RoundTrip(r)
	}
	return t.plain.RoundTrip(r)
}

// onlyLoopback judges the address that is about to be dialed, whatever name led to it.
func onlyLoopback(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
		return ErrClearText
	}
	return nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func pinned(pin string) *tls.Config {
	if pin == "" {
		return nil
	}
	return &tls.Config{
		ServerName:         PinnedName,
		InsecureSkipVerify: true, // the pin takes the place of the chain and the name
		VerifyConnection: func(c tls.ConnectionState) error {
			if Pin(c.PeerCertificates[0]) != pin {
				return ErrWrongPin
			}
			return nil
		},
	}
}
