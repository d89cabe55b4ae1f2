package profile

import (
	"math"
	"time"

	"github.com/tarai/tarai/internal/profhook"
)

// A future is the [profhook.Future] of a future or a promise.
type future struct {
	r     *recorder
	site  int
	fate  Fate
	depth int
	spawn mark          // the strand that ended where the future was made
	work  time.Duration // the recorder's work at that point

	speculative    bool
	started, ended bool
	end            mark // its last strand
	endedAt        time.Duration
	results        []*block // the memory of its result

	read            bool
	retained        bool  // its results have been added to memory.retained
	ancestorAborted bool  // its context ended before it did, by an abort further up the tree
	aborted         bool  // it was aborted itself, before it was read
	abortedAt       int64 // the number of the strand that aborted it
}

func (t *thread) Spawn(speculative bool) profhook.Future {
	now := t.enter()
	defer t.leave()
	r, maker := t.r, t.top()
	f := &future{r: r, site: r.sites.caller(maker.site), fate: maker.fate, depth: maker.depth + 1, speculative: speculative, spawn: t.endStrand(now)}
	if f.work = r.work; speculative {
		f.fate = Kept
	}
	r.sites.list[f.site].Calls++
	return f
}

func (t *thread) Resolve(result any) profhook.Future {
	now := t.enter()
	defer t.leave()
	f := &future{r: t.r, started: true, read: true}
	if t.r.memory != nil && result != nil {
		f.site = t.r.sites.caller(t.top().site)
	}
	f.complete(t, now, result)
	return f
}

func (f *future) complete(t *thread, now time.Duration, result any) {
	f.results = pin(t.size(result, f.site))
	f.ended, f.end, f.endedAt = true, t.endLastStrand(now), now
}

func (f *future) Run(fn func(), results func() (any, bool)) {
	f.r.Lock()
	f.started = true
	t := f.r.newThread(frame{site: f.site, fate: f.fate, depth: f.depth, after: []link{{f.spawn, ForkEdge}}}, f)
	f.r.Unlock()
	defer func() {
		now := f.r.now()
		result, ancestorAborted := results()
		f.r.Lock()
		defer f.r.Unlock()
		t.release()
		f.complete(t, now, result)
		f.ancestorAborted = ancestorAborted
		f.r.running--
	}()
	profhook.With(t, func() {
		t.startClock()
		fn()
	})
}

func (f *future) Skip() {
	f.r.Lock()
	defer f.r.Unlock()
	f.logUnstarted(f.r.wastedStrand(f.site, f.work, nil))
}

// logUnstarted logs the wasted strand s in place of f's function, unless that function has started.
func (f *future) logUnstarted(s Strand) {
	if !f.started {
		f.started, s.Depth = true, f.depth
		f.abort(math.MaxInt64)
		f.r.append(s, f, []link{{f.spawn, ForkEdge}})
	}
}

func (f *future) abort(at int64) {
	if !f.aborted {
		f.aborted, f.abortedAt = true, at
		f.r.sites.list[f.site].Discarded++
		unpin(f.results)
	}
}

// ownFuture returns f as a *future if it belongs to this recording, and otherwise nil.
func (t *thread) ownFuture(f profhook.Future) *future {
	if own, ok := f.(*future); ok && own.r == t.r {
		return own
	}
	return nil
}

func (t *thread) Abort(of profhook.Future, sample profhook.Sampler) {
	now := t.enter()
	f := t.ownFuture(of)
	if f == nil || f.read || f.aborted {
		t.r.Unlock()
		return
	}
	defer t.leave()
	f.abort(t.endStrand(now).number)
	if sample != nil && !f.started {
		f.logUnstarted(t.r.wastedStrand(f.site, f.work, sample))
	}
}

func (t *thread) Pause(busy bool) {
	now := t.enter()
	defer t.leave()
	t.sweep(false)
	t.endStrand(now)
	if t.busy = busy; !busy {
		t.r.running--
	}
}

func (t *thread) Resume(of profhook.Future, used bool) {
	now := t.enter()
	defer t.leave()
	if !t.busy {
		t.r.running++
		t.r.checkContention()
	}
	if f := t.ownFuture(of); f == nil {
		t.log(Strand{Cost: now - t.began, Waits: true})
	} else if used {
		t.read(f)
	}
}

// read adds an edge from the end of f to the thread's next strand, which can then use f's result.
func (t *thread) read(f *future) {
	if !f.ended {
		return
	}
	if f.aborted { // the result is used after all, so the future was not discarded
		f.aborted = false
		f.r.sites.list[f.site].Discarded--
	}
	if !f.read && f.speculative {
		f.r.sites.list[f.site].Kept++
	}
	if !f.retained && len(f.results) > 0 {
		t.r.memory.retain(f.results)
	}
	f.read, f.retained = true, true
	t.top().after = append(t.top().after, link{f.end, ReadEdge})
	t.hold(t.level, f.results)
}

func (t *thread) Stranger() (ended func()) {
	add := func(n int) {
		t.r.Lock()
		defer t.r.Unlock()
		t.r.unrecordedFutures += n
	}
	add(1)
	return func() { add(-1) }
}

func (t *thread) Watch(get func() profhook.Future) {
	const most = 16 // enough for one select
	if len(t.watched) == 0 {
		t.watchedAt = t.r.now()
	}
	if len(t.watched) < most {
		t.watched = append(t.watched, get)
	}
}

// splitStrandAtWatch handles a strand that asked for the Done channels of futures. A wait on a channel cannot
// be seen, so the strand is assumed to have waited for each of those futures that ended before now. The part of
// the strand before the wait is logged, and the rest follows the futures.
func (t *thread) splitStrandAtWatch(now time.Duration) {
	watched := t.watched
	t.watched = nil
	waited := false
	for _, get := range watched {
		if f := t.ownFuture(get()); f != nil && f.ended && f.endedAt <= now && !f.aborted {
			if !waited {
				t.endStrand(t.watchedAt)
				t.began, waited = t.watchedAt, true
			}
			t.began = max(t.began, f.endedAt)
			t.read(f)
		}
	}
}
