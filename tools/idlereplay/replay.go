package main

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/spillway/spillway/autoscaler/cloudgc"
	"github.com/spillway/spillway/providers"
	"github.com/spillway/spillway/simulator/replay"
)

const (
	hour = 3600
	day  = 24 * hour
	// epoch is the midnight at which a trace is taken to begin: a Thursday's, as Bitbrains' does.
	epoch = 7 * day
)

// A policy is one way to recycle.
type policy struct {
	settings cloudgc.Settings
	// wanted is how many VMs should be asleep. The queue is drawn on whenever there are fewer.
	wanted int
	// unordered draws from the queue at random.
	unordered bool
	// timers adopts every suggested wakeup, each midnight.
	timers bool
}

// An outcome is of one policy on one trace.
type outcome struct {
	room            float64 // the mean number of VMs asleep
	present         float64 // the mean number of VMs
	unwanted, timed float64 // wakes
}

type vm struct {
	*replay.Series
	id     string
	asleep bool
	timers []*cloudgc.Timer
}

// A run shows a Monitor only what it would see in service: the samples so far, and none of a
// sleeping VM. Such a VM's trace decides one thing alone, which is when it is wanted and so woken.
type run struct {
	policy
	outcome
	trace   *replay.Trace
	cores   float64
	monitor *cloudgc.Monitor
	vms     []vm
	random  *rand.Rand
}

func (p policy) replay(trace *replay.Trace, cores float64) (outcome, error) {
	r := run{policy: p, trace: trace, cores: cores, monitor: cloudgc.NewMonitor(p.settings), random: rand.New(rand.NewPCG(1, 1))}
	guests := make([]providers.Guest, len(trace.Series))
	for i := range guests {
		guests[i] = providers.Guest{ID: strconv.Itoa(i), State: providers.Active, InScope: true}
		r.vms = append(r.vms, vm{Series: &trace.Series[i], id: guests[i].ID})
	}
	r.monitor.Survey(guests)
	for step := range trace.Steps {
		from := epoch + float64(step)*trace.Step
		now, asleep := from+trace.Step, 0
		for i := range r.vms {
			v := &r.vms[i]
			r.live(v, step, from, now)
			if p.timers && int(now/day) > int(from/day) {
				if err := r.adopt(v, now); err != nil {
					return outcome{}, err
				}
			}
			r.ring(v, now)
			if v.asleep {
				asleep++
			}
		}
		r.recycle(p.wanted-asleep, step+1, now)
	}
	r.room /= float64(trace.Steps)
	r.present /= float64(trace.Steps)
	return r.outcome, nil
}

func (v *vm) exists(step int) bool { return step >= v.First && step < v.First+len(v.CPU) }

// live takes a VM through one step. The step in which it is woken gains no room.
func (r *run) live(v *vm, step int, from, to float64) {
	if !v.exists(step) {
		v.asleep = false
		return
	}
	r.present++
	measured := v.Missing == nil || !v.Missing[step-v.First]
	cpu := float64(v.CPU[step-v.First]) * r.cores
	if v.asleep && measured && cpu >= r.settings.IdleCPU {
		v.asleep = false
		r.unwanted++
		r.monitor.Woke(v.id, from)
	}
	if v.asleep {
		r.room++
	} else if measured {
		r.monitor.Observe(providers.Usage{VM: v.id, From: from, To: to, CPU: cpu,
			Memory: providers.Unknown, Disk: providers.Unknown, Network: providers.Unknown})
	}
}

func (r *run) adopt(v *vm, now float64) error {
	v.timers = nil
	for _, s := range r.monitor.Suggest(v.id, time.UTC) {
		timer, err := cloudgc.NewTimer(cloudgc.Wakeup{Expression: s.Expression, Lead: cloudgc.DefaultLead, Stay: s.Stay, Last: now - day}, time.UTC)
		if err != nil {
			return err
		}
		if w, fired := timer.Fire(now - r.trace.Step); fired {
			timer.HeldUntil = w.At + timer.Stay // it is not late, but carried over from yesterday
		}
		v.timers = append(v.timers, timer)
	}
	return nil
}

func (r *run) ring(v *vm, now float64) {
	for _, timer := range v.timers {
		if _, fired := timer.Fire(now); fired && v.asleep {
			v.asleep = false
			r.timed++
			r.monitor.Woke(v.id, now)
		}
	}
}

func (r *run) vm(id string) *vm {
	i, _ := strconv.Atoi(id) // replay made the ids
	return &r.vms[i]
}

func (r *run) recycle(count, step int, now float64) {
	if count <= 0 {
		return
	}
	queue := r.monitor.Queue(now, func(id string) bool {
		v := r.vm(id)
		return v.asleep || !v.exists(step) || slices.ContainsFunc(v.timers, func(t *cloudgc.Timer) bool { return t.Holds(now) })
	})
	if r.unordered {
		r.random.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
	}
	for _, c := range queue[:min(count, len(queue))] {
		r.vm(c.ID).asleep = true
	}
}
