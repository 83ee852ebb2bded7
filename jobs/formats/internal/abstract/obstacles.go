package abstract

import (
	"fmt"

	"github.com/spillway/spillway/jobs"
)

// maxObstacles keeps the list readable when every one of a million jobs has its own.
const maxObstacles = 100

// obstacles lists each reason why a workflow cannot run once, at the first place that shows it.
type obstacles struct {
	list []*jobs.Error
	seen map[string]bool
}

func (o *obstacles) add(at jobs.Position, format string, args ...any) {
	if len(o.list) > maxObstacles {
		return
	}
	reason := fmt.Sprintf(format, args...)
	if o.seen[reason] {
		return
	}
	put(&o.seen, reason, true)
	if len(o.list) == maxObstacles {
		reason = "further obstacles, from here on, are not listed"
	}
	o.list = append(o.list, at.Errorf("%s", reason))
}
