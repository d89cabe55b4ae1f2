package core

import "github.com/tarai/tarai/internal/goruntime"

// runWorker is the life of a worker that startWorker started. It runs j, if that is not nil, and then any
// jobs that it can find.
func (s *scheduler) runWorker(j *Job, host *Task, from *env) {
	if j == nil && running(s.state.Load()) <= 1 && !s.hasWork() { // the call was too short to need a worker
		s.release(oneRunning+oneSearching, from)
		s.detector.removeActive()
		return
	}
	w := s.getWorker()
	w.searching, w.labels = j == nil, from
	w.attach(host, true)
	s.detector.removeActive()             // attach has counted this goroutine again
	defer func() { w.detach(w.labels) }() // deferred, because a job may call Goexit
	if j == nil {
		j = w.findJob(0)
	}
	if j != nil {
		goruntime.GrowStack[goruntime.Stack4KB]() // few jobs can wait or fork in less
	}
	for j != nil {
		// A speculative search starts a goroutine for many of its steals. Growing each of those stacks step
		// by step would cost more than the rest of the steal.
		if w.position != nil && w.position.depth <= maxGrownStacks {
			goruntime.GrowStack[goruntime.Stack32KB]()
		}
		w.heartbeat()
		w.adoptLabels(j.env)
		w.checkpoint(&j.Task)
		j.runOutermost(w, false)
		w.endJob()
		w.cancelHandoffs(0)
		w.releasePermit()
		w.deque.MakePublic()
		// If the job woke a goroutine, that goroutine is queued on this processor, and a long search for work
		// would delay it. So try only once.
		if j.state.Load()&hasWaiter != 0 {
			j = w.findJob(searchRounds)
		} else {
			j = w.findJob(0)
		}
	}
}

// maxGrownStacks bounds how many goroutines in a chain of joiners get a large stack in advance.
const maxGrownStacks = 256

// findJob returns a claimed job, or nil if the worker should exit: because it found no work, because the
// scheduler is oversubscribed, or because it handed its slot to a yielder. It makes one attempt in each round
// from the given one to searchRounds.
func (w *worker) findJob(round int) *Job {
	s := w.scheduler
	for ; round <= searchRounds && !s.oversubscribed(); round++ {
		// If no other worker is running, no new work can be expected.
		if round > 0 && running(s.state.Load()) <= 1 {
			round = searchRounds
		}
		j, y := w.takeWork(round == searchRounds)
		if y != nil {
			y.resume()
			return nil
		}
		if j != nil {
			if w.searching {
				w.searching = false
				s.release(oneSearching, w.labels)
			}
			return j
		}
		if !w.searching {
			w.searching = true
			s.state.Add(oneSearching)
		}
		if round < searchRounds {
			spinBriefly()
		}
	}
	return nil
}

// takeWork makes one attempt to claim a job, or else a yielder that is to get w's slot. With force, it does
// not wait for the owner of a private deque to answer. leftmost.go explains the order in which it looks.
func (w *worker) takeWork(force bool) (j *Job, y *yielder) {
	s := w.scheduler
	y = s.yielders.claimUrgent()
	if y != nil {
		return nil, y
	}
	var pass stealPass
	j, hidden := w.takeNonSpeculative(&pass, force)
	if j == nil {
		j, y = w.takeLeftmost(&pass)
	}
	if j == nil && y == nil {
		y = s.ready.claimOldest()
	}
	pass.finish(s, w.labels)
	// There is nothing to steal, perhaps because other workers are eliding their forks. Make them publish.
	if j == nil && y == nil && hidden {
		s.stealList.visit(0, func(victim *worker) bool {
			if permit := victim.permit.Load(); permit.countsAsWork() {
				permit.interruptForIdleWorker()
			}
			return false
		})
	}
	return j, y
}

// takeNonSpeculative claims a future or a non-speculative operand. It prefers w's own queue, but now and then
// looks elsewhere first, so that an endless chain of futures cannot starve other work. hidden reports whether
// some worker has a permit, and so may be eliding forks that w could steal.
func (w *worker) takeNonSpeculative(pass *stealPass, force bool) (j *Job, hidden bool) {
	w.jobs++
	if w.jobs%61 != 0 {
		j = w.futures.claimOldest()
		if j != nil {
			return j, false
		}
	}
	w.scheduler.stealList.visit(w.jobs, func(victim *worker) bool {
		hidden = hidden || victim.permit.Load().countsAsWork()
		if operand, found := pass.visit(victim, force); found {
			j = w.beginStolen(operand)
		} else if j = victim.futures.claimOldest(); j != nil && victim != w && j.state.Load()&internalJob == 0 {
			w.scheduler.counters.add(stolen)
		}
		return j != nil
	})
	return j, hidden
}
