package core

import (
	"context"
	"math"
	"runtime"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// A scheduler is the workers and slots of one top-level call or one Run.
//
// A slot is the right to run on a processor, and a scheduler has about GOMAXPROCS of them. A worker that has
// a slot either runs a job or is searching: looking for a job to run. A worker that finds nothing for a short
// while exits, which ends its goroutine. Parking it instead would save little, because starting a goroutine
// costs about as much as waking one, and a second protocol would be needed to tell parked workers that the
// call is over. So a scheduler at rest has no goroutine, and needs no shutdown.
//
// The scheduler must never have a free slot and waiting work while no worker is coming for that work.
// Starting a worker at every fork would prevent this, but would cost a microsecond a fork. Instead, one
// searching worker is responsible for all waiting work, as a spinning thread is in the Go runtime:
//
//   - A goroutine that makes work visible then reads state. If no worker is searching and a slot is free, it
//     starts a worker, which counts as searching from that moment (see notify).
//   - A goroutine that stops searching, or frees a slot, first writes that change to state and then looks for
//     waiting work. If there is any, it acts as if it had just made that work visible (see release).
//
// Each side writes and then reads, with a barrier between, so at least one side sees the other's write. If
// work is waiting and no slot is free, the monitor is responsible for the work (see monitor.go).
//
// The from parameter of many methods is the env whose pprof labels the calling goroutine has, or nil if that
// is unknown. A new worker inherits those labels, and so may not need to set any.
type scheduler struct {
	state     atom.Word  // the number of slots taken, and how many of their workers are searching
	limit     atom.Int32 // the number of slots; zero until first needed, because GOMAXPROCS takes a lock
	stealList stealList  // the workers that may have work

	// These keep speculative work in serial order. See leftmost.go.
	pending     waitList[pendingOperand]
	yielders    yielders
	cutOffDelay atom.Word  // a time.Duration; see leftmost_cutoff.go
	unwinders   atom.Int32 // see leftmost_unwinding.go
	stalls      stallDetector

	// backoff is how many operands must be published before a worker elides again. See backoff.go.
	backoff atom.Word

	// These are constant once the scheduler is in use.
	fixed    bool              // the limit is the user's or the host's, so no monitor adds slots
	schedule Schedule          // Default unless a Run chose another
	ready    *readyQueue       // nil unless the schedule is BreadthFirst
	host     *scheduler        // of a nested Run: each worker runs as a job of host, and takes a slot there too
	client   *limitClient      // nil unless the call is under a SharedLimit
	counters *counters         // nil unless a Run asked for stats or a timeline
	root     *Task             // the Run's task; nil outside a Run
	origin   context.Context   // the context of a top-level combinator; otherwise nil
	env      *env              // the env of that combinator
	detector *deadlockDetector // nil unless the Run watches for deadlock
	maker    uintptr           // the goroutine that made the top-level future, if there is one
	recorded uintptr           // recordedOwner while the profiler records, and otherwise zero
	thread   profhook.Thread   // the recorded thread that made the scheduler, if any

	workerRequest atom.Pointer[Job]       // the latest job that was queued in host to become a worker
	freeWorkers   [4]atom.Pointer[worker] // workers that no goroutine owns
	unread        unreadList
	monitor       monitor
	deep          deepWork
	keyWaits      keyWaits
	first         worker // for the goroutine that began the call; inline to save an allocation
}

// The low half of scheduler.state counts searching workers, and the high half counts the slots that are
// taken.
const (
	oneSearching uint64 = 1
	oneRunning   uint64 = 1 << 32
	unlimited           = math.MaxInt32 // the limit of a nested Run that only its host bounds
)

// running returns the number of slots taken. It may be negative for a moment, while a slot is handed off.
func running(state uint64) int32   { return int32(state >> 32) }
func searching(state uint64) int32 { return int32(state) }

// newRoot makes a scheduler and the env of its first task, in one allocation. outer and behind are what
// locate returned for ctx, and either may be nil.
func newRoot(ctx context.Context, outer *env, behind *Task) *env {
	all := new(struct {
		env       env
		tree      abortTree // its doneTree keeps the scheduler's state off the epoch's cache line
		scheduler scheduler
	})
	if outer != nil {
		all.env.values, all.env.tree = outer.values, outer.tree
	} else {
		all.tree.init(outerOf(ctx))
		all.env.values, all.env.tree = ctx, &all.tree
		if behind != nil {
			all.tree.inComputation = behind.env.tree.inComputation
		}
	}
	all.env.scheduler = &all.scheduler
	all.scheduler.first.init(&all.scheduler)
	if thread := profhook.Current(); thread != nil {
		all.scheduler.recorded, all.scheduler.thread = recordedOwner, thread
		all.scheduler.limit.Store(1)
	} else if outer == nil || outer.scheduler == nil {
		all.scheduler.joinSharedLimit(ctx)
	}
	return &all.env
}

// slots returns the current number of slots, extra slots included.
func (s *scheduler) slots() int32 {
	limit := s.limit.Load()
	if limit == 0 {
		s.limit.CompareAndSwap(0, int32(runtime.GOMAXPROCS(0)))
		return s.limit.Load()
	}
	return limit
}

// limiting returns the scheduler whose limit bounds s: s itself, or its host if s has no limit of its own.
func (s *scheduler) limiting() *scheduler {
	if s.slots() == unlimited {
		return s.host
	}
	return s
}

// hasWork reports whether any work may be waiting for a worker.
func (s *scheduler) hasWork() bool {
	return s.pending.First() != nil || s.yielders.First() != nil || s.ready.hasWork() || s.stealList.hasWork()
}

// oversubscribed reports whether a worker that holds a slot should give it up. That is so if s or one of its
// hosts has more slots taken than its limit, or if one of its goroutines waits for a token with work in hand.
func (s *scheduler) oversubscribed() bool {
	for ; s != nil; s = s.host {
		if running(s.state.Load()) > s.slots() || s.client.hasResumer() {
			return true
		}
	}
	return false
}

// notify makes sure that a worker comes for work that has just become visible. The caller goes on running.
func (s *scheduler) notify(from *env) {
	if s.startSearcher(from) {
		goruntime.HurryWorker()
	}
}

// startSearcher starts a searching worker if there is none and a slot is free, and reports whether it did. If
// no slot is free, it starts the monitor. A goroutine that is about to block calls it in place of notify.
func (s *scheduler) startSearcher(from *env) bool {
	for {
		state := s.state.Load()
		if searching(state) > 0 {
			return false
		}
		if running(state) >= s.slots() {
			if !s.fixed && s.monitor.wake.Load() == nil {
				s.startMonitor(from)
			}
			return false
		}
		if s.state.CompareAndSwap(state, state+oneRunning+oneSearching) {
			s.startWorker(nil, from)
			return true
		}
	}
}

// release subtracts amount from state: oneRunning to free a slot, oneSearching to stop searching, or both. If
// work is waiting and no worker is searching any more, it starts one.
func (s *scheduler) release(amount uint64, from *env) {
	state := s.state.Sub(amount)
	if searching(state) == 0 && s.hasWork() {
		if s.startSearcher(from) && amount == oneSearching { // the caller has found a job, and goes on running
			goruntime.HurryWorker()
		}
	} else if running(state) == 0 {
		s.monitor.wakeIfRunning()
	}
}

// launch runs the claimed job j on a new worker, even if all slots are taken.
func (s *scheduler) launch(j *Job) {
	s.state.Add(oneRunning)
	s.startWorker(j, nil)
}

// startWorker starts a worker whose slot is already counted in state. If first is nil, the worker must be
// counted as searching too. The worker of a nested Run is a job of the host, and not a goroutine of its own.
func (s *scheduler) startWorker(first *Job, from *env) {
	s.detector.addActive()
	if s.host == nil {
		atom.Go(func() {
			began := goruntime.MonotonicTime()
			s.runWorker(first, nil, from)
			goruntime.NoteWorkerLife(goruntime.MonotonicTime() - began)
		})
		return
	}
	if first != nil {
		s.host.launch(s.newHostedWorker(first, claimed))
		return
	}
	request := s.newHostedWorker(nil, queued)
	s.workerRequest.Store(request)
	s.host.submit(request)
}

// newHostedWorker returns a job of s's host whose function is a worker of s. The job has no parent, because
// the worker must start even if the Run is aborted, to free the slot that was counted for it.
func (s *scheduler) newHostedWorker(first *Job, state uint64) *Job {
	j := NewCall(func(ctx context.Context) (struct{}, error) {
		host := ctx.(*Task)
		s.runWorker(first, host, host.env)
		return struct{}{}, nil
	}).Job
	j.env = newEnv(context.WithoutCancel(s.root.env.values), s.host)
	j.state.Init(internalJob | state)
	return j
}

// submit queues j on behalf of a goroutine that is not one of s's workers.
func (s *scheduler) submit(j *Job) {
	w := s.getWorker()
	w.enqueue(j)
	w.deque.MakePublic()
	s.putWorker(w)
}

// getWorker returns a worker that no goroutine owns. Its queue may still hold futures.
func (s *scheduler) getWorker() *worker {
	for i := range s.freeWorkers {
		if w := s.freeWorkers[i].Load(); w != nil && s.freeWorkers[i].CompareAndSwap(w, nil) {
			return w
		}
	}
	w := new(worker)
	w.init(s)
	return w
}

// putWorker keeps w for reuse if there is room. Either way, the steal list keeps w until its queue is empty.
func (s *scheduler) putWorker(w *worker) {
	for i := range s.freeWorkers {
		if s.freeWorkers[i].Load() == nil && s.freeWorkers[i].CompareAndSwap(nil, w) {
			return
		}
	}
}
