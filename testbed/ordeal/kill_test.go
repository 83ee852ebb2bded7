//go:build ordeal && linux

package ordeal

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/testbed/lab"
)

// A paid VM costs 1 a second, and only it can run a task of two cores.
const killPools = `
pools:
- {name: lab, provider: local, types: [{name: small, cpus: 1, max: 3}]}
- {name: paid, provider: local, max_vms: 2, self_destruct: 5s, types: [{name: large, cpus: 2, price: 3600}]}`

const customers = 4

func TestKillsLoseNothing(t *testing.T) {
	if !isolated(t) {
		return
	}
	t.Log("seed", *seed)
	l := lab.New(t, killPools)
	l.Ctx = t.Context()
	l.Write("task", taskScript)
	l.Start()
	l.Patience = time.Hour
	shop := &shop{lab: l, client: l.Client, closing: make(chan struct{})}
	var all sync.WaitGroup
	for i := range uint64(customers) {
		all.Go(func() { shop.custom(i) })
	}
	killed := killAtRandom(l)
	close(shop.closing)
	all.Wait()

	// The record must stand a last crash too.
	l.Stop(syscall.SIGKILL)
	l.Start()
	audit(l, shop.orders, killed)
	l.Stop(syscall.SIGTERM)
	expectNoProcess(l)
}

// killAtRandom returns, by worker, the length of the diary when that was killed. Some rounds fall
// while the service is starting.
func killAtRandom(l *lab.Lab) map[int]int {
	killed := map[int]int{}
	random := rand.New(rand.NewPCG(*seed, customers))
	pause := func(longest time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(longest)))) }
	killWorkers := func(most int) {
		pids, from := workers(), random.IntN(1000)
		for i := range min(most, len(pids)) {
			pid := pids[(from+i)%len(pids)]
			if _, dying := killed[pid]; !dying {
				killed[pid] = len(l.Lines("diary"))
			}
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
	}
	spared := 0 // rounds in a row; after three failed boots a pool would pause for ten minutes
	for range *rounds {
		if random.IntN(4) == 0 {
			pause(200 * time.Millisecond)
		} else {
			l.AwaitLines("diary", len(l.Lines("diary"))+1+random.IntN(20))
			pause(100 * time.Millisecond)
		}
		victims := []int{0, 0, 0, 1, 1, 9}[random.IntN(6)]
		if spared++; victims > 0 && random.IntN(2) == 0 && spared < 3 {
			killWorkers(victims)
			continue
		}
		service := l.Service
		if l.Stop(syscall.SIGKILL); service.ProcessState.Exited() {
			l.T.Fatal("the service had ended by itself")
		}
		spared = 0
		pause(200 * time.Millisecond)
		killWorkers(victims)
		l.Launch()
	}
	return killed
}

// A shop keeps the service supplied with jobs, and notes those that it has acknowledged.
type shop struct {
	lab     *lab.Lab
	client  *client.Client
	closing chan struct{}

	mu     sync.Mutex
	orders []order
}

// custom submits one job after another.
func (s *shop) custom(customer uint64) {
	for random, n := rand.New(rand.NewPCG(*seed, customer)), 0; ; n++ {
		select {
		case <-s.closing:
			return
		default:
		}
		if err := s.buy(newOrder(fmt.Sprintf("j%d-%d", customer, n), random)); err != nil {
			s.lab.T.Error(err)
			return
		}
	}
}

func (s *shop) buy(o order) error {
	l := s.lab
	job, err := l.Offer(s.client, o.text(), client.SubmitOptions{BestEffort: true})
	if err != nil {
		return err
	}
	o.id = job.ID
	s.mu.Lock()
	s.orders = append(s.orders, o)
	s.mu.Unlock()
	for {
		job, err = s.client.Wait(l.Ctx, o.id, func(job client.Job) { o.expectWithinBudget(l, job) })
		if err != nil || job.State != client.JobFailed {
			return err
		}
		// A task fails when it has lost its VM too often. The audit finds any other cause.
		if _, err := s.client.Retry(l.Ctx, o.id, client.Amendment{}); err != nil && client.CodeOf(err) != client.Conflict {
			return err
		}
	}
}
