package core

import (
	"context"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
)

// A fork is elided if its caller runs the operands as plain calls, which nobody can steal, and is
// otherwise published. Eliding gives the serial program, so it is always right. It needs a permit
// (see permit.go) only so that enough work stays stealable, and so that aborts are noticed.
//
// Every combinator chooses like this, in code that is inlined into its caller:
//
//	if site := core.SiteOf(fn); core.HasPermit(ctx, site) {
//		core.UsePermit(ctx)
//	} else if !core.UseWorkersPermit(ctx, site) {
//		return published(ctx, fn)
//	}
//	// the plain calls
//
// These are several functions because each must be small to be inlined, and because the compiler makes
// much better code of a test that stores nothing.

// Site identifies the forks that run one function. It is the address of that function's code.
type Site = uintptr

// SiteOf returns the site of fn, which must be a function and not nil.
func SiteOf[F any](fn F) Site { return **(**Site)(unsafe.Pointer(&fn)) }

// HasPermit reports whether ctx is a task that has not ended and may elide a fork at site. Any
// goroutine may ask. It may miss a permit that UseWorkersPermit finds.
func HasPermit(ctx context.Context, site Site) bool {
	if _, ok := ctx.(*Task); ok {
		p := ctx.(*Task).permit.Peek()
		return p != nil && p.sites[site>>siteShift%maxSites].Load() == site && int(p.forks.Load()) > 0 && atom.Peek(p.alarm.Peek()) == nil
	}
	return false
}

// UsePermit counts the fork that HasPermit has just allowed.
func UsePermit(ctx context.Context) {
	if p := ctx.(*Task).permit.Peek(); p != nil {
		p.forks.Store(p.forks.Load() - 1)
	}
}

// maxWrappedStack bounds how many levels of a recursion may wrap their context between two published forks.
// A check for cancellation may pass through all those wrappers.
const maxWrappedStack = 8 << 10

// UseWorkersPermit reports whether this goroutine may elide a fork at site, and if so counts it.
// It takes any context: a wrapped one, one that was kept from elsewhere, or nil.
func UseWorkersPermit(ctx context.Context, site Site) bool {
	me := Me()
	w := workerOf(me)
	if w == nil || ctx == nil {
		return false
	}
	p := w.permit.Load()
	if p == nil || !p.valid() || !p.covers(site) {
		return false
	}
	if _, ok := ctx.(*Task); !ok && goid.StackInUse(me) > p.stack+maxWrappedStack || Ended(ctx) {
		return false
	}
	p.forks.Store(p.forks.Load() - 1)
	return true
}
