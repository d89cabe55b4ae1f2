// Package deque is the work-stealing deque of Arora, Blumofe and Plaxton, with a private mode in which its owner
// needs no memory barrier.
//
// A [Deque] hands out indexes and stores no elements. Its user keeps the elements in an array, and the deque
// decides who gets each one. One goroutine, the owner, pushes and pops at the newest end. Any other goroutine
// may act as a thief, and steal at the oldest end.
//
// # The protocol
//
// The elements below head have been stolen, and those from head up to size are waiting. A thief reads gate,
// then reads size, and steals by a compare-and-swap that advances head. The owner pops by lowering size and
// then reading gate. If the pop leaves no other element waiting, the owner must also win a compare-and-swap
// that changes the tag. So when the owner and a thief want the same element, either the thief sees the lower
// size, or the owner sees the higher head, or they meet at the compare-and-swap.
//
// # Private mode
//
// That argument needs a barrier between the owner's write and its read, and the barrier would be most of the
// cost of a fork. So a deque that no thief has stolen from for a while becomes private: nobody may steal, and
// the owner omits the barrier. A thief then sets the asked bit, and the owner's next push or pop makes the deque
// public again.
//
// An owner that is in a long computation does not answer. The thief then runs the barrier on the owner's behalf
// (see package fence), and makes the deque public itself. Each pop comes either before that barrier, so that the
// thief sees the lower size, or after it, so that the pop sees the asked bit.
//
// A thief cannot tell whether a private deque is empty, so a private deque always counts as having work.
package deque

import (
	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/fence"
)

// A Deque must be initialized with [Deque.Init].
//
// Push and Pop are split in two, so that their fast paths are inlined.
type Deque struct {
	size fence.Index // only the owner writes it
	// gate packs head, the asked and public bits, and a tag. Its low half is at most i only if the deque is
	// private, no thief has asked, and element i is not stolen. So one comparison guards the fast path.
	gate         atom.Word
	publicPushes int // pushes since the deque became public or was last stolen from; owner only
}

const (
	headMask uint64 = 1<<30 - 1 // more forks than any goroutine's stack can hold
	asked    uint64 = 1 << 30
	public   uint64 = 1 << 31
	oneTag   uint64 = 1 << 32
)

// Init makes d empty and public.
func (d *Deque) Init() { d.gate.Init(public) }

// Depth returns the index that the next push must use. Owner only.
func (d *Deque) Depth() uint32 { return d.size.Get() }

// Push lets thieves steal element i. If it returns false, FinishPush must follow. Owner only.
func (d *Deque) Push(i uint32) bool {
	d.size.Set(i + 1)
	return uint32(d.gate.Load()) <= i
}

// FinishPush completes a Push that returned false. It runs the barrier, and may change the mode. Owner only.
func (d *Deque) FinishPush() {
	d.size.Flush()
	gate := d.gate.Load()
	if gate&public == 0 {
		d.MakePublic()
	} else if d.publicPushes++; d.publicPushes >= privateAfter {
		d.publicPushes = 0
		if fence.Available() {
			d.gate.CompareAndSwap(gate, gate&^public+oneTag)
		}
	}
}

// Pop takes back element i, which must be the newest. If it returns false, FinishPop must follow. Owner only.
func (d *Deque) Pop(i uint32) bool {
	d.size.Set(i)
	return uint32(d.gate.Load()) <= i
}

// FinishPop completes a Pop that returned false, and reports whether the owner has got the element.
// If not, the element was stolen, and stays on the deque until Drop. Owner only.
func (d *Deque) FinishPop(i uint32) bool {
	d.size.Flush()
	for {
		gate := d.gate.Load()
		next := gate&^asked | public
		switch head := uint32(gate & headMask); {
		case head > i:
			d.size.Set(i + 1)
			return false
		case head == i:
			next += oneTag
		}
		if next == gate || d.gate.CompareAndSwap(gate, next) {
			return true
		}
	}
}

// Drop removes the stolen element i, which must be the newest. Owner only.
func (d *Deque) Drop(i uint32) {
	d.size.Set(i)
	d.size.Flush()
	for {
		gate := d.gate.Load()
		if d.gate.CompareAndSwap(gate, gate&^(headMask|asked)|public|uint64(i)+oneTag) {
			d.publicPushes = 0
			return
		}
	}
}

// Undisturbed reports whether d is private, no thief has asked for it, and element i has not been stolen.
func (d *Deque) Undisturbed(i uint32) bool { return uint32(d.gate.Load()) <= i }

// Gate returns the word that Undisturbed reads, for a loop that only needs to notice when the word changes.
// While d stays private, its value never falls. The caller must not write it.
func (d *Deque) Gate() *atom.Word { return &d.gate }

// HasWaiting reports whether an element is waiting to be stolen or popped. Owner only.
func (d *Deque) HasWaiting() bool { return uint32(d.gate.Load()&headMask) < d.size.Get() }

// IsStolen reports whether element i has been stolen.
func (d *Deque) IsStolen(i uint32) bool { return uint32(d.gate.Load()&headMask) > i }

// IsPrivate reports whether the owner is pushing and popping without a barrier.
func (d *Deque) IsPrivate() bool { return d.gate.Load()&public == 0 }

// MakePublic lets thieves steal without asking. Owner only.
func (d *Deque) MakePublic() {
	for gate := d.gate.Load(); gate&public == 0; gate = d.gate.Load() {
		d.size.Flush()
		d.gate.CompareAndSwap(gate, gate&^asked|public)
	}
}

// DelayPrivate restarts the count of pushes after which d becomes private. Owner only.
func (d *Deque) DelayPrivate() { d.publicPushes = 0 }

// MayHaveWork reports whether d is private or has a waiting element.
func (d *Deque) MayHaveWork() bool {
	gate := d.gate.Load()
	return gate&public == 0 || uint32(gate&headMask) < d.size.Load()
}

// Ask requests that the owner make d public at its next push or pop.
func (d *Deque) Ask() {
	if gate := d.gate.Load(); gate&(public|asked) == 0 {
		d.gate.CompareAndSwap(gate, gate|asked)
	}
}

// Steal takes the oldest waiting element, and returns its index. If d is private, Steal asks for it and fails,
// unless force is set: then it makes d public itself, at the cost of a system call.
func (d *Deque) Steal(force bool) (i uint32, ok bool) {
	gate := d.gate.Load()
	if gate&public == 0 {
		d.Ask()
		if gate = d.gate.Load(); force && gate&asked != 0 {
			fence.Heavy()
			d.gate.CompareAndSwap(gate, gate&^asked|public)
			gate = d.gate.Load()
		}
	}
	head := uint32(gate & headMask)
	return head, gate&public != 0 && head < d.size.Load() && d.gate.CompareAndSwap(gate, gate+1)
}
