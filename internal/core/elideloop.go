package core

import "context"

// A loop whose items are all needed counts all of them against the permit at once. So a long loop is published,
// and each item of a short one only has to check that the permit has not been interrupted:
//
//	if core.HasPermit(ctx, id) {
//		for t := core.UsePermitForLoop(ctx, n); i < n && t.KeepsPermit(); i++ {
//			// the plain call
//		}
//	}
//	// publish the items from i on, if any
//
// A speculative loop may end at any item, so it counts its items one by one:
//
//	for t := ctx.(*core.Task); i < n && t.MayElideItem(); i++ {
//		t.CountElidedItem()
//		// the plain call
//	}

// withoutPermit is a task that never has a permit.
var withoutPermit Task

// UsePermitForLoop is UsePermit for n items. Before each item, the caller must call KeepsPermit on the returned
// task. That reports false at once if the permit had fewer than n forks left.
//
//go:norace
func UsePermitForLoop(ctx context.Context, n int) *Task {
	t := ctx.(*Task)
	if p := t.peekPermit(); p != nil && 0 <= n && n <= int(p.forks) {
		p.forks -= int32(n)
		return t
	}
	return &withoutPermit
}

// KeepsPermit reports whether t has an active permit, which implies that t has not ended.
func (t *Task) KeepsPermit() bool {
	p := t.peekPermit()
	return p != nil && p.isUninterrupted()
}

// MayElideItem reports whether t has an active permit with forks left.
//
//go:norace
func (t *Task) MayElideItem() bool {
	p := t.peekPermit()
	return p != nil && p.forks > 0 && p.isUninterrupted()
}

// CountElidedItem counts the item, or the fork, that has just been allowed.
//
//go:norace
func (t *Task) CountElidedItem() {
	if p := t.peekPermit(); p != nil {
		p.forks--
	}
}
