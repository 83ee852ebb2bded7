// Package certs gives a service its TLS identity: a certificate of its own making, which clients and
// workers pin, and perhaps the site's as well, for browsers and other programs.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spillway/spillway/client"
)

// The files in a state directory. KeyFile holds the certificate too, so the pair is made in one step.
const (
	KeyFile  = "tls-key.pem"
	CertFile = "tls-cert.pem"
)

// An Identity is what a service shows to those who connect.
type Identity struct {
	own  tls.Certificate
	site *sitePair
}

// Load returns the identity kept in a state directory, which it makes if there is none.
// The site's certificate and key files may both be "".
func Load(state, siteCert, siteKey string) (*Identity, error) {
	path := filepath.Join(state, KeyFile)
	own, err := tls.LoadX509KeyPair(path, path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = generate(path); err == nil {
			own, err = tls.LoadX509KeyPair(path, path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the service's certificate %s: %w", path, err)
	}
	identity := &Identity{own: own}
	if siteCert != "" || siteKey != "" {
		identity.site = &sitePair{certFile: siteCert, keyFile: siteKey}
		if _, err := identity.site.current(); err != nil {
			return nil, fmt.Errorf("the site's certificate %s and key %s: %w", siteCert, siteKey, err)
		}
	}
	return identity, os.WriteFile(filepath.Join(state, CertFile), encode("CERTIFICATE", own.Certificate[0]), 0o600)
}

// Pin names the service's own certificate.
func (i *Identity) Pin() string { return client.Pin(i.own.Leaf) }

// Config returns a listener's settings.
func (i *Identity) Config() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if i.site == nil || hello.ServerName == client.PinnedName {
				return &i.own, nil
			}
			return i.site.current()
		},
	}
}

func generate(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := describeMachine()
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return writeDurably(path, append(encode("PRIVATE KEY", private), encode("CERTIFICATE", certificate)...))
}

// describeMachine lists whatever names it can find. Only programs that do not pin look at them.
func describeMachine() *x509.Certificate {
	const years = 100 // a pin does not expire
	now := time.Now()
	c := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Spillway"},
		NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(years, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames: []string{"localhost"},
	}
	if name, err := os.Hostname(); err == nil {
		c.DNSNames = append(c.DNSNames, name)
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			c.IPAddresses = append(c.IPAddresses, network.IP)
		}
	}
	return c
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func writeDurably(path string, text []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".tls-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
