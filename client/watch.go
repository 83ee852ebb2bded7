package client

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/spillway/spillway/providers/pause"
)

// FromNow makes Watch pass over all that has happened so far.
const FromNow = -1

// Watch hands take each event after a Seq, of one job or, if that is "", of all that the caller may see.
// It misses none when the service restarts, and returns only when ctx ends or something fails.
func (c *Client) Watch(ctx context.Context, job string, after int64, take func(Event) error) error {
	for {
		err := c.do(ctx, get("/events/stream", query("job", job, "after", strconv.FormatInt(after, 10))), func(body io.Reader) error {
			return readStream(body, &after, take)
		})
		if err != nil {
			return err
		}
		if !pause.For(ctx, pollEvery) {
			return ctx.Err()
		}
	}
}

// readStream returns nil when the stream ends, however that is. It moves place past each whole message.
func readStream(body io.Reader, place *int64, take func(Event) error) error {
	id := *place
	var event *Event
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil
		}
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "id":
			id, err = strconv.ParseInt(value, 10, 64)
		case "data":
			err = json.Unmarshal([]byte(value), &event)
		case "":
			if event != nil {
				err = take(*event)
			}
			*place, event = id, nil
		}
		if err != nil {
			return err
		}
	}
}
