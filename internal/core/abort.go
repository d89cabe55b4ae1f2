package core

import (
	"context"
	"slices"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/stdctx"
)

// ErrAborted is the cause of a context that ended by an abort.
var ErrAborted error = abortedError{}

type abortedError struct{}

func (abortedError) Error() string { return "tarai: aborted" }
func (abortedError) Unwrap() error { return context.Canceled }

// abortTree is a set of tasks with no standard cancellable context between them.
//
// Abort sets a bit on one task and visits no other, so a check must look up. To
// keep that cheap, each task caches the epoch at which it last saw no stopped
// ancestor, and Abort advances the epoch if any task may be relying on that.
//
// Invariant: once Abort(a) has returned, no open task or flag under a has
// clean == epoch. Such a task holds a (or marked it hasFlagBelow) before it first
// reads the epoch, and reads the epoch before the bits above it. Abort sets the
// bit and reads the holds in one step. So either the reader sees the bit, or Abort
// sees the hold and advances the epoch past the value that was read. Closed tasks
// may have let go of their hold, and so never trust their cache.
type abortTree struct {
	epoch      atom.Word
	cancelWord stdctx.CancelWord // outer's
	aborts     atom.Pointer[abortLog]
	outer      context.Context // ends the whole tree; nil if nothing can
	permits    atom.Pointer[permitEntry]
	doneTree

	inComputation bool // its tasks are at or under a Computation; constant
}

// firstEpoch is not zero, so that a zero Task.clean is stale.
const firstEpoch = 1

// KnownLive reports that t has certainly not ended. If false, ask Check.
func (t *Task) KnownLive() bool { return t.slowPathBits() == 0 }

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

func (t *Task) cause() error {
	switch state := t.state.Load(); {
	case state&expired != 0:
		return context.Canceled
	case state&aborted != 0:
		return ErrAborted
	}
	return context.Cause(t.env.tree.outer)
}

// inherit links t, which nobody else can check yet, to its parent. It fills t's cache
// from the parent's, if that is fresh.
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

// searchAncestors returns the bits that say how t has ended, if it has. It goes no higher than
// the aborts since the first cache that it finds, and leaves its answer on the way.
func (t *Task) searchAncestors() uint64 {
	if ended := t.state.Load() & (aborted | expired); ended != 0 {
		return ended
	}
	tr := t.env.tree
	epoch := tr.epoch.Load()
	passed := make([]*Task, 0, 32)
	floor, bounded := uint32(0), false
	for p := t; p != nil && p.env.tree == tr && p.depth >= floor; p = p.parent.Load() {
		state := p.state.Load()
		if state&aborted != 0 {
			for _, below := range passed {
				below.state.Or(aborted)
			}
			return aborted
		}
		if state&closed == 0 {
			clean := p.checkedEpoch.Load()
			if clean == epoch {
				break
			}
			if clean != 0 && !bounded {
				floor, bounded = tr.aborts.Load().shallowestSince(clean), true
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

// abortWith aborts t and sets also, unless t has one of the bits in unless.
func (t *Task) abortWith(also, unless uint64) { abortUnwanted(t.abortInTree(also, unless)) }

// abortInTree is stop, except that it leaves the computations that were asked for under t, and returns their lists.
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
	// A repeated call does all this again, since the first may not have finished.
	if referenced(state) || state&hasFlagBelow != 0 {
		tr.advance(t.depth)
		tr.interruptPermits()
	}
	t.permit.Load().interrupt()
	if e := t.details.Load(); e != nil {
		if v := e.abortRecord.Load(); v != nil {
			v.aborted.Store(true)
		}
	}
	if state&hasDoneNode != 0 && bits&aborted != 0 {
		return t.endDoneSubtree()
	}
	return nil
}

// markFlagBelow tells t and its ancestors that their holds no longer show whether
// anything below is caching. It works downward, so a marked task has marked ancestors.
func (t *Task) markFlagBelow() {
	unmarked := make([]*Task, 0, 8)
	for p := t; p != nil && p.env.tree == t.env.tree && p.state.Load()&hasFlagBelow == 0; p = p.parent.Load() {
		unmarked = append(unmarked, p)
	}
	for _, p := range slices.Backward(unmarked) {
		p.state.Or(hasFlagBelow)
	}
}

// InitFlag makes t a context under ctx that Abort ends. Nothing above refers to it.
func (t *Task) InitFlag(ctx context.Context) {
	parent, env, _ := locate(ctx)
	if env == nil {
		env = newEnv(ctx, nil)
	}
	t.env = env
	t.isFlag = true
	t.state.Init(hasFlagBelow) // nothing holds a flag
	if parent != nil {
		if parent.isFlag {
			t.ensureDetails().refTarget = parent.skipFlags()
		}
		t.worker, t.bounded = parent.worker, parent.bounded
		parent.markFlagBelow()
	}
	t.inherit(parent)
}

// Ended reports whether ctx, which may be any context, has ended.
func Ended(ctx context.Context) bool {
	if t, ok := ctx.(*Task); ok {
		return !t.KnownLive() && t.Ended()
	}
	if ctx == nil {
		panic(nilContext)
	}
	late := treesWithWeakDone.Load() > 0 // first, as the last may end ctx and be gone between the two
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
