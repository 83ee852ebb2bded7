package protocol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/fxamacker/cbor/v2"

	"github.com/spillway/spillway/internal/mailbox"
	"github.com/spillway/spillway/providers/pause"
)

// PingEvery is how often each end usually asks whether the other is there.
const PingEvery = 10 * time.Second

const (
	pingTimeout = 20 * time.Second
	dialTimeout = 20 * time.Second
	maxBatch    = 256 // messages in a frame
	// An order may list a million inputs. Reports are small, and come from less trusted machines.
	maxOrderBytes  = 1 << 30
	maxReportBytes = 4 << 20
)

// ErrRefused means that the hub will never take this worker, so there is no use in trying again.
var ErrRefused = errors.New("the controller refused this worker")

// A Conn is one end of a connection, which receives In and sends Out.
type Conn[In, Out any] struct {
	// Pulse, if set before Serve, replaces PingEvery. Heard, if set, is called with each answer.
	Pulse time.Duration
	Heard func()

	socket *websocket.Conn
	outbox *mailbox.Mailbox[Out]
}

// Dial opens a worker's end.
func Dial(ctx context.Context, pass *Pass) (*Conn[Order, Report], error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, pass.URL, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it.
		Subprotocols: []string{Version},
		HTTPHeader:   pass.header(),
		HTTPClient:   pass.Client,
	})
	if err != nil {
		switch {
		case response == nil:
		case response.StatusCode == http.StatusUnauthorized:
			err = fmt.Errorf("%w: its secret is unknown, used or withdrawn", ErrRefused)
		case response.Header.Get(versionHeader) != "":
			err = fmt.Errorf("%w: it speaks %s, and the controller %.40q: use the same version of Spillway for both",
				ErrRefused, Version, response.Header.Get(versionHeader))
		}
		return nil, err
	}
	pass.secret = ""
	return open[Order, Report](socket, maxOrderBytes)
}

// versionHeader tells a worker that is turned away which Version the hub speaks.
const versionHeader = "Spillway-Protocol"

// TurnAway answers a worker that speaks another Version, and reports whether it did. It comes
// first, so that such a worker spends no secret and is not put on record.
func TurnAway(w http.ResponseWriter, r *http.Request) bool {
	offer := r.Header.Get("Sec-WebSocket-Protocol")
	if offer == "" || slices.Contains(strings.Split(strings.ReplaceAll(offer, " ", ""), ","), Version) {
		return false
	}
	w.Header().Set(versionHeader, Version)
	http.Error(w, "this controller speaks only "+Version, http.StatusBadRequest)
	return true
}

// Accept opens the hub's end, once the caller has checked the Credential.
func Accept(w http.ResponseWriter, r *http.Request) (*Conn[Report, Order], error) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{Version}})
	if err != nil {
		return nil, err
	}
	return open[Report, Order](socket, maxReportBytes)
}

func open[In, Out any](socket *websocket.Conn, readLimit int64) (*Conn[In, Out], error) {
	if socket.Subprotocol() != Version {
		_ = socket.CloseNow()
		return nil, fmt.Errorf("%w: they are different versions of Spillway", ErrRefused)
	}
	socket.SetReadLimit(readLimit)
	return &Conn[In, Out]{socket: socket, outbox: mailbox.New[Out]()}, nil
}

// Send queues a message. It is lost if the connection breaks first.
func (c *Conn[In, Out]) Send(message Out) { c.outbox.Put(message) }

// Close breaks the connection.
func (c *Conn[In, Out]) Close() { _ = c.socket.CloseNow() }

// Serve sends what is queued and hands each message that arrives to receive, until the
// connection breaks, the other end falls silent or ctx ends. It returns the cause.
func (c *Conn[In, Out]) Serve(ctx context.Context, receive func(In)) error {
	ctx, fail := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, c.Close)
	go func() { fail(c.write(ctx)) }()
	go func() { fail(c.ping(ctx)) }()
	fail(c.read(ctx, receive))
	return context.Cause(ctx)
}

// Strings travel as bytes, because file names and commands need not be UTF-8.
var (
	encoding = cbor.EncOptions{String: cbor.StringToByteString}
	decoding = cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, MaxArrayElements: 1 << 24}
)

func (c *Conn[In, Out]) read(ctx context.Context, receive func(In)) error {
	codec, err := decoding.DecMode()
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // Close interrupts it, at no cost for each message
	for {
		_, frame, err := c.socket.Read(ctx)
		if err != nil {
			return err
		}
		var batch []In
		if err := codec.Unmarshal(frame, &batch); err != nil {
			return err
		}
		for _, message := range batch {
			receive(message)
		}
	}
}

func (c *Conn[In, Out]) write(ctx context.Context) error {
	codec, err := encoding.EncMode()
	if err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.outbox.Ready():
		}
		for batch := range slices.Chunk(c.outbox.Take(), maxBatch) {
			frame, err := codec.Marshal(batch)
			if err != nil {
				return err
			}
			if err := c.socket.Write(context.WithoutCancel(ctx), websocket.MessageBinary, frame); err != nil {
				return err
			}
		}
	}
}

func (c *Conn[In, Out]) ping(ctx context.Context) error {
	for {
		if !pause.For(ctx, cmp.Or(c.Pulse, PingEvery)) {
			return nil
		}
		limited, cancel := context.WithTimeout(ctx, pingTimeout)
		err := c.socket.Ping(limited)
		cancel()
		if err != nil {
			return err
		} else if c.Heard != nil {
			c.Heard()
		}
	}
}
