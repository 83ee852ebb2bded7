package swf

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
)

// The fields that are used, by their place in a record.
const (
	number              = 0
	submit              = 1
	runtime             = 3
	processors          = 4
	usedMemory          = 6 // KB a processor
	requestedProcessors = 7
	requestedMemory     = 9 // KB a processor
	status              = 10
	user                = 11
	application         = 13
	preceding           = 16

	fields         = 18
	shortestRecord = 2*fields - 1 // bytes
)

const cancelled = 5 // a status

// A record is one line of a log. A negative field is unknown.
type record [fields]float64

// dataLines yields the lines that are neither blank nor comments, with their numbers.
func dataLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		n := 0
		for line := range strings.Lines(text) {
			n++
			line = strings.TrimSpace(line)
			if len(line) > 0 && line[0] != ';' && line[0] != '#' && !yield(n, line) {
				return
			}
		}
	}
}

// parseRecord reads the standard fields, and ignores any that follow. Some logs put names in
// place of the numbers of users, groups, applications, queues and partitions: those are unknown.
func parseRecord(line string) (record, error) {
	var r record
	i := 0
	for field := range strings.FieldsSeq(line) {
		value, err := strconv.ParseFloat(field, 64)
		if err != nil || !(math.Abs(value) <= 1<<53) {
			if i < status || i >= preceding {
				return r, fmt.Errorf("field %d is %.40q, not a number", i+1, field)
			}
			value = -1
		}
		r[i] = value
		if i++; i == fields {
			return r, nil
		}
	}
	return r, fmt.Errorf("a record has %d fields, and this line has %d", fields, i)
}

// partial reports whether r is one stretch of a job that was checkpointed or swapped out.
func (r *record) partial() bool { return 2 <= r[status] && r[status] <= 4 }

// firstKnown returns one field if it is positive, else the other, else zero.
func (r *record) firstKnown(best, next int) int64 {
	if r[best] > 0 {
		return int64(math.Ceil(r[best]))
	}
	return int64(math.Ceil(max(r[next], 0)))
}

// kind groups jobs by application or, failing that, by user.
func (r *record) kind() string {
	switch {
	case r[application] >= 0:
		return "application-" + format(r[application])
	case r[user] >= 0:
		return "user-" + format(r[user])
	}
	return "job"
}

func format(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
