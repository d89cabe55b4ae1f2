package program

import (
	"context"

	"github.com/tarai/tarai/abort"
)

// rehearse runs n's child several times on this goroutine. A worker elides only the forks of functions that it
// has timed and found fine-grained, which a single run rarely allows.
func (r *runner) rehearse(ctx context.Context, n *Node) {
	child := n.children[0]
	_, _ = fib(ctx, min(n.padding, 10)) // a worker elides nothing until it has made some forks
	for range n.padding {
		// A child that calls Goexit would end this goroutine, so it is rehearsed with a panic instead. The outcome of
		// such a rehearsal is unknown, and is not checked.
		rehearsal := &runner{visits: make([]visit, n.id), noGoexit: r.noGoexit || child.want.how == exited}
		got := recovered(func() (uint64, error) { return rehearsal.eval(ctx, child) })
		rehearsal.expect(child, got, abort.Requested(ctx))
		if err := rehearsal.violation.Load(); err != nil && !rehearsal.noGoexit {
			r.violated(n, "has a rehearsal in which %v", err)
		}
	}
}

func (r *runner) evalCancelMidway(ctx context.Context, n *Node) (uint64, error) {
	ctx, cancel := cancellable(ctx, n.variant)
	defer cancel()
	r.visits[n.firstID+n.variant%(n.id-n.firstID)].cancel.Store(&cancel)
	r.expect(n.children[0], isolated(func() (uint64, error) {
		r.rehearse(ctx, n)
		return r.eval(ctx, n.children[0])
	}), true)
	return n.result(nil)
}
