package pool

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/profhook"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A run is the state of one call of [Pool.Run].
type run struct {
	scope   *core.Entry // above every handler's context
	kinds   []kind
	limited []*kind
	seats   []seat
	direct  bool           // units may wait in typed lanes: there is no profiler, and no session
	session remote.Session // nil unless the run spans processes
	over    chan struct{}  // closed once it has ended and every handler has returned

	// These are written under mu, and read for every unit.
	ended     atomic.Bool
	idlers    atomic.Int32
	unstarted atomic.Int32 // runners that wait for a place
	sharedTop atomic.Int64 // the best priority among limited kinds that have room; the highest if a seat is wanted
	_         atom.CacheLine

	mu          sync.Mutex
	ending      ending
	cleared     bool // it has ended, and its queues have been emptied
	idle        []*seat
	waits       map[*wait]struct{}
	away        map[uintptr]*handler             // by goroutine
	wanted      []*seat                          // see move.go
	nested      map[*core.Task]map[*ask]struct{} // the unsettled asks under each sched.Run in a handler
	seedKind    kind
	tickets     uint64
	boxes       int // boxed units in queues
	withdrawals int // of those
	stranded    map[address]*stranded
	lastRecord  profhook.Future
}

type ending struct {
	how    End
	result any
	err    error
	panic  any                  // from another process
	crash  *core.Call[struct{}] // has the panic or Goexit
}

// stranded is the units for one address that nobody can take.
type stranded struct {
	reason string
	counts Counts
	units  queue[*boxed]
}

func newRun(scope *core.Entry, bindings []binding, workers int) *run {
	r := &run{scope: scope, kinds: make([]kind, len(bindings)), direct: profhook.Current() == nil, over: make(chan struct{})}
	r.waits, r.away = map[*wait]struct{}{}, map[uintptr]*handler{}
	r.nested = map[*core.Task]map[*ask]struct{}{}
	r.seedKind.limit = unlimited
	for i, b := range bindings {
		limited := b.limit != unlimited
		if r.kinds[i] = (kind{binding: b, index: i, limited: limited}); limited {
			r.limited = append(r.limited, &r.kinds[i])
		}
	}
	r.sharedTop.Store(empty)
	r.seats = make([]seat, cmp.Or(workers, r.scope.Slots()))
	for i := len(r.seats) - 1; i >= 0; i-- {
		s := &r.seats[i]
		if s.init(r, i); i > 0 {
			r.idle = append(r.idle, s)
			s.idleAt = len(r.idle)
		}
	}
	r.idlers.Store(int32(len(r.idle)))
	return r
}

func (r *run) kindNamed(name string) *kind {
	for i := range r.kinds {
		if r.kinds[i].name == name {
			return &r.kinds[i]
		}
	}
	return nil
}

// conduct runs the seed, and waits for the end.
func (r *run) conduct(seed func(context.Context) error) ending {
	r.sow(seed)
	if crash := r.ending.crash; crash != nil {
		ctx := context.WithoutCancel(&r.scope.Task)
		if crash.Job.Await(ctx) == nil {
			_, _ = crash.Result(ctx) // which does not return
		}
	}
	if r.ending.panic != nil {
		panic(r.ending.panic)
	}
	return r.ending
}

func (r *run) sow(seed func(context.Context) error) {
	h := r.seats[0].newHandler(&r.scope.Task, nil, nil)
	h.pinned.Store(true)
	entry := core.EnterOn(&r.scope.Task, &r.scope.Task, h)
	err := core.ErrAborted // if it panics
	defer func() {
		entry.Leave()
		if err != nil {
			r.end(ending{how: Failed, err: err})
		}
		if r.finish(h, nil) {
			r.mu.Lock()
			r.handOver(h.seat)
			r.mu.Unlock()
		}
		r.await()
	}()
	err = seed(&entry.Task)
}

func (r *run) await() {
	if th := profhook.Current(); th != nil {
		th.Pause(false)
		defer func() { th.Resume(r.lastRecord, true) }()
		profhook.With(nil, r.await)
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

// record has the profiler, if it is recording, see a unit that is put as a future.
func (r *run) record(handle func(context.Context) error) func(context.Context) error {
	th := profhook.Current()
	if th == nil {
		return handle
	}
	f := th.Spawn(false)
	return func(ctx context.Context) (err error) {
		f.Run(func() { err = handle(ctx) }, func() (any, bool) { return nil, false })
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lastRecord = f
		return err
	}
}

func (r *run) failIfCancelled() {
	if err := r.scope.Check(); err != nil {
		r.end(ending{how: Failed, err: err})
	}
}

// end ends the run, and reports false if it already had.
func (r *run) end(e ending) bool {
	if r.ended.Load() {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.endLocked(e)
}

func (r *run) endLocked(e ending) bool {
	if r.ended.Swap(true) {
		return false
	}
	if err := r.scope.Check(); err != nil && (e.how != Stopped && e.crash == nil) {
		e = ending{how: Failed, err: err} // what a handler makes of being cancelled is no news
	}
	r.ending = e
	asks := r.clearQueues()
	for i := range r.seats {
		if w := r.seats[i].runner; w != nil {
			w.StartAndWatch() // the places may be held by work that has nothing to do with this run
		}
	}
	// Aborting an answer calls back for the lock.
	r.mu.Unlock()
	if e.how != Drained || r.session != nil {
		r.scope.Abort()
	}
	for _, a := range asks {
		a.job.AbortFuture()
	}
	r.mu.Lock()
	r.cleared = true
	r.endIfQuiet()
	return true
}

// endIfQuiet ends the run if every seat is idle, and lets Run return once it has ended and
// no handler is left. It may let go of the lock meanwhile.
func (r *run) endIfQuiet() {
	switch {
	case len(r.idle) < len(r.seats):
	case !r.ended.Load():
		if r.session == nil && !r.mayGoOn() {
			r.endLocked(r.verdict())
		}
	case r.cleared && len(r.away) == 0:
		r.cleared = false
		close(r.over)
	}
}

func (r *run) verdict() ending {
	stuck := &StuckError{Waiting: int64(len(r.away))}
	for to, s := range r.stranded {
		left := Left{Kind: to.name, Worker: -1, Reason: s.reason}
		if to.targeted {
			left.Worker = to.worker
		}
		s.units.remove(func(b *boxed) bool {
			if !b.withdrawn() && (b.ask == nil || !b.ask.job.Ended()) {
				left.Units++
			}
			return false
		})
		if left.Units > 0 {
			stuck.Left = append(stuck.Left, left)
		}
	}
	if len(stuck.Left) == 0 && len(r.away) == 0 {
		return ending{how: Drained}
	}
	slices.SortFunc(stuck.Left, func(a, b Left) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Worker, b.Worker)) })
	return ending{how: Stuck, err: stuck}
}

// destination describes a unit of the kind k for the address to. k is nil if the kind has no handler.
func (r *run) destination(k *kind, to address) remote.Destination {
	if k == nil {
		return remote.Destination{}
	}
	missing := to.targeted && (to.worker < 0 || to.worker >= len(r.seats))
	return remote.Destination{HasHandler: true, Limit: k.limit, TargetMissing: missing, Target: to.worker, Workers: len(r.seats)}
}

func (r *run) strand(b *boxed, to address, reason string) {
	if r.stranded == nil {
		r.stranded = map[address]*stranded{}
	}
	s := r.stranded[to]
	if s == nil {
		s = &stranded{reason: reason}
		r.stranded[to] = s
	}
	r.tickets++
	s.units.push(entry[*boxed]{rank{0, r.tickets}, b})
	b.counts = &s.counts
	b.counts.Queued++
}

// removeBoxed takes the units for which gone is true out of every queue of boxed ones.
func (r *run) removeBoxed(gone func(*boxed) bool) {
	remove := func(q *queue[*boxed]) int {
		before := q.len()
		q.remove(gone)
		r.boxes -= before - q.len()
		return before - q.len()
	}
	for i := range r.seats {
		s := &r.seats[i]
		for k := range s.own {
			s.call(-remove(&s.own[k]))
		}
		s.mu.Lock()
		remove(&s.asked.queue)
		s.setFront(len(r.kinds), s.asked.front())
		s.mu.Unlock()
	}
	for _, k := range r.limited {
		remove(&k.shared)
	}
	for s := range maps.Values(r.stranded) {
		remove(&s.units)
	}
	r.publishShared()
}

// noteWithdrawal clears out withdrawn units once they are half of the boxed ones.
func (r *run) noteWithdrawal() {
	if r.withdrawals++; r.withdrawals > roomy+len(r.seats) && 2*r.withdrawals > r.boxes {
		before := r.boxes
		r.removeBoxed((*boxed).withdrawn)
		r.withdrawals -= before - r.boxes
	}
}

// clearQueues drops every queued unit, and returns those that have answers.
func (r *run) clearQueues() (asks []*ask) {
	r.removeBoxed(func(b *boxed) bool {
		if !b.withdrawn() {
			b.counts.Queued--
			b.counts.Dropped++
			if b.counts = nil; b.ask != nil {
				asks = append(asks, b.ask)
			}
		}
		return true
	})
	for i := range r.seats {
		s := &r.seats[i]
		s.mu.Lock()
		for k := range r.kinds {
			r.kinds[k].counts.Dropped += int64(s.lanes[k].len())
			s.lanes[k].clear()
			s.setFront(k, noRank)
		}
		s.mu.Unlock()
	}
	return asks
}

func (r *run) stats() Stats {
	if r.session != nil {
		return r.remoteStats()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	stats := Stats{Workers: len(r.seats), Kinds: map[string]Counts{}}
	add := func(name string, c Counts) {
		sum := stats.Kinds[name]
		sum.add(c)
		stats.Kinds[name] = sum
		stats.add(c)
	}
	for i := range r.seats {
		s := &r.seats[i]
		s.mu.Lock()
		for k := range r.kinds {
			t := s.tallies[k]
			add(r.kinds[k].name, Counts{Queued: int64(s.lanes[k].len()), Running: t.started - t.done, Done: t.done})
		}
		s.mu.Unlock()
	}
	for k := range r.kinds {
		add(r.kinds[k].name, r.kinds[k].counts)
	}
	for to, s := range r.stranded {
		add(to.name, s.counts)
	}
	return stats
}
