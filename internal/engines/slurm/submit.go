package slurm

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/config"
	"github.com/spillway/spillway/internal/engines"
	"github.com/spillway/spillway/internal/engines/slurm/cluster"
	"github.com/spillway/spillway/internal/engines/slurm/node"
	"github.com/spillway/spillway/internal/worker/bootstrap"
	"github.com/spillway/spillway/jobs"
)

const (
	largestArray   = 256
	mostSubmitting = 4
	retryAfter     = 2 * time.Second
	// stagingTime is what a job's time limit allows for moving its task's files.
	stagingTime = 15 * time.Minute
)

// vmOf returns the name of the VM that a job of this controller's is a slot of, or "".
func (e *Engine) vmOf(job *cluster.Job) string {
	if vm, _, ok := strings.Cut(job.Name, "."); ok && job.Index != "" && strings.HasPrefix(vm, e.options.Prefix) {
		return vm
	}
	return ""
}

// submit asks for an array of slots for tasks like t.
func (m *machine) submit(t *engines.Task, size int) {
	e, of := m.e, shapeOf(t)
	if m.submitting || e.submitting == mostSubmitting || time.Now().Before(m.retryAt) {
		return
	}
	array := &cluster.Array{
		Name: m.name + "." + strings.ToLower(rand.Text()[:8]), Size: min(size, largestArray), Partition: m.pool.Partition,
		Need: m.need(&t.Claim), Inherit: t.Stage == nil, Options: e.options.Settings.Sbatch,
	}
	if m.host != nil {
		array.Reservation = m.name
	}
	ticket := node.Ticket{URL: m.pool.URL + node.SlotPath, Pin: m.pool.Pin, Patience: e.options.Patience}
	var slots []*slot
	for i := range array.Size {
		s := m.addSlot(array.Name, strconv.Itoa(i), of)
		slots, ticket.Credentials = append(slots, s), append(ticket.Credentials, e.credential(s.name))
	}
	m.submitting = true
	e.submitting++
	e.errand(func() func() {
		number, err := m.pool.send(array, &ticket, of)
		return func() { m.noteSubmission(slots, number, err) }
	})
}

// need gives a task that states no memory its cores' share of the VM's. Otherwise Slurm might give it a whole node.
func (m *machine) need(claim *engines.Claim) jobs.Resources {
	need, all := claim.Resources, claim.VM.Memory
	if m.host != nil {
		all = min(all, m.host.memory)
	}
	if need.Memory == 0 && all < config.UnlimitedMemory && claim.VM.CPUs > 0 {
		need.Memory = (all >> 20) / int64(claim.VM.CPUs) * int64(need.CPUs) << 20
	}
	if all > 0 {
		need.Memory = min(need.Memory, all)
	}
	return need
}

// send completes an array and submits it. Its script has nothing in it that a user wrote.
func (p *Pool) send(array *cluster.Array, ticket *node.Ticket, of shape) (number string, err error) {
	ctx, slurm := p.e.ctx, p.e.cluster
	if array.Account, err = p.e.Account(of.owner); err != nil {
		return "", err
	}
	if array.Limit, err = p.timeLimit(of.timeout); err != nil {
		return "", err
	}
	line, err := json.Marshal(ticket)
	if err != nil {
		return "", err
	}
	array.Script = fmt.Sprintf("#!/bin/sh\nexec %s worker slot <<'END'\n%s\nEND\n", bootstrap.Quote(p.Program), line)
	if array.Reservation != "" {
		if err := slurm.Invite(ctx, array.Reservation, array.Account.Name); err != nil {
			return "", err
		}
	}
	return slurm.Submit(ctx, array)
}

// timeLimit is the longest that the partition allows, unless a task has a timeout, which its worker enforces.
func (p *Pool) timeLimit(timeout time.Duration) (time.Duration, error) {
	partition, err := p.e.cluster.Partition(p.e.ctx, p.Partition)
	if limit := timeout + tenure + stagingTime; timeout > 0 && (partition.MaxTime == 0 || limit < partition.MaxTime) {
		return limit, err
	}
	return partition.MaxTime, err
}

// noteSubmission gives up the slots of a submission that failed. If Slurm has them after all, they
// are canceled or turned away.
func (m *machine) noteSubmission(slots []*slot, number string, err error) {
	m.submitting = false
	m.e.submitting--
	m.e.surveys.untidy = time.Now()
	for _, s := range slots {
		if s.queued, s.number = time.Now(), number; err != nil && s.coming() {
			s.retire()
		}
	}
	if errors.Is(err, cluster.ErrBusy) {
		m.retryAt, m.reason = time.Now().Add(retryAfter), err.Error()
	} else if err != nil {
		m.fail(slots[0].shape, len(slots), "could not be submitted: "+err.Error())
	}
}
