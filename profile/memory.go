package profile

import (
	"cmp"
	"runtime/metrics"
	"slices"
	"time"
	"weak"

	"github.com/tarai/tarai/profile/internal/heapwalk"
)

// A memory tracks the heap objects that the recording has seen, grouped in blocks.
//
// It keeps none of the objects alive, so the address of a freed object may come back as another object. But a
// block is what could be reached from one root, and as long as the root has not been collected, neither has the
// rest. So one weak pointer to the root shows whether the entries for all of a block's objects are still valid.
type memory struct {
	shapes     heapwalk.Shapes
	objects    heapwalk.Table[seenObject]
	open       []*block      // the blocks that have not yet become Allocations
	roots      []*block      // the result of the last call of size, reused by the next
	walks      int64         // numbers the traversals; see block.visited
	retained   []*block      // the results of futures that have been read, and may still be alive
	growth                   // of retained
	collecting time.Duration // spent in collections that the recording asked for
}

// A block is a group of objects that were first seen together, and are assumed to be freed together.
type block struct {
	root        weak.Pointer[byte]
	rootObject  *seenObject // nil for declared Bytes, and once the block is closed
	bytes       int64
	reachable   int64    // bytes, plus roughly those of the blocks that it points to
	refs        []*block // the blocks that it points to
	site        int
	first, last int64 // the numbers of the first and the last strand that can use it

	holders int     // how many frames hold it
	holder  *thread // the thread of one of those frames
	level   int     // the level of that frame
	pinned  bool    // a future keeps it, as its result

	split        bool   // it was part of another block, until it was reached in a second way
	closed       bool   // it has become an Allocation
	visited      int64  // the last traversal that visited it, or found its root alive
	lastReferrer *block // the last block that added it to refs, to avoid duplicates
}

// A seenObject is what is known of one heap object: its block, and the range of offsets in it that has been
// seen.
type seenObject struct {
	block  *block
	lo, hi uintptr
}

func newMemory() *memory {
	heapwalk.Supported() // the first call is slow, and must not be in the cost of a strand
	return new(memory)
}

func (b *block) isCollected() bool { return b.rootObject != nil && b.root.Value() == nil }

// size returns a block for each pointer in *value. A new block starts as a copy of model. Unless deep is set,
// size does not read what the pointers point to, and complete is false if it may therefore have missed some
// memory.
func (m *memory) size(value any, model block, deep bool) (roots []*block, complete bool) {
	clear(m.roots)
	m.roots, complete = m.roots[:0], true
	if !heapwalk.Supported() {
		return nil, false
	}
	m.walks++
	m.shapes.Of(value).Pointers(func(r heapwalk.Region) {
		if r.Flat() || deep {
			m.roots = append(m.roots, m.blockOfRoot(r, &model))
		} else if complete = false; !r.IsMap() {
			m.roots = append(m.roots, m.blockOfRoot(r.Opaque(), &model))
		}
	})
	return m.roots, complete
}

// blockOfRoot returns the block for a region that a sized value points to.
func (m *memory) blockOfRoot(r heapwalk.Region, model *block) *block {
	s := m.objects.Of(r)
	if !m.isCurrent(s) {
		return m.newBlock(r, *model, nil)
	}
	b := m.splitOff(r, s)
	m.fill(b, nil, r)
	return b
}

// isCurrent reports whether s describes the object that is now at its address, and is in an open block.
func (m *memory) isCurrent(s *seenObject) bool {
	b := s.block
	if b == nil || b.closed || b.visited != m.walks && b.isCollected() {
		return false
	}
	b.visited = m.walks
	return true
}

// splitOff returns the block for a known object that has been reached in a new way. If the object is inside a
// block, it becomes the root of a new block, because it may outlive the rest. A block that was split off is not
// split again, or else walking down a list would take quadratic time.
func (m *memory) splitOff(r heapwalk.Region, s *seenObject) *block {
	old := s.block
	if old.rootObject == s || old.split {
		return old
	}
	b := m.newBlock(r, block{site: old.site, first: old.first, last: old.last, split: true}, old)
	old.refs = append(old.refs, b)
	return b
}

// newBlock makes a block with the root r, and fills it.
func (m *memory) newBlock(r heapwalk.Region, model block, from *block) *block {
	b := &model
	b.root, b.rootObject, b.visited = weak.Make((*byte)(r.Start)), m.objects.Of(r), m.walks
	m.open = append(m.open, b)
	m.fill(b, from, r)
	return b
}

// fill adds to b the objects that can be reached from root and are in no block, or are in the block from, which
// may be nil. It makes b refer to the other blocks that it reaches.
func (m *memory) fill(b, from *block, root heapwalk.Region) {
	pending := make([]heapwalk.Region, 0, 16)
	reach := func(r heapwalk.Region) {
		s := m.objects.Of(r)
		lo, hi := r.Extent()
		seen := s.block == b || m.isCurrent(s)
		switch {
		case !seen:
			*s = seenObject{b, lo, lo}
		case s.block == from && s != from.rootObject:
			from.bytes -= int64(s.hi - s.lo)
			b.grow(s.hi - s.lo)
			s.block, seen = b, false
		case s.block != b && from == nil:
			b.refer(m.splitOff(r, s))
		case s.block != b:
			b.refer(s.block)
		}
		if !r.Flat() {
			if !seen {
				pending = append(pending, r)
			} else if lo < s.lo || hi > s.hi {
				pending = r.Outside(s.lo, s.hi, pending)
			}
		}
		lo, hi = min(lo, s.lo), max(hi, s.hi)
		s.block.grow(hi - lo - (s.hi - s.lo))
		s.lo, s.hi = lo, hi
	}
	var budget walkBudget
	for reach(root); len(pending) > 0 && budget.spend(); {
		r := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		r.Pointers(reach)
	}
}

// A walkBudget ends a walk that has met more objects than the heap held. That happens if another goroutine is
// adding to a list faster than the walk can follow it.
type walkBudget struct{ steps, limit uint64 }

func (w *walkBudget) spend() bool {
	const short = 1 << 14 // a shorter walk is not worth the cost of asking the runtime
	if w.steps++; w.steps == short {
		objects := []metrics.Sample{{Name: "/gc/heap/objects:objects"}}
		metrics.Read(objects)
		w.limit = short + 2*objects[0].Value.Uint64() // an array may be met in several parts
	}
	return w.steps < short || w.steps < w.limit
}

func (b *block) grow(bytes uintptr) {
	b.bytes += int64(bytes)
	b.reachable += int64(bytes)
}

func (b *block) refer(to *block) {
	const most = 1 << 50 // a shared block is counted once for each path to it, so the sum could overflow
	if to.lastReferrer != b {
		to.lastReferrer, b.refs, b.reachable = b, append(b.refs, to), min(b.reachable+to.reachable, most)
	}
}

// closeUnused turns blocks into Allocations, and appends them to heap. It closes the blocks that no later
// strand can use, or every block if all is set.
func (m *memory) closeUnused(heap []Allocation, l *strandLog, all bool) []Allocation {
	if m == nil {
		return heap
	}
	const unknown = 1<<63 - 1
	type use struct {
		block *block
		last  int64
	}
	uses := make([]use, len(m.open))
	for i, b := range m.open {
		if uses[i] = (use{b, b.last}); b.holders > 0 || b.pinned && !b.isCollected() {
			uses[i].last = unknown
		}
		b.lastReferrer = nil
	}
	// A block is in use as long as any block that reaches it, so start from the blocks that are used last.
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(b.last, a.last) })
	m.walks++
	var reached []*block
	for _, u := range uses {
		for reached = append(reached, u.block); len(reached) > 0; {
			b := reached[len(reached)-1]
			if reached = reached[:len(reached)-1]; b.visited == m.walks {
				continue
			}
			b.visited, reached = m.walks, append(reached, b.refs...)
			if u.last != unknown || all {
				if b.bytes > 0 {
					heap = append(heap, Allocation{Bytes: b.bytes, Site: b.site, By: l.index(b.first), Users: []int{l.index(u.last)}})
				}
				b.closed, b.refs, b.rootObject, b.holder = true, nil, nil, nil
			}
		}
	}
	m.open = slices.DeleteFunc(m.open, func(b *block) bool { return b.closed })
	m.retained = slices.DeleteFunc(m.retained, func(b *block) bool { return b.closed })
	m.objects.Prune(func(s *seenObject) bool { return s.block != nil && !s.block.closed })
	return heap
}
