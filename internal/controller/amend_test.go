package controller_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/internal/controller"
	"github.com/spillway/spillway/sla"
)

// amend has next queued behind the amendment, so that it comes before the plan that this asks for.
func (b *bed) amend(job *controller.Job, within time.Duration, next func()) *controller.Amendment {
	now := time.Now()
	a, _ := b.Amend(job, sla.Terms{Deadline: sla.Deadline{At: now.Add(within)}}, now, func(float64) error {
		go next()
		synctest.Wait()
		return nil
	})
	return a
}

func TestAnAmendmentIsAnsweredByAPlanForItsOwnTerms(t *testing.T) {
	withBed(t, func(b *bed) {
		job := b.serve(b.graph("job"))
		time.Sleep(bootTime / 2)
		second := make(chan *controller.Amendment)
		first := b.amend(job, time.Hour, func() { second <- b.amend(job, 2*time.Second, func() {}) })
		tight := <-second
		<-first.Answered
		<-tight.Answered
		if tight.Unmet == nil || !strings.HasPrefix(tight.Unmet.Error(), "the deadline of 2s cannot be met") || !job.Progress().AtRisk {
			b.t.Errorf("with 2s it is %+v, and %v", job.Progress(), tight.Unmet)
		}
		loose := b.amend(job, time.Hour, func() {})
		if <-loose.Answered; loose.Unmet != nil || job.Progress().AtRisk {
			b.t.Errorf("with an hour it is %+v, and %v", job.Progress(), loose.Unmet)
		}
		b.expectDone(job)
	})
}

func TestAnAmendmentIsAnsweredByItsJobsEnd(t *testing.T) {
	withBed(t, func(b *bed) {
		job := b.serve(b.graph("job"))
		time.Sleep(bootTime / 2)
		<-b.amend(job, time.Hour, func() { b.Cancel(job) }).Answered
		b.locked(func() {
			if !slices.ContainsFunc(b.notices, func(n controller.Notice) bool { _, ended := n.(controller.JobEnded); return ended }) {
				b.t.Error("it was answered before the notice of the end")
			}
		})
		b.must(b.Close(time.Hour))
	})
}
