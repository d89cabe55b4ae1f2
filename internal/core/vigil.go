package core

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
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
// go on. Whoever brings the count to zero looks at every nap. If none has ended, and nobody has
// been counted since, none ever will.
type vigil struct {
	still func()
	count atomic.Uint64 // how many are awake, and above that, how many times it has risen

	mu   sync.Mutex
	naps map[*nap]struct{}
}

const (
	oneAwake uint64 = 1
	oneRise  uint64 = 1 << 32
)

// KeepVigil has still called when all the work of a Run waits for the rest of it, or for a
// promise that is read under [Inside]. The Run's function must call it first, with its context.
func KeepVigil(run context.Context, still func()) {
	root := run.(*Task)
	v := &vigil{still: still, naps: map[*nap]struct{}{}}
	v.rise()
	root.env.pool.vigil = v
}

// Inside is a context for reading a promise that only the work of the reader's Run will complete.
type Inside struct{ context.Context }

func (v *vigil) rise() {
	if v != nil {
		v.count.Add(oneRise + oneAwake)
	}
}

func (v *vigil) fall() {
	if v != nil {
		if count := v.count.Add(^(oneAwake - 1)); count%oneRise == 0 && v.isStill(count) {
			v.still()
		}
	}
}

func (v *vigil) isStill(count uint64) bool {
	v.mu.Lock()
	naps := len(v.naps)
	v.mu.Unlock()
	// Nearly always somebody is about to wake. Giving way for about as long as a look at every
	// nap would take keeps a long chain of waits from taking quadratic time.
	for range naps / 16 {
		if runtime.Gosched(); v.count.Load() != count {
			return false
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for n := range v.naps {
		if isClosed(n.latch) || n.reader != nil && Ended(n.reader) {
			return false
		}
	}
	return naps > 0 && v.count.Load() == count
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
