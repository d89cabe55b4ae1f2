package core

import (
	"context"
	"runtime"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
	"github.com/tarai/tarai/internal/iface"
	"github.com/tarai/tarai/internal/profhook"
	"github.com/tarai/tarai/internal/stdctx"
)

// A fork is elided if its caller runs the operands as plain calls, which nobody can steal, and is
// otherwise published. Eliding gives the serial program, so it is always right. It needs a permit
// (see permit.go) only so that enough work stays stealable, and so that aborts are noticed.
//
// Every combinator chooses like this, in code that is inlined into its caller:
//
//	if !core.HasPermit(ctx, core.SiteOf(fn)) {
//		return published(ctx, fn) // which tries UseWorkersPermit first
//	}
//	core.UsePermit(ctx)
//	// the plain calls
//
// The shape matters. The compiler turns a test into plain branches only if it stores nothing and
// loads nothing atomically, and it spills every live value first if the slow path rejoins the fast one.

// FuncID stands for the forks that run one function. It is a hash of the address of that function's code.
// Functions within 32 KiB of each other have different sites.
type FuncID int

// NoFuncID is the site of a fork that is never elided.
const NoFuncID FuncID = 1 << 10

// FuncIDOf returns the site of fn, which must be a function and not nil.
func FuncIDOf[F any](fn F) FuncID {
	code := **(**uintptr)(unsafe.Pointer(&fn))
	if runtime.GOARCH == "wasm" {
		return FuncID(code>>16) & (NoFuncID - 1) // the function's number
	}
	return FuncID(code>>5) & (NoFuncID - 1)
}

// FuncIDOfBoth returns the site of a fork that would hide two functions.
func FuncIDOfBoth(a, b FuncID) FuncID { return (3*a + b) & (NoFuncID - 1) }

// HasPermit reports whether ctx is a task that has not ended and may elide a fork at site, at this
// depth of this goroutine's stack. It may miss a permit that UseWorkersPermit finds.
//
// Any goroutine may call it. Its loads are plain ones, and may race. Go guarantees that a load of one word sees
// a value that was stored, and none older than a store that happened before it; any such value is safe here.
//
//go:norace
func HasPermit(ctx context.Context, site FuncID) bool {
	var here [0]byte
	if _, ok := ctx.(*Task); ok {
		p := ctx.(*Task).peekPermit()
		return p != nil && p.top-uintptr(unsafe.Pointer(&here)) < uintptr(uint32(p.sizes[site])) && p.forks > 0 && p.isUninterrupted()
	}
	return false
}

// UsePermit counts the fork that HasPermit has just allowed.
func UsePermit(ctx context.Context) { ctx.(*Task).CountElidedItem() }

// peekPermit is t.permit.Load, with a plain load.
//
//go:norace
func (t *Task) peekPermit() *permit {
	if atom.Exploring {
		atom.Read(&t.permit)
	}
	return *(**permit)(unsafe.Pointer(&t.permit))
}

// isUninterrupted reports, with plain loads, that p is active and no standard context above its task has ended.
//
//go:norace
func (p *permit) isUninterrupted() bool {
	if atom.Exploring {
		atom.Read(&p.stopWord)
	}
	return **(**unsafe.Pointer)(unsafe.Pointer(&p.stopWord)) == nil
}

// maxWrappedStack bounds how many levels of a recursion may wrap their context between two published forks.
// A check for cancellation may pass through all those wrappers.
const maxWrappedStack = 4 << 10

// UseWorkersPermit reports whether this goroutine may elide a fork at site, and if so counts it.
// It takes any context: a wrapped one, one that was kept from elsewhere, or nil. A fork under
// a limit is never elided, since its operands would be handed the limit with the context.
func UseWorkersPermit(ctx context.Context, site FuncID) bool {
	me := GoroutineID()
	w := workerOf(me)
	if w == nil || ctx == nil {
		return ctx != nil && profhook.Active() && useRecordedPermit(ctx, site, me)
	}
	p, depth := w.permit.Load(), goid.StackInUse(me)
	if !p.valid() || !p.reaches(site, depth) {
		return false
	}
	if t, ok := ctx.(*Task); ok {
		if p.placeWindows(me); t.Check() != nil { // the stack may have moved
			return false
		}
	} else if depth > p.publishedDepth+maxWrappedStack || Ended(ctx) || beginsNewCall(ctx, w.scheduler) || LimitOf(ctx) != 0 {
		return false
	}
	p.forks--
	return true
}

// beginsNewCall reports whether ctx is plainly no task's, and is not the one that p was made for either.
// A fork under it is a top-level call, whose operands need a task so that their futures share its workers.
func beginsNewCall(ctx context.Context, p *scheduler) bool {
	return stdctx.IsRoot(ctx) && !iface.Identical(ctx, p.origin)
}
