package sla

import "math"

// A Belief is what is known about the runtimes of a class of tasks.
type Belief struct {
	Scale  float64 // the expected runtime over the estimate; with no estimate, the runtime
	Spread float64 // how tasks differ from each other: a standard deviation of log runtime
	Doubt  float64 // how far off Scale may be, likewise
	// Worst is the most times its expected runtime that a task has taken, or 0.
	Worst float64
	// Guessed is set while there is neither an estimate nor a finished sibling.
	Guessed bool
}

// Remaining is how much longer a task with this base is expected to run, having run for elapsed.
func (b Belief) Remaining(base, elapsed float64) float64 {
	mean := base * b.Scale
	if b.Spread == 0 || elapsed <= 0 {
		return max(mean-elapsed, 0)
	}
	// Far out in the tail the model is not to be trusted: a task that is very late stays late.
	stuck := (elapsed - mean) / 2
	z := math.Log(elapsed/mean)/b.Spread + b.Spread/2
	if z > farTail {
		return stuck
	}
	return max(stuck, mean*survival(z-b.Spread)/survival(z)-elapsed)
}

const farTail = 6

// survival is the chance that a standard normal variable exceeds z.
func survival(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }

func hazard(z float64) float64 {
	if z > farTail {
		return z + 1/z
	}
	return math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) / survival(z)
}

// A gauss is a normal belief in the form in which evidence adds up.
type gauss struct {
	precision float64
	weighted  float64 // mean × precision
}

func (g gauss) mean() float64 { return g.weighted / g.precision }

func (g gauss) times(o gauss) gauss { return gauss{g.precision + o.precision, g.weighted + o.weighted} }

func (g gauss) over(o gauss) gauss { return gauss{g.precision - o.precision, g.weighted - o.weighted} }

// widened adds independent noise of the given standard deviation.
func (g gauss) widened(noise float64) gauss {
	precision := 1 / (1/g.precision + noise*noise)
	return gauss{precision, precision * g.mean()}
}
