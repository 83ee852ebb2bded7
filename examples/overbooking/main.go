// Command overbooking repeats the experiment of the overbooking paper on the real admission code.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/spillway/spillway/autoscaler/overbook"
)

// boldRisk fills the cluster as far as its total allows, which is all that the paper measures.
const boldRisk = 0.26

var contenders = []struct {
	strategy overbook.Strategy
	risk     float64
}{
	{overbook.Min, 0}, {overbook.Max, 0}, {overbook.Avg, 0}, {overbook.Paper, 0},
	{overbook.Forecast, 0.01}, {overbook.Forecast, 0.05}, {overbook.Forecast, boldRisk},
}

func main() {
	seed := flag.Uint64("seed", 1, "of the jobs")
	flag.Parse()
	submitted := submissions(*seed)
	fmt.Println("| Strategy | Mean CPU | Highest total | Jobs accepted | Host minutes overloaded |")
	fmt.Println("| --- | ---: | ---: | ---: | ---: |")
	for _, c := range contenders {
		r, err := simulate(c.strategy, c.risk, submitted)
		if err != nil {
			log.Fatal(err)
		}
		name := fmt.Sprintf("`%s`", c.strategy)
		if c.risk > 0 {
			name += fmt.Sprintf(", risk %g", c.risk)
		}
		fmt.Printf("| %s | %.1f%% | %.1f%% | %d | %.1f%% |\n", name, 100*r.mean, 100*r.highest, r.accepted, 100*r.hostOverload)
	}
}
