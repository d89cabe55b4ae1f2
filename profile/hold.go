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
	held []*block
	growth
	fresh    int64  // bytes that were first seen in it
	declared int    // how often it has declared Bytes
	opaque   *block // the last of those
}

// size returns the blocks that value points to. New ones belong to the next strand to end.
func (t *thread) size(value any, site int) []*block {
	r := t.r
	if value == nil || r.memory == nil {
		return nil
	}
	// Only the lock stops a paused thread from going on, and none that is running can be stopped.
	blocks, complete := r.memory.size(value, block{site: site, first: r.count, last: r.count}, r.running <= 1 && r.strangers == 0)
	if !complete {
		r.shallow++
	}
	for _, b := range blocks {
		if b.first == r.count {
			t.top().fresh += b.bytes
		}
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
// it did. In the same way it finds the results that futures are keeping after they were read.
//
// Unless more is to come, one block alone is no sign of a loop, and not worth a collection.
func (t *thread) sweep(more bool) {
	f, m := t.top(), t.r.memory
	if m == nil {
		return
	}
	own, lingering := f.notable() && (more || len(f.held) > 1), m.notable()
	if !own && !lingering {
		return
	}
	collected := t.r.collect()
	if own {
		f.held = f.sift(f.held, t.drop)
	}
	if lingering {
		m.lingering = m.sift(m.lingering, func(*block) {})
		for _, b := range m.lingering {
			if collected {
				b.last, b.pinned = t.r.count, true
			}
		}
	}
}

// collect asks for a collection, unless those have taken a fifth of the time.
func (r *recorder) collect() bool {
	if r.memory.collecting > r.work/5+time.Millisecond {
		return false
	}
	began := r.now()
	runtime.GC()
	r.memory.collecting += r.now() - began
	return true
}

// growth is that of a list of blocks, in bytes.
type growth struct{ added, kept int64 }

func (g *growth) notable() bool { return g.added >= g.kept/8+32<<10 }

// sift removes the blocks that have been collected.
func (g *growth) sift(blocks []*block, removed func(*block)) []*block {
	*g = growth{}
	return slices.DeleteFunc(blocks, func(b *block) bool {
		if b.gone() {
			removed(b)
			return true
		}
		g.kept += b.reach
		return false
	})
}

// linger notes the results of a future that has been read for the first time.
func (m *memory) linger(blocks []*block) {
	for _, b := range blocks {
		m.lingering, m.added = append(m.lingering, b), m.added+b.reach
	}
	unpin(blocks)
}

// declare has the innermost frame hold bytes that no pointer leads to.
func (t *thread) declare(bytes int64, site int) {
	const apart = 1 << 10 // a loop that declares more than these adds to the last
	f := t.top()
	if f.declared++; f.declared <= apart {
		f.opaque = &block{site: site, first: t.r.count, last: t.r.count}
		t.r.memory.open = append(t.r.memory.open, f.opaque)
		t.hold(t.level, []*block{f.opaque})
	}
	f.opaque.bytes += max(bytes, 0)
	f.fresh += max(bytes, 0)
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
