package api

import (
	"context"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/spillway/spillway/client"
)

const (
	maxBody = 1 << 20
	// A job larger than this waits its turn with everyone's, since parsing takes many times its size.
	largeJob = 16 << 20
)

// A class is a kind of request, which has an allowance of its own for each user.
type class int

const (
	ordinary   class = iota
	submission       // may be large, so few are read at once
	bulk             // one for each file or log
	lasting          // waits for news
	classes
)

var allowances = [classes]struct {
	bytes     int64
	perSecond rate.Limit
	burst     int
	atOnce    int64
	queues    bool // a request waits for its turn, and is not refused
}{
	ordinary:   {maxBody, 200, 2000, 64, true},
	submission: {client.MaxSubmission, 50, 1000, 4, true},
	bulk:       {16 << 40, 5000, 50_000, 128, true},
	lasting:    {maxBody, 500, 5000, 2000, false},
}

// limits keeps one user from starving the rest. Only an admin can make a user, so the map stays small.
type limits struct {
	strangers *rate.Limiter // what those with no token can have written down
	unready   rate.Sometimes
	large     sync.Mutex

	mutex  sync.Mutex
	meters map[account]*meter
}

type account struct {
	user  string
	class class
}

type meter struct {
	rate  *rate.Limiter
	slots *semaphore.Weighted
}

func newLimits() *limits {
	return &limits{
		strangers: rate.NewLimiter(rate.Every(10*time.Second), 100), unready: rate.Sometimes{Interval: time.Minute},
		meters: map[account]*meter{},
	}
}

func (l *limits) meter(key account) *meter {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if a := allowances[key.class]; l.meters[key] == nil {
		l.meters[key] = &meter{rate.NewLimiter(a.perSecond, a.burst), semaphore.NewWeighted(a.atOnce)}
	}
	return l.meters[key]
}

func (l *limits) admit(ctx context.Context, user string, c class, bytes int64) (release func(), refusal *client.Error) {
	m, a := l.meter(account{user, c}), allowances[c]
	switch {
	case !m.rate.Allow():
		return nil, client.Errorf(client.TooFast, "more than %v such requests a second: slow down", a.perSecond)
	case bytes > a.bytes:
		return nil, client.Errorf(client.TooLarge, "the request is larger than the limit of %s", humanize.IBytes(uint64(a.bytes)))
	case m.slots.TryAcquire(1) || a.queues && m.slots.Acquire(ctx, 1) == nil:
		return func() { m.slots.Release(1) }, nil
	default:
		return nil, client.Errorf(client.TooFast, "more than %d such requests at once", a.atOnce)
	}
}
