package core

import "context"

// A loop whose items are all needed counts all its items against the permit at once, so that a long one
// is published, and so that each item has to check only that the permit has not been interrupted:
//
//	if core.HasPermit(ctx, site) {
//		for t := core.UsePermitForLoop(ctx, n); i < n && t.KeepsPermit(); i++ {
//			// the plain call
//		}
//	}
//	// publish the items from i on, if any
//
// A speculative loop may end at any item, so it counts them one by one:
//
//	for t := ctx.(*core.Task); i < n && t.MayElideItem(); i++ {
//		t.CountElidedItem()

// withoutPermit is a task that never keeps a permit.
var withoutPermit Task

// UsePermitForLoop is UsePermit for n items. It returns the task to ask before each of them.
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

// KeepsPermit reports whether t has an active permit, and so has not ended.
func (t *Task) KeepsPermit() bool {
	p := t.peekPermit()
	return p != nil && p.isUninterrupted()
}

// MayElideItem is KeepsPermit for a permit that is not used up either.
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
