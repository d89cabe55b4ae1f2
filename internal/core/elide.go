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

// A fork is elided if its caller runs the operands as plain calls, which no other worker can steal. Otherwise
// it is published (see publish.go). An elided fork is the serial program, so eliding is always correct. A fork
// needs a permit to be elided (see permit.go) for two reasons only: enough work must stay stealable, and aborts
// must be noticed.
//
// Every combinator makes the choice like this, in code that is inlined into the user's function:
//
//	if !core.HasPermit(ctx, core.FuncIDOf(fn)) {
//		return published(ctx, fn) // which tries UseWorkersPermit first
//	}
//	core.UsePermit(ctx)
//	// the plain calls
//
// The shape matters. The compiler turns a test into plain branches only if the test stores nothing and loads
// nothing atomically. And if the slow path rejoined the fast one, the compiler would spill every live value
// first.
//
// The published paths that a combinator can call are:
//
//   - [Let], for two operands;
//   - [Loop], for items whose outcomes count in order: searches and folds;
//   - [For], [Each] and [Map], for independent items;
//   - [Reduce], for a tree of merges.
//
// Each of them takes any context, pushes and joins its own cells, and returns only when all its work has
// stopped. So no other package deals with a worker, a deque or a cell.

// A FuncID identifies the function that a fork would let thieves steal. A permit applies only to some FuncIDs.
//
// It is a hash of the address of the function's code. Functions within 32 KiB of each other have different IDs.
type FuncID int

// NoFuncID is the FuncID of a fork that is never elided.
const NoFuncID FuncID = 1 << 10

// FuncIDOf returns the ID of fn, which must be a function and not nil.
func FuncIDOf[F any](fn F) FuncID {
	code := **(**uintptr)(unsafe.Pointer(&fn))
	if runtime.GOARCH == "wasm" {
		return FuncID(code>>16) & (NoFuncID - 1) // the function's number
	}
	return FuncID(code>>5) & (NoFuncID - 1)
}

// FuncIDOfBoth returns the ID of a fork that has two stealable functions.
func FuncIDOfBoth(a, b FuncID) FuncID { return (3*a + b) & (NoFuncID - 1) }

// HasPermit reports whether ctx is a task that has not ended and may elide a fork of the function id, at this
// depth of this goroutine's stack. It may miss a permit that UseWorkersPermit would find.
//
// Any goroutine may call it. Its loads are not atomic, and may race. Go guarantees that a load of one word sees
// a value that was stored, and none older than a store that happened before the load. Any such value is safe
// here.
//
//go:norace
func HasPermit(ctx context.Context, id FuncID) bool {
	var here [0]byte
	if _, ok := ctx.(*Task); ok {
		p := ctx.(*Task).peekPermit()
		return p != nil && p.top-uintptr(unsafe.Pointer(&here)) < uintptr(uint32(p.sizes[id])) && p.forks > 0 && p.isUninterrupted()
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

// isUninterrupted reports whether p is active and no standard context above its task has ended. It uses plain
// loads.
//
//go:norace
func (p *permit) isUninterrupted() bool {
	if atom.Exploring {
		atom.Read(&p.stopWord)
	}
	return **(**unsafe.Pointer)(unsafe.Pointer(&p.stopWord)) == nil
}

// maxWrappedStack bounds, in bytes of stack, how many levels of a recursion may wrap their context between two
// published forks. A check for cancellation may have to pass through all those wrappers.
const maxWrappedStack = 4 << 10

// UseWorkersPermit reports whether this goroutine may elide a fork of the function id, and if so counts the
// fork.
//
// It is slower than HasPermit, but finds the permit through the goroutine's worker. So ctx may be any context:
// one that wraps a task, one that the user has stored and reused, or nil. A fork under sched.Limit is never
// elided, because its operands would inherit the limit with the context.
func UseWorkersPermit(ctx context.Context, id FuncID) bool {
	me := GoroutineID()
	w := workerOf(me)
	if w == nil || ctx == nil {
		return ctx != nil && profhook.Active() && useRecordedPermit(ctx, id, me)
	}
	p, depth := w.permit.Load(), goid.StackInUse(me)
	if !p.valid() || !p.reaches(id, depth) {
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

// beginsNewCall reports whether ctx clearly belongs to no task, and is not the context that s was made for
// either. A fork under such a context is a top-level call. Its operands need a task, so that their futures
// share its workers.
func beginsNewCall(ctx context.Context, s *scheduler) bool {
	return stdctx.IsRoot(ctx) && !iface.Identical(ctx, s.origin)
}
