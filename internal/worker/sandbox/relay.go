package sandbox

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/spillway/spillway/internal/staging/wire"
)

// relayEvery is how far behind the service's copy of a log may be.
const relayEvery = 300 * time.Millisecond

// Relay sends the file Log to the service as it grows. Call finish once it is complete, to send the rest.
func (b *Sandbox) Relay(ctx context.Context) (finish func() error) {
	var sent int64
	var refused bool
	done, stopped := make(chan struct{}), make(chan struct{})
	relay := time.AfterFunc(relayEvery, func() { // so a short task needs no goroutine
		defer close(stopped)
		for {
			// After any other error the next round, or finish, tries again.
			if refused = errors.As(b.catchUp(ctx, &sent), new(Refusal)); refused {
				return
			}
			select {
			case <-done:
				return
			case <-time.After(relayEvery):
			}
		}
	})
	return func() error {
		if close(done); !relay.Stop() {
			<-stopped
		}
		var err error
		if !refused {
			err = insist(ctx, func() error { return b.catchUp(ctx, &sent) })
		}
		if sent > 0 || refused || err != nil {
			_ = os.Remove(b.Log) // or else it goes with the Space
		}
		if errors.As(err, new(Refusal)) {
			return nil // the budget cannot pay for the log, which is no reason to lose the task
		}
		return blame("printed what could not be sent to the service", err)
	}
}

// catchUp sends from where the service says that its copy ends.
func (b *Sandbox) catchUp(ctx context.Context, sent *int64) error {
	file, err := os.Open(b.Log)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	length, err := file.Seek(0, io.SeekEnd)
	for err == nil && *sent < length {
		rest := io.NewSectionReader(file, *sent, length-*sent)
		err = b.ask(ctx, http.MethodPost, wire.Log+"?at="+strconv.FormatInt(*sent, 10), rest, decodeInto(sent))
	}
	return err
}
