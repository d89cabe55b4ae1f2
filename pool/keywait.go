package pool

import (
	"context"

	"github.com/tarai/tarai/internal/core"
)

// AwaitKey implements [core.Guard]. The handler that is computing the key may be waiting for an answer, which needs
// h's seat or slot. So h waits as a reader does, for an answer that stands for the key.
func (h *handler) AwaitKey(ctx context.Context, owner core.Guard, isFinished func() bool, wait func()) {
	answerer := owner.(*handler)
	r := answerer.run
	for h != nil && h.run != r { // a pool in a handler of the owner's
		h = handlerOf(&h.run.scope.Task)
	}
	if h == nil || h == answerer {
		core.Blocking(ctx, wait)
		return
	}
	promise := core.NewCall[struct{}](nil)
	promise.Job.MakePromise()
	a := &ask{boxed: boxed{run: r, kind: answerer.kind}, job: promise.Job, asker: h, answerer: answerer, keyIsFinished: isFinished}
	w := r.beginRead(ctx, h, a)
	core.Blocking(ctx, func() {
		wait()
		promise.Resolve(struct{}{}, nil)
		r.mu.Lock()
		r.settle(a)
		r.mu.Unlock()
		if w != nil {
			<-w.released
		}
	})
}
