package core

import "context"

// A loop of par counts all its items against the permit at once, so that a long loop is never
// elided, and so that each item has to check only that the permit has not been interrupted:
//
//	if core.HasPermit(ctx, site) {
//		for t := core.UsePermitForLoop(ctx, n); i < n && t.KeepsPermit(); i++ {
//			// the plain call
//		}
//	}
//	// publish the items from i on, if any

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
	return p != nil && p.isSilent()
}
