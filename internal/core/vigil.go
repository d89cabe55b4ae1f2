package core

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A vigil notices when nothing in a Run can go on.
//
// It counts the goroutines that are awake: each from before it is started until it stops
// being a worker of the Run, except during a nap. That is a wait that only the Run's own work
// can end. Any other, on a channel, a lock or a deadline, leaves the goroutine awake.
//
// Queued work needs no count. A worker lends its place before it naps, so either somebody has
// been started for the work, or all the places belong to workers that are awake.
//
// So at a count of zero, only a goroutine whose nap has ended, and that has yet to notice, can
// go on. If no nap has ended, and nobody has been counted since, the Run has stalled: only a
// goroutine or a timer outside it can get it going again.
type vigil struct {
	fellToZero chan struct{} // has a token if the count has been zero since the watcher took one
	count      atomic.Uint64 // how many are awake, and above that, how many times it has risen

	mu   sync.Mutex
	naps map[*nap]struct{}
}

const (
	oneAwake uint64 = 1
	oneRise  uint64 = 1 << 32
)

// KeepVigil returns a watcher of a Run's stalls, in which all its work waits for the rest of it, or for a
// promise that is read under [Inside]. The Run's function must call it first, with its context.
func KeepVigil(run context.Context) *StallWatcher {
	root := run.(*Task)
	v := &vigil{fellToZero: make(chan struct{}, 1), naps: map[*nap]struct{}{}}
	v.rise()
	root.env.pool.vigil = v
	return &StallWatcher{vigil: v}
}

// Inside is a context for reading a promise that the work of the reader's Run is expected to complete.
type Inside struct{ context.Context }

func (v *vigil) rise() {
	if v != nil {
		v.count.Add(oneRise + oneAwake)
	}
}

func (v *vigil) fall() {
	if v != nil && v.count.Add(^(oneAwake-1))%oneRise == 0 {
		select {
		case v.fellToZero <- struct{}{}:
		default:
		}
	}
}

// A StallWatcher tells one goroutine, which is no worker of the Run, when the Run has stalled.
type StallWatcher struct {
	vigil  *vigil
	count  uint64        // the vigil's, at the last look
	lasted time.Duration // for how long it had been that
}

// Wait returns once nobody has been awake for a further period, with how long the stall has lasted
// in all. It reports false if stop is closed first.
func (w *StallWatcher) Wait(stop <-chan struct{}, period time.Duration) (lasted time.Duration, ok bool) {
	// Time is counted in ticks, so that a pause of the whole process counts for one only.
	const ticks = 20
	for quiet := 0; quiet < ticks; {
		var tick <-chan time.Time
		var fellToZero <-chan struct{}
		if count := w.vigil.count.Load(); count != w.count {
			w.count, w.lasted, quiet = count, 0, 0
		}
		if w.count%oneRise == 0 {
			tick = time.After(period / ticks)
		} else {
			fellToZero = w.vigil.fellToZero
		}
		select {
		case <-stop:
			return 0, false
		case <-fellToZero:
		case <-tick:
			if w.vigil.count.Load() == w.count {
				quiet++
			}
		}
	}
	w.lasted += period
	return w.lasted, true
}

// StillStalled reports whether the stall that Wait found goes on, with no goroutine about to wake.
func (w *StallWatcher) StillStalled() bool {
	v := w.vigil
	v.mu.Lock()
	defer v.mu.Unlock()
	for n := range v.naps {
		if isClosed(n.latch) || n.reader != nil && Ended(n.reader) {
			return false
		}
	}
	return len(v.naps) > 0 && v.count.Load() == w.count
}

// A nap lasts until its latch is closed, or its reader's context ends. The nil one does nothing.
type nap struct {
	vigil  *vigil
	latch  <-chan struct{}
	reader context.Context // nil in a join
}

// napOf returns the nap in which waiter's goroutine waits for j, or nil if that wait is none.
func (j *Job) napOf(reader context.Context, waiter *Task, inside bool) *nap {
	if waiter == nil || waiter.Mine() == nil {
		return nil
	}
	p := waiter.worker.pool
	if p.vigil == nil || !inside && (j.env.pool != p || j.keeper() != nil) || reader != nil && !sameDeadline(reader, p.root) {
		return nil
	}
	return &nap{vigil: p.vigil, latch: j.whenClosed(), reader: reader}
}

func sameDeadline(a, b context.Context) bool {
	first, _ := a.Deadline()
	second, _ := b.Deadline()
	return first.Equal(second)
}

func (n *nap) begin() {
	if n != nil {
		n.vigil.mu.Lock()
		n.vigil.naps[n] = struct{}{}
		n.vigil.mu.Unlock()
		n.vigil.fall()
	}
}

func (n *nap) end() {
	if n != nil {
		n.vigil.rise()
		n.vigil.mu.Lock()
		delete(n.vigil.naps, n)
		n.vigil.mu.Unlock()
	}
}
