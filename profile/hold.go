package profile

import (
	"runtime"
	"slices"
	"time"
)

// Go does not say which of its variables a function will read again. So memory counts as
// usable until the function that received it returns, unless the collector shows, at one
// of that function's later forks, that it has gone.

// holdings is the memory that a frame can use.
type holdings struct {
	held  []*block
	added int64 // bytes, since the last sweep
	kept  int64 // bytes, at the last sweep
}

// size returns the blocks that value points to. New ones belong to the next strand to end.
func (t *thread) size(value any, site int) []*block {
	r := t.r
	if value == nil || r.memory == nil {
		return nil
	}
	// Only the lock stops a paused thread from going on, and none that is running can be stopped.
	blocks, complete := r.memory.size(value, block{site: site, first: r.count, last: r.count}, r.running <= 1)
	if !complete {
		r.shallow++
	}
	return blocks
}

// backdate gives the blocks that were new at one strand to an earlier one.
func backdate(blocks []*block, from, to int64) {
	for _, b := range blocks {
		if b.first == from {
			b.first = min(to, from)
		}
	}
}

// hold has the frame at level keep blocks. One that an earlier operand has used and
// dropped was there before the fork, so it goes to the function that made that.
func (t *thread) hold(level int, blocks []*block) {
	for _, b := range blocks {
		if b.closed || b.holder == t && b.level <= level {
			continue
		}
		at := level
		for b.holders == 0 && !b.pinned && at > 0 && t.frames[at].first > b.last {
			at--
		}
		if b.holder == nil || b.holder == t {
			b.holder, b.level = t, at
		}
		b.holders++
		f := t.frames[at]
		f.held, f.added = append(f.held, b), f.added+b.reach
	}
}

// drop ends the innermost frame's hold on b, with the next strand to end.
func (t *thread) drop(b *block) {
	b.holders--
	b.last = t.r.count
	if b.holder == t && b.level == t.level {
		b.holder = nil
	}
}

// release ends all the holds of the innermost frame.
func (t *thread) release() {
	f := t.top()
	for _, b := range f.held {
		t.drop(b)
	}
	clear(f.held)
	f.holdings = holdings{held: f.held[:0]}
}

// sweep drops what the collector has freed, if the innermost frame holds notably more than
// it did. It asks for a collection first, unless those have taken a fifth of the time.
func (t *thread) sweep() {
	const notable = 32 << 10
	f, m := t.top(), t.r.memory
	if f.added < f.kept/8+notable || len(f.held) < 2 {
		return
	}
	if m.collecting <= t.r.work/5+time.Millisecond {
		began := t.r.now()
		runtime.GC()
		m.collecting += t.r.now() - began
	}
	f.added, f.kept = 0, 0
	f.held = slices.DeleteFunc(f.held, func(b *block) bool {
		if b.gone() {
			t.drop(b)
			return true
		}
		f.kept += b.reach
		return false
	})
}

// pin returns a copy of a future's blocks, which then stay open until it is read or collected.
func pin(blocks []*block) []*block {
	for _, b := range blocks {
		b.pinned = true
	}
	return slices.Clone(blocks)
}

func unpin(blocks []*block) {
	for _, b := range blocks {
		b.pinned = false
	}
}
