package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spillway/spillway/internal/staging/wire"
	"github.com/spillway/spillway/providers/pause"
)

const (
	transfersAtOnce = 8 // for each attempt
	tries           = 8
	firstPause      = 100 * time.Millisecond // so all the tries last about ten seconds
	longestPause    = 5 * time.Second
	sentUnasked     = 64 << 10 // a larger body waits until the service has paid for it
)

// stores reaches pools' stores, which have certificates of their own and never see a ticket.
var stores = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 8 * transfersAtOnce
	return &http.Client{Transport: transport}
})

// errAway means that the service is restarting or out of reach, which a worker outlasts.
var errAway = errors.New("the service is away")

// A Refusal is the service's reason why a task cannot go on. It completes the sentence "The task ...".
type Refusal string

func (r Refusal) Error() string { return string(r) }

// insist repeats a transfer: for as long as the service is away, and a few times for any other cause.
func insist(ctx context.Context, transfer func() error) error {
	for left, delay := tries, firstPause; ; delay = min(2*delay, longestPause) {
		err := transfer()
		if !errors.Is(err, errAway) {
			left--
		}
		if err == nil || left == 0 || errors.As(err, new(Refusal)) {
			return err
		}
		if !pause.For(ctx, pause.Jittered(delay)) {
			return context.Cause(ctx)
		}
	}
}

// A courier makes one attempt's requests.
type courier struct {
	space  *Space
	ticket string
	*meter
}

// An answer is a good response from the service.
type answer struct {
	io.Reader
	elsewhere bool // it says where the content is
}

// ask sends a request to the service, and hands the answer to receive.
func (c courier) ask(ctx context.Context, method, endpoint string, body *io.SectionReader, receive func(answer) error) error {
	// A tunnel or proxy takes a connection even when the service is away, so only a handshake shows that it is there.
	var reached atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { reached.Store(true) }})
	request, err := newRequest(ctx, method, c.space.service.String()+endpoint, body)
	if err == nil && body != nil && body.Size() > sentUnasked {
		request.Header.Set("Expect", "100-continue")
	}
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.ticket)
	response, err := c.space.client.Do(request)
	if err != nil && !reached.Load() {
		return errAway
	} else if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK, http.StatusMultipleChoices:
		return receive(answer{response.Body, response.StatusCode == http.StatusMultipleChoices})
	case http.StatusServiceUnavailable:
		return errAway
	case http.StatusUnprocessableEntity:
		return Refusal(complaint(response))
	}
	return fmt.Errorf("the service answered %s: %s", response.Status, complaint(response))
}

func newRequest(ctx context.Context, method, address string, body *io.SectionReader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err == nil && body != nil {
		request.Body, request.ContentLength = io.NopCloser(body), body.Size()
	}
	return request, withoutURL(err)
}

// withoutURL keeps signatures out of what users read.
func withoutURL(err error) error {
	if failure := new(url.Error); errors.As(err, &failure) {
		return failure.Err
	}
	return err
}

func complaint(response *http.Response) string {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // some is better than none
	return strings.TrimSpace(string(text))
}

func decodeInto[T any](value *T) func(answer) error {
	return func(a answer) error { return json.NewDecoder(a).Decode(value) }
}

// askStore follows a signed URL, and copies the answer to a writer.
func askStore(ctx context.Context, method string, part wire.Part, body *io.SectionReader, to io.Writer) error {
	request, err := newRequest(ctx, method, part.URL, body)
	if err != nil {
		return err
	}
	response, err := stores().Do(request)
	if err != nil {
		return fmt.Errorf("reaching the pool's store: %w", withoutURL(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the pool's store answered %s", response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}

func (c courier) list(ctx context.Context) (inputs []wire.Input, err error) {
	err = insist(ctx, func() error {
		return c.ask(ctx, http.MethodGet, wire.Inputs, nil, func(a answer) error {
			inputs = nil
			for decoder := json.NewDecoder(a); ; {
				var input wire.Input
				if err := decoder.Decode(&input); errors.Is(err, io.EOF) {
					return nil
				} else if err != nil {
					return err
				}
				inputs = append(inputs, input)
			}
		})
	})
	return inputs, err
}

// download writes an input's content, and verifies it on the way.
func (c courier) download(ctx context.Context, input *wire.Input, to io.Writer) error {
	return c.ask(ctx, http.MethodGet, wire.Content+"?ref="+url.QueryEscape(input.Ref), nil, func(a answer) error {
		if !a.elsewhere {
			return c.time(&c.traffic.Service, input.Size, func() error { return input.Copy(to, a) })
		}
		var parts []wire.Part
		if err := decodeInto(&parts)(a); err != nil {
			return err
		}
		whole, joined := io.Pipe()
		defer whole.Close()
		go func() {
			var err error
			for i := 0; i < len(parts) && err == nil; i++ {
				err = askStore(ctx, http.MethodGet, parts[i], nil, joined)
			}
			joined.CloseWithError(err)
		}()
		return c.time(&c.traffic.Store, input.Size, func() error { return input.Copy(to, whole) })
	})
}

func (c courier) upload(ctx context.Context, missing wire.Missing, content io.ReaderAt, size int64) error {
	if len(missing.Parts) == 0 {
		return c.time(&c.traffic.Service, size, func() error {
			return c.ask(ctx, http.MethodPut, wire.Content+"?hash="+missing.Hash.String(), io.NewSectionReader(content, 0, size), func(answer) error { return nil })
		})
	}
	return c.time(&c.traffic.Store, size, func() (err error) {
		for i := 0; i < len(missing.Parts) && err == nil; i++ {
			part := missing.Parts[i]
			err = askStore(ctx, http.MethodPut, part, io.NewSectionReader(content, part.Offset, part.Size), io.Discard)
		}
		return err
	})
}
