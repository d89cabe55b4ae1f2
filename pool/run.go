package pool

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/profhook"
)

// A run is the state of one call of [Pool.Run] or [Pool.Work].
type run struct {
	scope   *core.Entry // the ancestor of every handler's context
	kinds   []kind
	workers []worker
	over    chan struct{} // closed when the run has ended and every handler has returned

	// These are set when the backend is opened.
	backend   backend
	fastPath  bool // units may be put in typed queues
	idleScans int  // how many other workers a worker with no units scans before it goes idle

	// Runners read these for every unit, without a lock.
	ended          atomic.Bool  // written under mu
	idleCount      atomic.Int32 // the workers that are idle or about to be; written under mu
	pendingRunners atomic.Int32 // the runners that are waiting for a slot of the scheduler
	sharedTop      atomic.Int64 // see publishSharedTop; written under mu
	_              atom.CacheLine

	dispatcher
}

// A kind is a registered handler, with its state in one run.
type kind struct {
	registration
	index   int  // in run.kinds
	limited bool // it has a Limit, even if the remote backend has taken that over

	// The other fields are guarded by run.mu. These belong to the local backend.
	permitsTaken  int
	permitWaiters queue[*handler] // the suspended handlers that wait for a permit alone, without a worker
	shared        queue[*boxed]   // if the kind has a limit, its units that have no target
	counts        Counts          // of its boxed units, and of all its suspended handlers

	// See noteDependency.
	dependsOn []bool // by index, the kinds whose answers its handlers have waited for
	recursive bool   // it depends on itself, directly or through other kinds

	// These record what stall.go has learnt about the kind's handlers.
	sharesWorker bool // they give up the worker whenever an answer is outstanding
	sharesPermit bool // they give up the permit too
	evictions    evictionHistory
}

func (k *kind) atLimit() bool { return k.permitsTaken >= k.limit }

// newRun returns a run that has no backend yet. Worker 0 is reserved for the seed, and the others are idle.
func newRun(scope *core.Entry, registrations []registration, workers int) *run {
	r := &run{scope: scope, kinds: make([]kind, len(registrations)), over: make(chan struct{})}
	r.waits, r.suspended = map[*wait]struct{}{}, map[uintptr]*handler{}
	r.nestedAsks = map[*core.Task]map[*ask]struct{}{}
	r.seedKind.limit = unlimited
	for i, reg := range registrations {
		r.kinds[i] = kind{registration: reg, index: i, limited: reg.limit != unlimited}
	}
	r.sharedTop.Store(noPriority)
	r.workers = make([]worker, cmp.Or(workers, r.scope.Slots()))
	for i := len(r.workers) - 1; i >= 0; i-- {
		w := &r.workers[i]
		if w.init(r, i); i > 0 {
			r.idle = append(r.idle, w)
			w.idlePosition = len(r.idle)
		}
	}
	r.idleCount.Store(int32(len(r.idle)))
	return r
}

// kindNamed returns nil if the kind has no handler.
func (r *run) kindNamed(name string) *kind {
	for i := range r.kinds {
		if r.kinds[i].name == name {
			return &r.kinds[i]
		}
	}
	return nil
}

// execute runs the seed and returns how the run ended. If a handler's panic or Goexit ended the run, execute
// repeats it on this goroutine.
func (r *run) execute(seed func(context.Context) error) ending {
	r.runSeedAndWait(seed)
	if crash := r.ending.crash; crash != nil {
		ctx := context.WithoutCancel(&r.scope.Task)
		if crash.Job.Await(ctx) == nil {
			_, _ = crash.Result(ctx) // panics or calls Goexit
		}
	}
	if r.ending.panic != nil {
		panic(r.ending.panic)
	}
	return r.ending
}

// runSeedAndWait calls seed as a handler on worker 0. It then waits until the run is over, even if seed panics.
func (r *run) runSeedAndWait(seed func(context.Context) error) {
	h := r.workers[0].newHandler(&r.scope.Task, nil, nil)
	h.pinned.Store(true)
	entry := core.EnterOn(&r.scope.Task, &r.scope.Task, h)
	err := core.ErrAborted // remains if seed panics
	defer func() {
		entry.Leave()
		if err != nil {
			r.end(ending{how: Failed, err: err})
		}
		if r.finish(h, nil) {
			r.mu.Lock()
			r.releaseWorker(h.worker)
			r.mu.Unlock()
		}
		r.waitUntilOver()
	}()
	err = seed(&entry.Task)
}

func (r *run) waitUntilOver() {
	if th := profhook.Current(); th != nil {
		// The profiler sees this wait as a read of the last unit that finished.
		th.Pause(false)
		defer func() { th.Resume(r.lastProfiled, true) }()
		profhook.With(nil, r.waitUntilOver)
		return
	}
	core.Blocking(&r.scope.Task, func() {
		select {
		case <-r.over:
		case <-r.scope.Done():
			r.failIfCancelled()
			<-r.over
		}
	})
}
