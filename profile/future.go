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
	spawn mark
	work  time.Duration // the recorder's, when it was made

	speculative    bool
	started, ended bool
	end            mark
	endedAt        time.Duration
	results        []*block

	read      bool
	lingers   bool // its results are on the list of those that may
	cutShort  bool // its context ended first, by an abort further up
	aborted   bool // it was itself, before it was read
	abortedAt int64
}

func (t *thread) Spawn(speculative bool) profhook.Future {
	now := t.enter()
	defer t.leave()
	r, maker := t.r, t.top()
	f := &future{r: r, site: r.sites.caller(maker.site), fate: maker.fate, depth: maker.depth + 1, speculative: speculative, spawn: t.cut(now)}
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
	f.ended, f.end, f.endedAt = true, t.cutLast(now), now
}

func (f *future) Run(fn func(), results func() (any, bool)) {
	f.r.Lock()
	f.started = true
	t := f.r.newThread(frame{site: f.site, fate: f.fate, depth: f.depth, after: []link{{f.spawn, ForkEdge}}}, f)
	f.r.Unlock()
	defer func() {
		now := f.r.now()
		result, cutShort := results()
		f.r.Lock()
		defer f.r.Unlock()
		t.release()
		f.complete(t, now, result)
		f.cutShort = cutShort
		f.r.running--
	}()
	profhook.With(t, func() {
		t.resume()
		fn()
	})
}

func (f *future) Skip() {
	f.r.Lock()
	defer f.r.Unlock()
	f.logUnstarted(f.r.waste(f.site, f.work, nil))
}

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

// own returns the record behind f if it is of this recording, and otherwise nil.
func (t *thread) own(f profhook.Future) *future {
	if own, ok := f.(*future); ok && own.r == t.r {
		return own
	}
	return nil
}

func (t *thread) Abort(of profhook.Future, sample profhook.Sampler) {
	now := t.enter()
	f := t.own(of)
	if f == nil || f.read || f.aborted {
		t.r.Unlock()
		return
	}
	defer t.leave()
	f.abort(t.cut(now).number)
	if sample != nil && !f.started {
		f.logUnstarted(t.r.waste(f.site, f.work, sample))
	}
}

func (t *thread) Pause(busy bool) {
	now := t.enter()
	defer t.leave()
	t.sweep(false)
	t.cut(now)
	if t.busy = busy; !busy {
		t.r.running--
	}
}

func (t *thread) Resume(of profhook.Future, used bool) {
	now := t.enter()
	defer t.leave()
	if !t.busy {
		t.r.running++
		t.r.noteCrowd()
	}
	if f := t.own(of); f == nil {
		t.log(Strand{Cost: now - t.began, Waits: true})
	} else if used {
		t.read(f)
	}
}

// read has the next strand follow f.
func (t *thread) read(f *future) {
	if !f.ended {
		return
	}
	if f.aborted { // it succeeded all the same
		f.aborted = false
		f.r.sites.list[f.site].Discarded--
	}
	if !f.read && f.speculative {
		f.r.sites.list[f.site].Kept++
	}
	if !f.lingers && len(f.results) > 0 {
		t.r.memory.linger(f.results)
	}
	f.read, f.lingers = true, true
	t.top().after = append(t.top().after, link{f.end, ReadEdge})
	t.hold(t.level, f.results)
}

func (t *thread) Stranger() (ended func()) {
	add := func(n int) {
		t.r.Lock()
		defer t.r.Unlock()
		t.r.strangers += n
	}
	add(1)
	return func() { add(-1) }
}

func (t *thread) Watch(get func() profhook.Future) {
	const most = 16 // in one select
	if len(t.watched) == 0 {
		t.watchedAt = t.r.now()
	}
	if len(t.watched) < most {
		t.watched = append(t.watched, get)
	}
}

// cutAtWatch takes a strand that asked for Done channels to have waited for those of the
// futures that ended before now.
func (t *thread) cutAtWatch(now time.Duration) {
	watched := t.watched
	t.watched = nil
	waited := false
	for _, get := range watched {
		if f := t.own(get()); f != nil && f.ended && f.endedAt <= now && !f.aborted {
			if !waited {
				t.cut(t.watchedAt)
				t.began, waited = t.watchedAt, true
			}
			t.began = max(t.began, f.endedAt)
			t.read(f)
		}
	}
}
