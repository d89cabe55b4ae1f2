package sched

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// A SharedLimit is a number of processors that many calls share fairly, such as those of a server's requests:
//
//	limit := sched.NewSharedLimit(runtime.GOMAXPROCS(0))
//	server.BaseContext = func(net.Listener) context.Context { return limit.Context(context.Background()) }
//
// Together the calls run at most that many tasks at once. A lone call gets them all, and several get equal shares. A
// new call goes first: the others give way within about half a millisecond, at a fork, an item or an abort.Check. If
// the limit is GOMAXPROCS or more, they also let Go poll the network as often, so that a request which does not use Tarai
// is not kept waiting either. A call whose context ends stops waiting at once. No answer changes.
//
// Each top-level call has its own share, so a request that makes several at once should make them in one [Run].
// A task that waits in this library or in [Blocking] frees its processor. One that blocks otherwise, say on
// a mutex, loses it after about 20 ms, and goes on without one until its next fork. The functions of future.Go,
// All and Any, and other goroutines, need a processor only while their forks or checks come less than 0.2 ms apart.
//
// A SharedLimit may be used by any goroutine. While no call runs it has no goroutine or timer, so there is nothing to close.
type SharedLimit struct{ limit *core.SharedLimit }

// NewSharedLimit returns a limit of n processors. It panics if n < 1.
func NewSharedLimit(n int) *SharedLimit {
	if n < 1 {
		panic(fmt.Sprintf("tarai: sched.NewSharedLimit(%d): need at least one processor", n))
	}
	return &SharedLimit{core.NewSharedLimit(n)}
}

// Context returns a context that ends with ctx, and whose calls share l. So do those under any context derived
// from it. They are top-level calls even if ctx is a task's, unless that is under l already.
func (l *SharedLimit) Context(ctx context.Context) context.Context {
	misuse.Check("sched.SharedLimit.Context", ctx, false)
	if l == nil || l.limit == nil {
		panic("tarai: Context called on a SharedLimit that was not made by sched.NewSharedLimit")
	}
	return l.limit.Context(ctx)
}
