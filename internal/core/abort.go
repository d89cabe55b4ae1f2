package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/stdctx"
)

// ErrAborted is the cause of a context that ended by an abort.
var ErrAborted error = abortedError{}

type abortedError struct{}

func (abortedError) Error() string { return "tarai: aborted" }
func (abortedError) Unwrap() error { return context.Canceled }

// An abortTree is a set of tasks with no standard cancellable context between them, so that one context, outer,
// ends them all.
//
// Abort sets a bit on one task and visits no other, so a check for abort must look at the task's ancestors. To keep
// that cheap, the tree has a counter, the epoch, and each task caches the epoch at which it last saw no aborted
// ancestor. Abort advances the epoch if any other task may be relying on its cache.
//
// Invariant: once a.Abort() has returned, no open task or flag under a has checkedEpoch == epoch.
//
// Such a task references a, or sets a's hasFlagBelow, before it first reads the epoch. And it reads the epoch
// before it reads its ancestors' bits. Abort sets the aborted bit and reads the reference count in one atomic step.
// So either the task sees the bit, or Abort sees the reference and advances the epoch past the value that the task
// read. A closed task may have dropped its reference, and so never trusts its cache.
type abortTree struct {
	epoch      atom.Word
	cancelWord stdctx.CancelWord         // shows whether outer may have ended
	aborts     atom.Pointer[abortLog]    // the depths of recent aborts
	outer      context.Context           // the context that ends the whole tree; nil if there is none
	permits    atom.Pointer[permitEntry] // the permits that an abort may have to interrupt
	doneTree

	inComputation bool // its tasks are Computations or are under one; constant
}

// firstEpoch is not zero, so that the cache of a new task is stale.
const firstEpoch = 1

// KnownLive is the fast path of a check for abort. It reports whether t has certainly not ended. If it reports
// false, t may still be live, and Ended gives the answer.
func (t *Task) KnownLive() bool { return t.slowPathBits() == 0 }

// slowPathBits is zero if t is KnownLive. It combines the three tests without a branch.
func (t *Task) slowPathBits() uint64 {
	tr := t.env.tree
	return t.state.Load()&(aborted|closed) | (t.checkedEpoch.Load() ^ tr.epoch.Load()) | stdctx.Load(tr.cancelWord)
}

// Ended reports whether t's context has ended.
func (t *Task) Ended() bool {
	tr := t.env.tree
	if (t.state.Load()&(aborted|closed) != 0 || t.checkedEpoch.Load() != tr.epoch.Load()) && t.searchAncestors() != 0 {
		return true
	}
	return stdctx.Load(tr.cancelWord) != 0 && tr.outer.Err() != nil
}

// Check returns nil, or the cause with which t's context ended.
func (t *Task) Check() error {
	if t.KnownLive() || !t.Ended() {
		return nil
	}
	return t.cause()
}

// cause returns the cause of t's context, which has ended.
func (t *Task) cause() error {
	switch state := t.state.Load(); {
	case state&expired != 0:
		return context.Canceled
	case state&aborted != 0:
		return ErrAborted
	}
	return context.Cause(t.env.tree.outer)
}

// inherit links t to its parent, and fills t's cache if the parent's is up to date. No other goroutine can check t
// yet.
func (t *Task) inherit(parent *Task) {
	tr := t.env.tree
	epoch := tr.epoch.Load()
	if parent != nil {
		t.parent.Init(parent)
		t.depth = max(parent.depth, parent.depth+1) // an endless chain must not wrap around
		state := parent.state.Load()
		if state&expired != 0 {
			t.state.Or(expired)
			return
		}
		if parent.env.tree == tr && (state&(aborted|closed) != 0 || parent.checkedEpoch.Load() != epoch) {
			return
		}
	}
	t.checkedEpoch.Init(epoch)
}

// searchAncestors returns the bit, aborted or expired, that says how t has ended, or zero if it has neither.
//
// The first cached epoch that it finds limits the search: it goes no higher than the aborts that were made since
// that epoch. It records its answer in every task that it passes.
func (t *Task) searchAncestors() uint64 {
	if ended := t.state.Load() & (aborted | expired); ended != 0 {
		return ended
	}
	tr := t.env.tree
	epoch := tr.epoch.Load()
	passed := make([]*Task, 0, 32)
	floor, hasFloor := uint32(0), false
	for p := t; p != nil && p.env.tree == tr && p.depth >= floor; p = p.parent.Load() {
		state := p.state.Load()
		if state&aborted != 0 {
			for _, below := range passed {
				below.state.Or(aborted)
			}
			return aborted
		}
		if state&closed == 0 {
			checked := p.checkedEpoch.Load()
			if checked == epoch {
				break
			}
			if checked != 0 && !hasFloor {
				floor, hasFloor = tr.aborts.Load().shallowestSince(checked), true
			}
		}
		passed = append(passed, p)
	}
	for _, below := range passed {
		below.checkedEpoch.Store(epoch)
	}
	return 0
}

// Abort ends t's context and everything under it, whether or not t has closed.
func (t *Task) Abort() { t.abortWith(0, 0) }

// abortWith aborts t and also sets the bits in also. It does nothing if t has one of the bits in unless.
func (t *Task) abortWith(also, unless uint64) { abortUnwanted(t.abortInTree(also, unless)) }

// abortInTree is the part of abortWith that concerns t's own tree. The memo computations that were begun under t
// are in other trees. It returns their lists, which the caller must pass to abortUnwanted.
func (t *Task) abortInTree(also, unless uint64) []*computationList {
	tr := t.env.tree
	bits := abortedSelf | also
	if tr.outer == nil || tr.outer.Err() == nil {
		bits |= aborted // otherwise the context keeps the cause it already has
	}
	var state uint64
	for {
		if state = t.state.Load(); state&unless != 0 {
			return nil
		}
		if state&bits == bits || t.state.CompareAndSwap(state, state|bits) {
			break
		}
	}
	// A repeated call does all this again, since the first call may still be in progress on another goroutine.
	if referenced(state) || state&hasFlagBelow != 0 {
		tr.advance(t.depth)
		tr.interruptPermits()
	}
	t.permit.Load().interrupt()
	if d := t.details.Load(); d != nil {
		if record := d.abortRecord.Load(); record != nil {
			record.aborted.Store(true)
		}
	}
	if state&hasDoneNode != 0 && bits&aborted != 0 {
		return t.endDoneSubtree()
	}
	return nil
}

// Ended reports whether ctx, which may be any context, has ended.
func Ended(ctx context.Context) bool {
	if t, ok := ctx.(*Task); ok {
		return !t.KnownLive() && t.Ended()
	}
	if ctx == nil {
		panic(nilContext)
	}
	late := treesWithWeakDone.Load() > 0 // read first: a tree may end ctx and then leave the count
	return ctx.Err() != nil || late && endedLate(ctx)
}

// Check returns nil, or the cause with which ctx, which may be any context, ended.
func Check(ctx context.Context) error {
	if t, ok := ctx.(*Task); ok {
		return t.Check()
	}
	if !Ended(ctx) {
		return nil
	}
	return context.Cause(ctx)
}

// AbortedItself reports whether t itself, rather than an ancestor, was aborted.
func (t *Task) AbortedItself() bool { return t.state.Load()&abortedSelf != 0 }
