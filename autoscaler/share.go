package autoscaler

// Sharing looks at a few VMs and a few tasks of each, so its cost does not grow with the fleet.
const (
	sharePartners = 12
	shareDepth    = 8

	// slowerRisk counts the extra time on a slower VM more than once, since overruns grow with it.
	slowerRisk = 2
)

// share binds tasks late: a core with nothing to do takes a ready task from another VM's queue,
// if the task then ends sooner at no more cost. One slow task thus does not stall those behind it.
func (s *Scaler) share(v *vm) {
	for range min(sharePartners, len(s.backlog.members)) {
		if s.hungry.has(v) && len(s.backlog.members) > 0 {
			s.takeOver(v, s.backlog.next())
		}
	}
	for range min(sharePartners, len(s.hungry.members)) {
		if s.backlog.has(v) && len(s.hungry.members) > 0 {
			s.takeOver(s.hungry.next(), v)
		}
	}
}

func (s *Scaler) takeOver(taker, holder *vm) {
	if taker == holder || taker.owner != holder.owner {
		return
	}
	free := s.nextFree(holder)
	for i := 0; i < shareDepth && taker.hasFreeCore(); {
		e, ok := holder.queue.at(i)
		if !ok {
			break
		}
		if e.job.awaiting[e.node] > 0 || !s.betterOn(taker, holder, e, free) || !s.start(taker, e) {
			i++
			continue
		}
		holder.queue.remove(i)
		s.touch(taker)
		s.touch(holder)
	}
	s.hungry.put(taker, taker.hasFreeCore())
}

// nextFree guesses when v can next start a task. One that has overrun may go on as long again.
func (s *Scaler) nextFree(v *vm) float64 {
	if v.state != working {
		return max(s.now, v.ready)
	}
	free := never
	for _, r := range v.running {
		end := r.job.tasks[r.Task].End
		free = min(free, max(end, 2*s.now-end))
	}
	if len(v.running) == 0 {
		return s.now
	}
	return free
}

func (s *Scaler) betterOn(taker, holder *vm, e entry, holderFree float64) bool {
	j, to := e.job, taker.offer
	if j.pinned || !j.mayUse(to, e.shape()) || to.Spot && !holder.offer.Spot {
		return false
	}
	here, there := e.length(taker), e.length(holder)
	end, gone := s.now+here, s.now+here+s.sendingTime(e, to.PoolIndex)
	if !j.estimator.Exact() {
		gone += slowerRisk * max(0, here-there)
	}
	if gone >= max(e.task().Start, holderFree)+there-slack || !taker.leavesRoom(e.need(taker), end, false) {
		return false
	}
	if taker.yields && gone > taker.until || to.Pool.Paid && gone > max(taker.until, taker.paidThrough()) {
		return false
	}
	if to.Pool != holder.offer.Pool && (s.fetchCost(e, to.PoolIndex) > 0 || to.Pool.Paid && len(j.graph.Writes(e.node)) > 0) {
		return false
	}
	return s.readyOn(taker, e)
}
