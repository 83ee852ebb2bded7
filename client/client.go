// Package client is the Go client of a Spillway service, and the types that its API speaks in.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/providers/pause"
)

// Prefix starts the path of every call.
const Prefix = "/api/v1"

// A Client calls one service. It is safe for concurrent use, once its fields are set.
type Client struct {
	// Patience is how long a call keeps trying while the service is busy or restarting. A service
	// that has never been reached gets no such time.
	Patience time.Duration
	// OnTrouble, if set, is told when a call finds that it has to try again.
	OnTrouble func(error)

	locate  func() (Address, error) // asked for each try, since a service may come back on another port
	reached atomic.Bool
	// wary is set if nothing shows that the port is still the service's, so only TLS will do.
	wary bool

	mutex sync.Mutex
	http  *http.Client
	pin   string // of http
}

// New returns a client of the service at a URL. It always speaks TLS, as a service at http:// does too.
func New(server, token string) (*Client, error) {
	address := Address{server, token}
	if _, _, _, err := address.parse(); err != nil {
		return nil, err
	}
	c := newClient(func() (Address, error) { return address, nil })
	c.wary = true
	return c, nil
}

func newClient(locate func() (Address, error)) *Client {
	return &Client{Patience: time.Minute, locate: locate}
}

// A request is a call that can be made more than once.
type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         func() (io.ReadCloser, int64, error)
	once         bool // it must not be repeated if it may have been carried out
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query}
}

// withJSON returns a request that carries value.
func withJSON[T any](method, path string, value T) request {
	encode := sync.OnceValues(func() ([]byte, error) {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(value)
		if text.Len() > MaxSubmission { // the service would hang up part-way, which looks like a fault that may pass
			err = Errorf(TooLarge, "the request is larger than the limit of %d MiB: use sweeps, or split the job", MaxSubmission>>20)
		}
		return text.Bytes(), err
	})
	return request{
		method: method, path: path, header: http.Header{"Content-Type": {"application/json"}},
		body: func() (io.ReadCloser, int64, error) {
			text, err := encode()
			return io.NopCloser(bytes.NewReader(text)), int64(len(text)), err
		},
	}
}

// keyed lets the service know a repeat of r. With no key, that is only one of the call's own retries.
func (r request) keyed(key string) request {
	r.header.Set("Idempotency-Key", cmp.Or(key, rand.Text()))
	return r
}

// poll asks until an answer is final.
func poll[T any](ctx context.Context, ask func() (T, error), final func(T) bool) (T, error) {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		answer, err := ask()
		if err != nil || final(answer) {
			return answer, err
		}
		if !pause.For(ctx, delay) {
			return answer, ctx.Err()
		}
	}
}

// call makes a request and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	err = c.do(ctx, r, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}

// do makes a request, again if need be, until read has taken a good answer.
func (c *Client) do(ctx context.Context, r request, read func(io.Reader) error) error {
	if path.Clean(r.path) != r.path {
		return Errorf(BadInput, "an id cannot be empty, or only dots")
	}
	var since time.Time
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := c.try(ctx, r, read)
		if err == nil || ctx.Err() != nil || !c.mayRepeat(r, err) {
			return err
		}
		if since.IsZero() {
			if since = time.Now(); c.OnTrouble != nil && CodeOf(err) != TooFast {
				c.OnTrouble(err)
			}
		}
		if time.Since(since) >= c.Patience {
			return err
		}
		if !pause.For(ctx, delay) {
			return ctx.Err()
		}
	}
}

func (c *Client) mayRepeat(r request, err error) bool {
	if code := CodeOf(err); code != "" {
		return code == TooFast || code == Unavailable && !r.once
	}
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, ErrClearText):
		return false
	case errors.Is(err, ErrNotRunning) || network != nil && (network.Op == "dial" || network.Op == "proxyconnect"):
		return c.reached.Load()
	}
	_, broken := errors.AsType[*brokenError](err)
	return broken && !r.once
}

func (c *Client) try(ctx context.Context, r request, read func(io.Reader) error) error {
	address, err := c.locate()
	if err != nil {
		return err
	}
	base, secret, pin, err := address.parse()
	if err != nil {
		return err
	}
	outgoing, err := r.build(ctx, base, secret)
	if err != nil {
		return err
	}
	if c.wary {
		outgoing.URL.Scheme = "https"
	}
	response, err := c.httpClient(pin).Do(outgoing)
	if err != nil {
		return c.failure(address, err)
	}
	defer response.Body.Close()
	c.reached.Store(true)
	if response.StatusCode >= http.StatusMultipleChoices {
		return readError(response)
	}
	return read(watchedBody{response.Body})
}

func (r request) build(ctx context.Context, base, secret string) (*http.Request, error) {
	target := base + r.path
	if len(r.query) > 0 {
		target += "?" + r.query.Encode()
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, target, nil)
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		outgoing.Header = r.header.Clone()
	}
	outgoing.Header.Set("Authorization", "Bearer "+secret)
	if r.body != nil {
		outgoing.Body, outgoing.ContentLength, err = r.body()
	}
	return outgoing, err
}

func (c *Client) httpClient(pin string) *http.Client {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.http == nil || c.pin != pin {
		c.http, c.pin = HTTPClient(pin), pin
	}
	return c.http
}

// failure explains a request that got no answer.
func (c *Client) failure(to Address, err error) error {
	err = fmt.Errorf("cannot reach the service at %s: %w", to.Server, errors.Unwrap(err))
	network, _ := errors.AsType[*net.OpError](err)
	cut := network != nil && (network.Op == "read" || network.Op == "write" || network.Op == "readfrom")
	if cut || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		c.reached.Store(true)
	}
	if _, local := errors.AsType[*fs.PathError](err); local || errors.Is(err, ErrWrongPin) || !c.reached.Load() {
		return err
	}
	return &brokenError{err}
}

// A brokenError is the loss of a connection, which leaves it unknown what the service has done.
type brokenError struct{ error }

func (e *brokenError) Unwrap() error { return e.error }

// A watchedBody marks its errors, to tell them from those of whoever reads it.
type watchedBody struct{ io.Reader }

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &brokenError{fmt.Errorf("the service's answer broke off: %w", err)}
	}
	return n, err
}

// readError also copes with an answer that is not the API's, such as a proxy's.
func readError(response *http.Response) error {
	const longest, quoted = 1 << 20, 200
	text, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // the status alone will do
	var e Error
	if json.Unmarshal(text, &e) == nil && e.Code != "" {
		return &e
	}
	line, _, _ := strings.Cut(string(text[:min(len(text), quoted)]), "\n")
	return &Error{
		Status: response.StatusCode, Code: CodeFor(response.StatusCode),
		Detail: fmt.Sprintf("%s answered %s: %s", response.Request.URL.Host, response.Status, line),
	}
}
