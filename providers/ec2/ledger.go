package ec2

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/spillway/spillway/providers"
)

// A ledger is what this process knows of its VMs, which may be newer than what EC2 shows.
type ledger struct {
	grace time.Duration

	mu      sync.Mutex
	vms     map[string]*record   // by name
	stopped map[string]time.Time // by id, so that a stale listing brings none back
}

// A record is what is known of one name.
type record struct {
	kind      string
	instances map[string]sighting // by id
	doubt     *doubt
	asked     time.Time // when it was last to be started
}

// A sighting is the latest news of an instance.
type sighting struct {
	at      time.Time
	ended   bool
	trouble error
}

// A doubt is a launch that may or may not have happened.
type doubt struct {
	launch *ec2.RunInstancesInput
	since  time.Time
}

var errTwins = errors.New("two instances were launched under this name")

// entry is called with the lock held.
func (l *ledger) entry(name string) *record {
	if l.vms[name] == nil {
		l.vms[name] = &record{instances: map[string]sighting{}}
	}
	return l.vms[name]
}

// expect notes that this process starts the name, and so knows what becomes of it.
func (l *ledger) expect(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entry(name).asked = time.Now()
}

// saw takes news of one of our instances. EC2 shows the dead for an hour, so an end is news only
// if the instance was known alive.
func (l *ledger) saw(name string, i *types.Instance) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := aws.ToString(i.InstanceId)
	var last sighting
	if r := l.vms[name]; r != nil {
		last = r.instances[id]
	}
	if _, stopped := l.stopped[id]; stopped || id == "" || !ended(i) && last.ended || ended(i) && last.at.IsZero() {
		return
	}
	r := l.entry(name)
	r.instances[id] = sighting{time.Now(), ended(i), trouble(i)}
	if i.InstanceType != "" {
		r.kind = string(i.InstanceType)
	}
	if r.doubt != nil && aws.ToString(r.doubt.launch.ClientToken) == aws.ToString(i.ClientToken) {
		r.doubt = nil
	}
}

// setDoubt notes the outcome of a launch: unknown or, with nil, known.
func (l *ledger) setDoubt(name string, d *doubt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entry(name).doubt = d
}

// about returns a copy of a name's record, and whether there is one.
func (l *ledger) about(name string) (record, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.vms[name]
	if r == nil {
		return record{}, false
	}
	return record{r.kind, maps.Clone(r.instances), r.doubt, r.asked}, true
}

// alive returns the ids of the instances that have not ended.
func (r record) alive() (ids []string) {
	for id, s := range r.instances {
		if !s.ended {
			ids = append(ids, id)
		}
	}
	return ids
}

// close forgets a name whose instances have been terminated.
func (l *ledger) close(name string, terminated record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := range terminated.instances {
		l.stopped[id] = time.Now()
	}
	delete(l.vms, name)
}

// list is called after a whole listing that began at the given time, and drops what has been out
// of sight for too long.
func (l *ledger) list(began time.Time) []providers.Instance {
	l.mu.Lock()
	defer l.mu.Unlock()
	horizon := began.Add(-l.grace)
	maps.DeleteFunc(l.stopped, func(_ string, at time.Time) bool { return at.Before(horizon) })
	var listed []providers.Instance
	for name, r := range l.vms {
		maps.DeleteFunc(r.instances, func(_ string, s sighting) bool { return s.at.Before(horizon) })
		if len(r.instances) == 0 && r.asked.Before(horizon) && (r.doubt == nil || r.doubt.since.Before(horizon)) {
			delete(l.vms, name)
		}
		if exists, err := r.status(); exists {
			listed = append(listed, providers.Instance{Name: name, Type: r.kind, Err: err})
		}
	}
	slices.SortFunc(listed, func(a, b providers.Instance) int { return strings.Compare(a.Name, b.Name) })
	return listed
}

// status says whether the name is to be listed, and with what error.
func (r record) status() (exists bool, err error) {
	switch alive := r.alive(); {
	case len(alive) > 1:
		return true, errTwins
	case len(alive) == 1:
		return true, r.instances[alive[0]].trouble
	}
	for _, s := range r.instances {
		err = errors.Join(err, s.trouble)
	}
	return err != nil, err
}
