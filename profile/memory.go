package profile

import (
	"cmp"
	"runtime/metrics"
	"slices"
	"time"
	"weak"

	"github.com/tarai/tarai/profile/internal/heapwalk"
)

// memory is the program's objects that have been seen, in blocks.
//
// It keeps none of them alive, so an address may come back as another object. But a block
// is what could be reached from one root, and for as long as the root has not been
// collected, neither has the rest. So one weak pointer vouches for all of a block's slots.
type memory struct {
	shapes     heapwalk.Shapes
	slots      heapwalk.Table[slot]
	open       []*block
	roots      []*block // of the last value sized
	walks      int64
	lingering  []*block      // results of futures that have been read
	growth                   // of those
	collecting time.Duration // spent in collections that the recording asked for
}

// A block is objects that were first seen together, and are taken to be freed together.
type block struct {
	root        weak.Pointer[byte]
	rootSlot    *slot
	bytes       int64
	reach       int64 // roughly, with those of the blocks that it points to
	refs        []*block
	site        int
	first, last int64 // the numbers of strands that can use it

	holders int
	holder  *thread // one of them, and the level of its frame
	level   int
	pinned  bool

	split  bool  // it was part of another block, until a second one pointed to it
	closed bool  // it has become an Allocation
	alive  int64 // the last walk in which its root was
	noted  *block
}

// A slot is the part of an object that has been seen.
type slot struct {
	block  *block
	lo, hi uintptr
}

func newMemory() *memory {
	heapwalk.Supported() // the first call takes a while, which is to be in no strand
	return new(memory)
}

func (b *block) gone() bool { return b.rootSlot != nil && b.root.Value() == nil }

// size returns a block for each pointer in *value, made like the model if it is new. Unless
// deep, it reads nothing that they point to, and reports false if that left something out.
func (m *memory) size(value any, model block, deep bool) (roots []*block, complete bool) {
	clear(m.roots)
	m.roots, complete = m.roots[:0], true
	if !heapwalk.Supported() {
		return nil, false
	}
	m.walks++
	m.shapes.Of(value).Pointers(func(r heapwalk.Region) {
		if r.Flat() || deep {
			m.roots = append(m.roots, m.enter(r, &model))
		} else if complete = false; !r.IsMap() {
			m.roots = append(m.roots, m.enter(r.Opaque(), &model))
		}
	})
	return m.roots, complete
}

// enter returns the block for a root.
func (m *memory) enter(r heapwalk.Region, model *block) *block {
	s := m.slots.Of(r)
	if !m.vouches(s) {
		return m.claim(r, *model, nil)
	}
	b := m.share(r, s)
	m.fill(b, nil, r)
	return b
}

func (m *memory) vouches(s *slot) bool {
	b := s.block
	if b == nil || b.closed || b.alive != m.walks && b.gone() {
		return false
	}
	b.alive = m.walks
	return true
}

// share returns the block of a known object that has been reached anew. If that is inside
// a block, it becomes one of its own, since it may outlive the rest. That happens to an
// object only once, or walking down a list would take quadratic time.
func (m *memory) share(r heapwalk.Region, s *slot) *block {
	old := s.block
	if old.rootSlot == s || old.split {
		return old
	}
	b := m.claim(r, block{site: old.site, first: old.first, last: old.last, split: true}, old)
	old.refs = append(old.refs, b)
	return b
}

// claim makes a block of all that can be reached from r and is in no block, or in from.
func (m *memory) claim(r heapwalk.Region, model block, from *block) *block {
	b := &model
	b.root, b.rootSlot, b.alive = weak.Make((*byte)(r.Start)), m.slots.Of(r), m.walks
	m.open = append(m.open, b)
	m.fill(b, from, r)
	return b
}

func (m *memory) fill(b, from *block, root heapwalk.Region) {
	pending := make([]heapwalk.Region, 0, 16)
	reach := func(r heapwalk.Region) {
		s := m.slots.Of(r)
		lo, hi := r.Extent()
		seen := s.block == b || m.vouches(s)
		switch {
		case !seen:
			*s = slot{b, lo, lo}
		case s.block == from && s != from.rootSlot:
			from.bytes -= int64(s.hi - s.lo)
			b.grow(s.hi - s.lo)
			s.block, seen = b, false
		case s.block != b && from == nil:
			b.refer(m.share(r, s))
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

// A walkBudget ends a walk that has met more objects than the heap held. Another goroutine is then
// adding to a list, and may do so faster than it can be followed.
type walkBudget struct{ steps, limit uint64 }

func (w *walkBudget) spend() bool {
	const short = 1 << 14 // a walk of fewer steps is not worth asking the runtime
	if w.steps++; w.steps == short {
		objects := []metrics.Sample{{Name: "/gc/heap/objects:objects"}}
		metrics.Read(objects)
		w.limit = short + 2*objects[0].Value.Uint64() // an array may be met in several parts
	}
	return w.steps < short || w.steps < w.limit
}

func (b *block) grow(bytes uintptr) {
	b.bytes += int64(bytes)
	b.reach += int64(bytes)
}

func (b *block) refer(to *block) {
	const most = 1 << 50 // shared blocks are added each time, which could overflow
	if to.noted != b {
		to.noted, b.refs, b.reach = b, append(b.refs, to), min(b.reach+to.reach, most)
	}
}

// closeUnused appends to heap the blocks that no strand to come can use, or all of them.
func (m *memory) closeUnused(heap []Allocation, l *log, all bool) []Allocation {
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
		if uses[i] = (use{b, b.last}); b.holders > 0 || b.pinned && !b.gone() {
			uses[i].last = unknown
		}
		b.noted = nil
	}
	// A block lasts as long as the latest that reaches it.
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(b.last, a.last) })
	m.walks++
	var reached []*block
	for _, u := range uses {
		for reached = append(reached, u.block); len(reached) > 0; {
			b := reached[len(reached)-1]
			if reached = reached[:len(reached)-1]; b.alive == m.walks {
				continue
			}
			b.alive, reached = m.walks, append(reached, b.refs...)
			if u.last != unknown || all {
				if b.bytes > 0 {
					heap = append(heap, Allocation{Bytes: b.bytes, Site: b.site, By: l.index(b.first), Users: []int{l.index(u.last)}})
				}
				b.closed, b.refs, b.rootSlot, b.holder = true, nil, nil, nil
			}
		}
	}
	m.open = slices.DeleteFunc(m.open, func(b *block) bool { return b.closed })
	m.lingering = slices.DeleteFunc(m.lingering, func(b *block) bool { return b.closed })
	m.slots.Prune(func(s *slot) bool { return s.block != nil && !s.block.closed })
	return heap
}
