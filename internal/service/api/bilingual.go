package api

import (
	"bufio"
	"crypto/tls"
	"net"
	"sync"
)

// A bilingual listener takes both plain HTTP, for a browser on this machine, and TLS, by which a
// client makes sure of the service before it sends a token.
type bilingual struct {
	net.Listener
	config *tls.Config
}

// Accept leaves the choice to the connection's first use, so that a silent client holds up no other.
func (l bilingual) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &undecided{raw, sync.OnceValue(func() net.Conn {
		const handshake = 0x16 // the first byte of TLS, and of no HTTP method
		conn := peeked{raw, bufio.NewReader(raw)}
		if first, err := conn.reader.Peek(1); err == nil && first[0] == handshake {
			return tls.Server(conn, l.config)
		}
		return conn
	})}, nil
}

type undecided struct {
	net.Conn
	spoken func() net.Conn
}

func (c *undecided) Read(p []byte) (int, error)  { return c.spoken().Read(p) }
func (c *undecided) Write(p []byte) (int, error) { return c.spoken().Write(p) }

type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (c peeked) Read(p []byte) (int, error) { return c.reader.Read(p) }
