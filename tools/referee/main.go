// Command referee checks the schedules of a spillway binary against the cloud model, and scores
// their cost against a lower bound and three baselines. It shares no code with what it judges.
// README.md gives the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
)

type options struct {
	product
	data, only         string
	seed               uint64
	noisy, noBaselines bool
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.bin, "bin", "", "spillway binary to score; without it, the baselines alone")
	flag.StringVar(&o.policy, "policy", "cost", "policy to ask for")
	flag.StringVar(&o.data, "data", os.Getenv("SPILLWAY_DATA"), "folder holding more workflows, in dax/ and wfformat/")
	flag.BoolVar(&o.noisy, "noisy", false, "tasks do not take what their estimates say")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the generated jobs and of the noise")
	flag.StringVar(&o.only, "only", "", "regular expression for case names")
	flag.BoolVar(&o.noBaselines, "no-baselines", false, "score the product against the lower bound alone")
	flag.StringVar(&o.dir, "keep", "", "folder in which to leave the last case's files")
	flag.Parse()
	if err := o.run(); err != nil {
		log.Fatal(err)
	}
}

func (o options) run() error {
	wanted, err := regexp.Compile(o.only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	given, err := bagsAndFiles(o.data, o.seed)
	if err != nil {
		return err
	}
	if o.dir == "" {
		if o.dir, err = os.MkdirTemp("", "referee"); err != nil {
			return err
		}
		defer os.RemoveAll(o.dir)
	}
	first, err := o.play("bags and files", given, wanted)
	if err != nil {
		return err
	}
	second, err := o.play("generated workflows", workflows(o.seed), wanted)
	if err == nil && first+second > 0 {
		return fmt.Errorf("%d schedules are invalid", first+second)
	}
	return err
}

// play scores a group of workloads on its own, so that adding a group moves no other's figures.
func (o options) play(title string, group []*Workload, wanted *regexp.Regexp) (invalid int, err error) {
	list := cases(group, !o.noisy, o.seed)
	isWanted := func(k Case) bool { return wanted.MatchString(k.Name) }
	if !slices.ContainsFunc(list, isWanted) {
		return 0, nil
	}
	board := scoreboard{out: os.Stdout, product: o.product, noBaselines: o.noBaselines}
	board.row(title+": cost / lower bound", "tasks", "bound $", contestants)
	for n, k := range list {
		if !isWanted(k) {
			continue
		}
		if err := board.score(n, k); err != nil {
			return 0, err
		}
	}
	board.summarize()
	fmt.Println()
	return board.invalid, nil
}
