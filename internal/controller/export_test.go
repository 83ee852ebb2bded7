package controller

import "runtime"

// Reconcile surveys the first pool now, and waits for the end of that.
func (c *Controller) Reconcile() {
	c.ask(func() { c.survey(0) })
	for underWay := true; underWay; runtime.Gosched() {
		c.ask(func() { underWay = c.surveys[0].underWay })
	}
}
