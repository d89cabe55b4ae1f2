package sched

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// A SharedLimit is a number of processors that many calls share fairly, such as the calls that a server's
// requests make:
//
//	limit := sched.NewSharedLimit(runtime.GOMAXPROCS(0))
//	server.BaseContext = func(net.Listener) context.Context { return limit.Context(context.Background()) }
//
// Together, the calls run at most that many tasks at once. A lone call gets all the processors, and several
// calls get equal shares. A new call goes first: the others make room for it within about half a millisecond,
// at a fork, an item of a loop or an abort.Check. If the limit is GOMAXPROCS or more, they let Go poll the
// network just as often, so that a request which does not use Tarai is not kept waiting either. A call whose
// context ends stops waiting at once. The limit changes no call's answer.
//
// Each top-level call has its own share, so a request that makes several calls at once should make them
// inside one [Run].
//
// A task that waits in Tarai or in [Blocking] frees its processor. A task that blocks in another way, say on
// a mutex, loses its processor after about 20 ms, and then runs without one until its next fork. The
// functions given to future.Go, All and Any, and goroutines that you start, need a processor only while their
// forks or checks come less than 0.2 ms apart.
//
// A SharedLimit is safe for concurrent use. It has no goroutine or timer while no call is running, so there
// is nothing to close.
type SharedLimit struct{ limit *core.SharedLimit }

// NewSharedLimit returns a limit of n processors. It panics if n < 1.
func NewSharedLimit(n int) *SharedLimit {
	if n < 1 {
		panic(fmt.Sprintf("tarai: sched.NewSharedLimit(%d): need at least one processor", n))
	}
	return &SharedLimit{core.NewSharedLimit(n)}
}

// Context returns a context that ends when ctx does. Calls that are given that context, or one derived from
// it, share l. They are top-level calls even if ctx is a task's context, unless that task is already under l.
func (l *SharedLimit) Context(ctx context.Context) context.Context {
	misuse.Check("sched.SharedLimit.Context", ctx, false)
	if l == nil || l.limit == nil {
		panic("tarai: Context called on a SharedLimit that was not made by sched.NewSharedLimit")
	}
	return l.limit.Context(ctx)
}
