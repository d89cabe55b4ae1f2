package core

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/fence"
)

// stack holds the operands that one worker has forked and not yet joined. Its
// owner pushes and pops the newest; thieves take the oldest.
//
// Cells below head are stolen, and those from head up to size are waiting. A thief
// reads gate, then size, and steals by a compare-and-swap that advances head. The
// owner pops by lowering size and then reading gate; if that leaves no other cell
// waiting, it must also win a compare-and-swap that changes the tag. So of an owner
// and a thief after the same cell, the thief sees the lower size, or the owner sees
// the higher head, or they meet at the compare-and-swap. This is the deque of
// Arora, Blumofe and Plaxton.
//
// That argument needs a barrier between the owner's write and its read, which
// would be most of the cost of a fork. So a stack that has gone a while with no
// thief is made private: nobody may steal, and the owner omits the barrier. A thief
// then sets asked, and the owner's next push or pop makes it shared again. If the
// owner is in a long leaf and does not answer, the thief runs the barrier for it
// (see package fence) and shares the stack itself. Each pop is then either before
// the barrier, and the thief sees its size, or after, and the pop sees asked.
//
// Nobody can tell whether a private stack is empty, so it always counts as work.
type stack struct {
	cells []Operand // the owner's view; each stays in place to be used again
	size  fence.Index
	// gate packs head, two bits and a tag. Its low half is at most the index being
	// pushed or popped only if the stack is private, unasked and that cell is not
	// stolen, so one comparison guards the fast path.
	gate   atom.Word
	view   atom.Pointer[[]Operand] // cells, for thieves; nil while those are few
	few    [4]Operand
	shared int // pushes since the stack was last made shared

	branches branchStack
}

const (
	headMask uint64 = 1<<30 - 1 // deeper than any goroutine stack can go
	asked    uint64 = 1 << 30
	public   uint64 = 1 << 31
	oneTag   uint64 = 1 << 32
)

func (s *stack) init() {
	s.cells = s.few[:]
	s.gate.Init(public)
}

// Depth returns the index of the next fork. Owner only.
func (s *stack) Depth() uint32 { return s.size.Get() }

// Push makes cell i stealable. If it returns false, Worker.Share must follow.
func (s *stack) Push(i uint32) bool {
	s.size.Set(i + 1)
	return uint32(s.gate.Load()) <= i
}

// Pop takes cell i back. If it returns false, Worker.Contest must follow.
func (s *stack) Pop(i uint32) bool {
	s.size.Set(i)
	return uint32(s.gate.Load()) <= i
}

// undisturbed reports that the stack is private, nobody has asked for it, and cell i is there.
func (s *stack) undisturbed(i uint32) bool { return uint32(s.gate.Load()) <= i }

// hasWaitingCell reports whether a thief could take something. Owner only.
func (s *stack) hasWaitingCell() bool { return uint32(s.gate.Load()&headMask) < s.size.Get() }

func (s *stack) isStolen(i uint32) bool { return uint32(s.gate.Load()&headMask) > i }

// pushed completes a push that missed the fast path.
func (s *stack) pushed() {
	s.size.Flush()
	gate := s.gate.Load()
	if gate&public == 0 {
		s.share()
	} else if s.shared++; s.shared >= privateAfter {
		s.shared = 0
		if fence.Available() {
			s.gate.CompareAndSwap(gate, gate&^public+oneTag)
		}
	}
}

// share makes the stack shared. Owner only.
func (s *stack) share() {
	for gate := s.gate.Load(); gate&public == 0; gate = s.gate.Load() {
		s.size.Flush()
		s.gate.CompareAndSwap(gate, gate&^asked|public)
	}
}

// popped completes a pop that missed the fast path, and reports whether the owner
// has the cell. If not, the cell stays on the stack until drop.
func (s *stack) popped(i uint32) bool {
	s.size.Flush()
	for {
		gate := s.gate.Load()
		next := gate&^asked | public
		switch head := uint32(gate & headMask); {
		case head > i:
			s.size.Set(i + 1)
			return false
		case head == i:
			next += oneTag
		}
		if next == gate || s.gate.CompareAndSwap(gate, next) {
			return true
		}
	}
}

// drop removes the stolen cell i. Owner only.
func (s *stack) drop(i uint32) {
	s.size.Set(i)
	s.size.Flush()
	for {
		gate := s.gate.Load()
		if s.gate.CompareAndSwap(gate, gate&^(headMask|asked)|public|uint64(i)+oneTag) {
			s.shared = 0
			return
		}
	}
}

func (s *stack) mayHaveWork() bool {
	gate := s.gate.Load()
	return gate&public == 0 || uint32(gate&headMask) < s.size.Load()
}

// ask requests that a private stack be shared.
func (s *stack) ask() {
	if gate := s.gate.Load(); gate&(public|asked) == 0 {
		s.gate.CompareAndSwap(gate, gate|asked)
	}
}

// steal takes the oldest waiting cell. With force, it does not wait for the owner
// of a private stack to answer.
func (s *stack) steal(force bool) Operand {
	gate := s.gate.Load()
	if gate&public == 0 {
		s.ask()
		if gate = s.gate.Load(); force && gate&asked != 0 {
			fence.Heavy()
			s.gate.CompareAndSwap(gate, gate&^asked|public)
			gate = s.gate.Load()
		}
	}
	head := uint32(gate & headMask)
	if gate&public == 0 || head >= s.size.Load() || !s.gate.CompareAndSwap(gate, gate+1) {
		return nil
	}
	// The owner leaves a stolen cell alone until its job has closed.
	if cells := s.view.Load(); cells != nil {
		return (*cells)[head]
	}
	return s.few[head]
}

// reserve makes room for the cell after i, so that a fork need not check. Owner only.
func (s *stack) reserve(i uint32) {
	if int(i)+1 < len(s.cells) {
		return
	}
	cells := make([]Operand, 2*len(s.cells))
	copy(cells, s.cells)
	s.cells = cells
	s.view.Store(&cells)
}

// shrink lets go of an empty stack's cells, if there are many, and of its branches. Owner only.
func (s *stack) shrink() {
	s.branches = branchStack{}
	if len(s.cells) > 256 {
		clear(s.few[:])
		s.cells = s.few[:]
		s.view.Store(nil)
	}
}
