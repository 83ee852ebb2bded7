package main

import (
	"fmt"
	"io"
	"math"
	"time"
)

var contestants = [...]string{"queue", "heft", "prolis", "best-of-3", "spillway"}

// spillway is the product's place among the contestants.
const spillway = len(contestants) - 1

// Of the noisy cases, one in so many is also checked for looking ahead.
const blindEvery = 8

// A tally sums one contestant's results.
type tally struct {
	cases, met int
	logRatio   float64
}

func (t *tally) add(k Case, s *Schedule, bound float64) string {
	t.cases++
	if s == nil || s.makespan() > k.Deadline+tolerance {
		return "late"
	}
	ratio := s.cost(k.Actual, k.Cloud) / bound
	t.met++
	t.logRatio += math.Log(ratio)
	return fmt.Sprintf("%.2f", ratio)
}

func (t *tally) ratio() float64 { return math.Exp(t.logRatio / float64(t.met)) }

// baselines returns queue depth, HEFT, ProLiS, and the cheapest of them that is on time.
// Against wrong estimates the two planners aim a third early, as a careful user would.
func baselines(k Case) ([]*Schedule, error) {
	aim := k.Deadline
	if !k.Exact {
		aim = k.Deadline * 2 / 3
	}
	all := []*Schedule{queueDepth(k.Actual, k.Cloud, k.Deadline), bestFleet(k.Estimate, k.Cloud, aim), subDeadlines(k.Estimate, k.Cloud, aim)}
	var best *Schedule
	for i, s := range all {
		if s == nil {
			continue
		}
		if i > 0 && !k.Exact {
			s = replay(s, k.Actual, k.Cloud)
			all[i] = s
		}
		if err := s.check(k.Actual, k.Cloud); err != nil {
			return nil, fmt.Errorf("baseline %s on %s: %w", contestants[i], k.Name, err)
		}
		if s.makespan() <= k.Deadline+tolerance && (best == nil || s.cost(k.Actual, k.Cloud) < best.cost(k.Actual, k.Cloud)) {
			best = s
		}
	}
	return append(all, best), nil
}

// A scoreboard scores a group of cases, and prints a row for each.
type scoreboard struct {
	out         io.Writer
	product     product // with no binary, the baselines play alone
	noBaselines bool

	tallies [len(contestants)]tally
	invalid int
	spent   time.Duration
}

func (b *scoreboard) row(name, tasks, bound string, cells [len(contestants)]string) {
	fmt.Fprintf(b.out, "%-62s %6s %9s", name, tasks, bound)
	for _, cell := range cells {
		fmt.Fprintf(b.out, " %9s", cell)
	}
	fmt.Fprintln(b.out)
}

// score plays the nth case of a group.
func (b *scoreboard) score(n int, k Case) error {
	bound, cells := lowerBound(k.Actual, k.Cloud, k.Deadline), [...]string{"-", "-", "-", "-", "-"}
	if !b.noBaselines {
		schedules, err := baselines(k)
		if err != nil {
			return err
		}
		for i, s := range schedules {
			cells[i] = b.tallies[i].add(k, s, bound)
		}
	}
	if b.product.bin != "" {
		cells[spillway] = b.scoreProduct(n, k, bound)
	}
	b.row(k.Name, fmt.Sprint(len(k.Actual.Tasks)), fmt.Sprintf("%.3f", bound), cells)
	return nil
}

func (b *scoreboard) scoreProduct(n int, k Case, bound float64) string {
	began := time.Now()
	s, err := b.product.simulate(k)
	b.spent += time.Since(began)
	if err == nil && !k.Exact && n%blindEvery == 0 {
		err = b.product.blind(k, s)
	}
	if err != nil {
		b.invalid++
		b.tallies[spillway].add(k, nil, bound)
		return "INVALID: " + err.Error()
	}
	return b.tallies[spillway].add(k, s, bound)
}

func (b *scoreboard) summarize() {
	for i, t := range b.tallies {
		if t.cases == 0 {
			continue
		}
		fmt.Fprintf(b.out, "%s: on time %d of %d, cost %.3f x bound", contestants[i], t.met, t.cases, t.ratio())
		if i == spillway {
			fmt.Fprintf(b.out, ", %d invalid, %.1f s", b.invalid, b.spent.Seconds())
		}
		fmt.Fprintln(b.out)
	}
}
