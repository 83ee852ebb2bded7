package haizea

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/jobs/formats/internal/imported"
)

// A moment is a time as the file gives it.
type moment struct {
	seconds float64
	base    base
}

// A base is what a moment counts from.
type base int8

const (
	absent base = iota
	workloadStart
	arrival
	unixEpoch
)

// A request is a lease whose times still wait for the date on which the workload starts.
type request struct {
	Lease
	line                     int
	arrival, start, deadline moment
}

func (p *parser) length() float64 {
	text := p.Need("time")
	seconds, ok := parseClock(strings.TrimSpace(text))
	if !ok {
		p.Check(fmt.Errorf("the time %.40q is not [D:]HH:MM:SS, of at most 100 years", text))
	}
	return seconds
}

func (p *parser) moment(attribute string) moment {
	text := strings.TrimSpace(p.Need(attribute))
	clock, relative := strings.CutPrefix(text, "+")
	if seconds, ok := parseClock(clock); ok && relative {
		return moment{seconds, arrival}
	} else if ok {
		return moment{seconds, workloadStart}
	}
	date, err := ParseDate(text)
	if err != nil {
		p.Check(fmt.Errorf("the time %.40q is neither [D:]HH:MM:SS, of at most 100 years, nor a date such as %s", text, dateExamples))
	}
	return moment{float64(date.UnixMicro()) / 1e6, unixEpoch}
}

// parseClock reads [D:]HH:MM:SS[.ff].
func parseClock(text string) (seconds float64, ok bool) {
	units := []float64{24 * 3600, 3600, 60, 1}
	switch strings.Count(text, ":") {
	case 2:
		units = units[1:]
	case 3:
	default:
		return 0, false
	}
	for field := range strings.SplitSeq(text, ":") {
		n, err := strconv.ParseFloat(field, 64)
		if err != nil || field[0] < '0' || field[0] > '9' {
			return 0, false
		}
		seconds, units = seconds+n*units[0], units[1:]
	}
	return seconds, seconds <= imported.MaxSeconds
}

const dateExamples = "2014-01-31 13:00:00 or 31-01-2014 13:00:00"

// ParseDate reads a date with the year or the day first, and perhaps a time of day. It has no zone.
func ParseDate(text string) (time.Time, error) {
	for _, day := range []string{"2006-1-2", "2-1-2006"} {
		for _, clock := range []string{" 15:04:05", "T15:04:05", " 15:04", " 3:04 PM", " 3:04:05 PM", ""} {
			if date, err := time.Parse(day+clock, text); err == nil {
				return date, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date such as %s", text, dateExamples)
}

// origin returns the date on which the workload is taken to start, or zero if it has no dates.
func (p *parser) origin() time.Time {
	firstArrival, first := math.Inf(1), math.Inf(1)
	for i := range p.requests {
		r := &p.requests[i]
		if r.arrival.base == unixEpoch {
			firstArrival = min(firstArrival, r.arrival.seconds)
		}
		for _, m := range []moment{r.start, r.deadline} {
			if m.base == unixEpoch {
				first = min(first, m.seconds)
			}
		}
	}
	switch {
	case !math.IsInf(firstArrival, 1):
		return time.Unix(int64(firstArrival), 0).UTC().Truncate(24 * time.Hour)
	case !math.IsInf(first, 1):
		return time.Date(time.Unix(int64(first), 0).UTC().Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Time{}
}

func (r *request) resolve(origin time.Time) (Lease, error) {
	l := r.Lease
	switch {
	case l.Nodes == 0:
		return l, errors.New("the request has no lease with nodes")
	case l.Duration < 0:
		return l, errors.New("the lease has no <duration>")
	}
	inRange := true
	at := func(m moment) float64 {
		switch m.base {
		case arrival:
			m.seconds += l.Arrival
		case unixEpoch:
			m.seconds -= float64(origin.Unix())
		}
		inRange = inRange && math.Abs(m.seconds) <= imported.MaxSeconds
		return m.seconds
	}
	l.Arrival = at(r.arrival)
	l.At, l.Deadline, l.Actual = at(r.start), at(r.deadline), min(l.Actual, l.Duration)
	if r.deadline.base == absent {
		l.Deadline = math.Inf(1)
	}
	if !inRange || l.Arrival < 0 {
		return l, errors.New("the lease does not lie in the 100 years from the start of the workload")
	}
	return l, nil
}
