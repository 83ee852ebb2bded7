package soak

import (
	"encoding/json"

	"github.com/spillway/spillway/autoscaler"
	"github.com/spillway/spillway/autoscaler/plan"
	"github.com/spillway/spillway/autoscaler/steward"
)

// A disk is all that one service leaves to the next. Its times are by the wall clock.
type disk struct {
	jobs      map[plan.JobID]*storedJob
	rentals   []*rental
	serial    int // of the last worker's name
	state     *steward.State
	knowledge steward.Knowledge
	errands   map[string][]byte // by VM
}

type storedJob struct {
	submitted float64
	accepted  bool
	endings   []autoscaler.Ending
	spent     float64
	end       autoscaler.JobState
}

// A rental is the record of a worker VM, from before it is requested until it is known to be gone.
type rental struct {
	name, owner string
	offer       int
	requested   float64
	enrolled    bool
	payer       plan.JobID
	charged     float64
}

func newDisk() disk {
	return disk{jobs: map[plan.JobID]*storedJob{}, errands: map[string][]byte{}, state: steward.New(steward.DefaultSettings()).State()}
}

func encode[T any](w *world, record T) []byte {
	text, err := json.Marshal(record)
	w.must(err)
	return text
}

func decode[T any](w *world, text []byte) (record T) {
	w.must(json.Unmarshal(text, &record))
	return record
}
