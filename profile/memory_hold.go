package profile

import (
	"runtime"
	"slices"
	"time"
)

// This file decides how long memory is in use. A frame holds a block while it can use it.
//
// Go does not say which of its variables a function will read again. So a function holds the memory that it
// receives until it returns, unless the collector shows, at one of the function's later forks, that the memory
// has been freed.

// holdings is the memory that a frame holds.
type holdings struct {
	held          []*block
	growth               // of held
	fresh         int64  // how many bytes were first seen in the frame
	declared      int    // how often the frame has declared Bytes
	declaredBlock *block // the block for the latest of those declarations
}

// size returns the blocks that value points to. New blocks are allocated by the next strand to end.
func (t *thread) size(value any, site int) []*block {
	r := t.r
	if value == nil || r.memory == nil {
		return nil
	}
	// Follow pointers only if no other task can be changing them. A paused thread cannot resume while we hold
	// the lock, but a running thread or an unrecorded future cannot be stopped.
	blocks, complete := r.memory.size(value, block{site: site, first: r.count, last: r.count}, r.running <= 1 && r.unrecordedFutures == 0)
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

// backdate moves the allocation of blocks from the strand numbered from to the earlier strand numbered to.
func backdate(blocks []*block, from, to int64) {
	for _, b := range blocks {
		if b.first == from {
			b.first = min(to, from)
		}
	}
}

// hold makes the frame at level hold blocks. If an earlier operand has used and dropped a block, the block must
// have existed before the fork. It is then held by the frame that made the fork.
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
		f.held, f.added = append(f.held, b), f.added+b.reachable
	}
}

// drop ends the innermost frame's hold on b. The next strand to end is the last that can use b.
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

// sweep runs the collector and drops the blocks that it has freed, if the innermost frame holds significantly
// more than at its last sweep. Likewise it finds out which results of futures are still alive after they were
// read.
//
// A frame that holds only one block is probably not in a loop, and is not worth a collection, unless more says
// that the caller is about to add another block.
func (t *thread) sweep(more bool) {
	f, m := t.top(), t.r.memory
	if m == nil {
		return
	}
	own, retained := f.isSignificant() && (more || len(f.held) > 1), m.isSignificant()
	if !own && !retained {
		return
	}
	collected := t.r.collect()
	if own {
		f.held = f.removeCollected(f.held, t.drop)
	}
	if retained {
		m.retained = m.removeCollected(m.retained, func(*block) {})
		for _, b := range m.retained {
			if collected {
				b.last, b.pinned = t.r.count, true
			}
		}
	}
}

// collect runs the collector and reports true, unless collections have already taken a fifth as long as the
// work.
func (r *recorder) collect() bool {
	if r.memory.collecting > r.work/5+time.Millisecond {
		return false
	}
	began := r.now()
	runtime.GC()
	r.memory.collecting += r.now() - began
	return true
}

// growth counts the bytes of a list of blocks: those that survived the last sweep, and those added since.
type growth struct{ added, survived int64 }

func (g *growth) isSignificant() bool { return g.added >= g.survived/8+32<<10 }

// removeCollected removes the blocks that have been collected, and calls removed for each.
func (g *growth) removeCollected(blocks []*block, removed func(*block)) []*block {
	*g = growth{}
	return slices.DeleteFunc(blocks, func(b *block) bool {
		if b.isCollected() {
			removed(b)
			return true
		}
		g.survived += b.reachable
		return false
	})
}

// retain notes the results of a future that has been read for the first time. The future may keep them alive
// after its reader has returned.
func (m *memory) retain(blocks []*block) {
	for _, b := range blocks {
		m.retained, m.added = append(m.retained, b), m.added+b.reachable
	}
	unpin(blocks)
}

// declare makes the innermost frame hold memory that no pointer leads to.
func (t *thread) declare(bytes int64, site int) {
	const maxBlocks = 1 << 10 // a frame's further declarations are added to its last block
	f := t.top()
	if f.declared++; f.declared <= maxBlocks {
		f.declaredBlock = &block{site: site, first: t.r.count, last: t.r.count}
		t.r.memory.open = append(t.r.memory.open, f.declaredBlock)
		t.hold(t.level, []*block{f.declaredBlock})
	}
	f.declaredBlock.bytes += max(bytes, 0)
	f.fresh += max(bytes, 0)
}

// pin keeps the blocks of a future's result open until the future is read or the blocks are collected. It
// returns a copy of the list.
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
