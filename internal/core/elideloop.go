package core

import (
	"context"

	"github.com/tarai/tarai/internal/atom"
)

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
func UsePermitForLoop(ctx context.Context, n int) *Task {
	t := ctx.(*Task)
	if p := t.permit.Peek(); p != nil {
		if left := int(p.forks.Load()); 0 <= n && n <= left {
			p.forks.Store(uintptr(left - n))
			return t
		}
	}
	return &withoutPermit
}

// KeepsPermit reports whether t has an active permit, and so has not ended.
func (t *Task) KeepsPermit() bool {
	p := t.permit.Peek()
	return p != nil && atom.Peek(p.alarm.Peek()) == nil
}
