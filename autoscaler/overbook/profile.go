package overbook

import "math"

// A Profile is the share of its cores that an application uses.
type Profile struct {
	Application string
	Share       Track
}

type profiles map[string]*Profile

func (ps profiles) learn(application string, at, seconds, share float64) {
	if application == "" {
		return
	}
	if ps[application] == nil {
		ps[application] = &Profile{Application: application}
	}
	t := &ps[application].Share
	t.At = at - 1
	t.add(at, seconds, share)
}

// Learn adds to an application's profile that one of its tasks, in the seconds up to now, used
// this share of the cores that it asked for. The samples of VMs are learned from without it.
func (g *Guard) Learn(now float64, application string, seconds, share float64) {
	if seconds > 0 && share >= 0 {
		g.profiles.learn(application, now, seconds, min(share, 1))
	}
}

// Share tells how many of an application's tasks, each asking for taskCores, may run on so many
// cores within the risk. Without a profile, that is as many as fit.
func (g *Guard) Share(now float64, application string, cores, taskCores int) int {
	tasks, p := cores/max(taskCores, 1), g.profiles[application]
	if p == nil || !g.settings.overbooks(CPU) || p.Share.Seconds < hour || now-p.Share.At > 30*day {
		return tasks
	}
	for limit := 4 * tasks; tasks < limit; tasks++ {
		n := float64(tasks + 1)
		if (n*p.Share.Mean+g.deviations()*math.Sqrt(n*p.Share.Variance))*float64(taskCores) > float64(cores) {
			break
		}
	}
	return tasks
}
