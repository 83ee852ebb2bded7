package certs

import (
	"crypto/tls"
	"sync"
	"time"
)

const reloadEvery = time.Minute

// A sitePair is read again now and then, so that renewing it needs no restart.
type sitePair struct {
	certFile, keyFile string

	mutex sync.Mutex
	pair  *tls.Certificate
	read  time.Time
}

// current keeps to the last good pair while the files are half replaced.
func (s *sitePair) current() (*tls.Certificate, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if time.Since(s.read) < reloadEvery {
		return s.pair, nil
	}
	pair, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
	if err == nil {
		s.pair = &pair
	} else if s.pair == nil {
		return nil, err
	}
	s.read = time.Now()
	return s.pair, nil
}
