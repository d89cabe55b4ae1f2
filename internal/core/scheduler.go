package core

import (
	"context"
	"math"
	"runtime"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goruntime"
	"github.com/tarai/tarai/internal/profhook"
)

// scheduler is the workers of one top-level call or one Run.
//
// A worker with nothing to do looks for a short while and then ends its goroutine.
// Parking it instead would save little, since starting a goroutine costs about as
// much as waking one, and would need a second protocol to tell it that the call is
// over. So at rest there is nothing, and nothing to shut down.
//
// What must never happen is a free place, waiting work, and nobody coming for it.
// Starting a worker for every fork would avoid that and cost a microsecond a fork.
// The rule is instead that one searching worker answers for all waiting work:
//
//   - Whoever makes work visible then reads state. If nobody is searching and a
//     place is free, it starts a worker, which counts as searching from then on.
//   - Whoever stops searching, or frees a place, first writes that to state and
//     then looks at all the work. If there is any, it acts as if it had just made it.
//
// Each side writes and then reads, with barriers between, so at least one sees the
// other. If there is work and no free place, the monitor answers for it.
type scheduler struct {
	state     atom.Word  // places taken, and how many of their workers are searching
	limit     atom.Int32 // places; zero until first needed, as GOMAXPROCS takes a lock
	stealList stealList

	pending     waitList[pendingOperand]
	yielders    yielders
	cutOffDelay atom.Word  // of ripening; see cutoff.go
	unwinders   atom.Int32 // see unwinding.go
	stalls      stallDetector

	backoff atom.Word // how many operands must be published before a worker elides again; see backoff.go

	// Constant once the pool is in use.
	fixed    bool              // the limit is the user's, or the host's: no spares
	schedule Schedule          // Default unless a Run chose another
	ready    *readyQueue       // nil unless that is BreadthFirst
	host     *scheduler        // if set, each worker runs as a job of host, and so takes a place there too
	client   *limitClient      // nil unless the call is under a SharedLimit
	counters *counters         // nil unless a Run asked for stats
	root     *Task             // the Run's task; nil for other pools
	origin   context.Context   // of the top-level call of a combinator; nil for other pools
	env      *env              // of that call
	detector *deadlockDetector // nil unless the Run keeps one
	maker    uintptr           // the goroutine that made a top-level future
	recorded uintptr           // recordedOwner, or zero
	thread   profhook.Thread   // that made it, if it is recorded

	workerRequest atom.Pointer[Job] // the latest request to host for a worker
	freeWorkers   [4]atom.Pointer[worker]
	unread        unreadList
	monitor       monitor
	deep          deepWork
	keyWaits      keyWaits
	first         worker
}

const (
	oneSearching uint64 = 1
	oneRunning   uint64 = 1 << 32
	unlimited           = math.MaxInt32
)

// running may dip below zero while a loan is being settled.
func running(state uint64) int32   { return int32(state >> 32) }
func searching(state uint64) int32 { return int32(state) }

// newRoot makes a pool, and the env of its first task, in one allocation. outer is
// the env that ctx already has, if any.
func newRoot(ctx context.Context, outer *env, behind *Task) *env {
	all := new(struct {
		env  env
		tree abortTree // its doneTree keeps the pool's state off the epoch's cache line
		pool scheduler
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
	all.env.scheduler = &all.pool
	all.pool.first.init(&all.pool)
	if th := profhook.Current(); th != nil {
		all.pool.recorded, all.pool.thread = recordedOwner, th
		all.pool.limit.Store(1)
	} else if outer == nil || outer.scheduler == nil {
		all.pool.joinSharedLimit(ctx)
	}
	return &all.env
}

func (p *scheduler) slots() int32 {
	limit := p.limit.Load()
	if limit == 0 {
		p.limit.CompareAndSwap(0, int32(runtime.GOMAXPROCS(0)))
		return p.limit.Load()
	}
	return limit
}

// limiting returns p, or its host if p has no limit of its own.
func (p *scheduler) limiting() *scheduler {
	if p.slots() == unlimited {
		return p.host
	}
	return p
}

func (p *scheduler) hasWork() bool {
	return p.pending.First() != nil || p.yielders.First() != nil || p.ready.hasWork() || p.stealList.hasWork()
}

// oversubscribed reports whether a worker that holds a place should give it up.
func (p *scheduler) oversubscribed() bool {
	for ; p != nil; p = p.host {
		if running(p.state.Load()) > p.slots() || p.client.hasResumer() {
			return true
		}
	}
	return false
}

// notify sees to it that somebody comes for work that is visible. The calling
// goroutine has the pprof labels of from.
func (p *scheduler) notify(from *env) {
	if p.startSearcher(from) {
		goruntime.HurryWorker()
	}
}

// startSearcher is signal for a goroutine that may be about to block. It reports whether it started a worker.
func (p *scheduler) startSearcher(from *env) bool {
	for {
		state := p.state.Load()
		if searching(state) > 0 {
			return false
		}
		if running(state) >= p.slots() {
			if !p.fixed && p.monitor.wake.Load() == nil {
				p.startMonitor(from)
			}
			return false
		}
		if p.state.CompareAndSwap(state, state+oneRunning+oneSearching) {
			p.startWorker(nil, from)
			return true
		}
	}
}

// release takes amount from state, and then passes on what that answered for.
func (p *scheduler) release(amount uint64, from *env) {
	state := p.state.Sub(amount)
	if searching(state) == 0 && p.hasWork() {
		if p.startSearcher(from) && amount == oneSearching { // this goroutine has found a job
			goruntime.HurryWorker()
		}
	} else if running(state) == 0 {
		p.monitor.wakeIfRunning()
	}
}

// launch runs the claimed job j on a new worker, even if all places are taken.
func (p *scheduler) launch(j *Job) {
	p.state.Add(oneRunning)
	p.startWorker(j, nil)
}

// startWorker starts a worker whose place is already counted. With no first job, it is
// counted as searching too.
func (p *scheduler) startWorker(first *Job, from *env) {
	p.detector.addActive()
	if p.host == nil {
		atom.Go(func() {
			began := goruntime.MonotonicTime()
			p.runWorker(first, nil, from)
			goruntime.NoteWorkerLife(goruntime.MonotonicTime() - began)
		})
		return
	}
	if first != nil {
		p.host.launch(p.newHostedWorker(first, claimed))
		return
	}
	ticket := p.newHostedWorker(nil, queued)
	p.workerRequest.Store(ticket)
	p.host.submit(ticket)
}

// newHostedWorker returns a job of p's host that is a worker of p. It is nobody's child: the worker
// must come even if the Run is aborted, to hand back the place that was counted for it.
func (p *scheduler) newHostedWorker(first *Job, state uint64) *Job {
	ticket := NewCall(func(ctx context.Context) (struct{}, error) {
		host := ctx.(*Task)
		p.runWorker(first, host, host.env)
		return struct{}{}, nil
	}).Job
	ticket.env = newEnv(context.WithoutCancel(p.root.env.values), p.host)
	ticket.state.Init(internalJob | state)
	return ticket
}

// submit queues j for a goroutine that is not one of p's workers.
func (p *scheduler) submit(j *Job) {
	w := p.getWorker()
	w.enqueue(j)
	w.deque.MakePublic()
	p.putWorker(w)
}

// getWorker returns a Worker that no goroutine is using. Its queue may hold futures.
func (p *scheduler) getWorker() *worker {
	for i := range p.freeWorkers {
		if w := p.freeWorkers[i].Load(); w != nil && p.freeWorkers[i].CompareAndSwap(w, nil) {
			return w
		}
	}
	w := new(worker)
	w.init(p)
	return w
}

// putWorker keeps w for reuse if there is room. If not, the board keeps it until its
// queue is empty.
func (p *scheduler) putWorker(w *worker) {
	for i := range p.freeWorkers {
		if p.freeWorkers[i].Load() == nil && p.freeWorkers[i].CompareAndSwap(nil, w) {
			return
		}
	}
}
