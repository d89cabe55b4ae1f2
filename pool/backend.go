package pool

import (
	"context"
	"reflect"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A backend queues a run's units, enforces its limits, and decides when it ends. [localBackend] does so in
// memory, and [remoteBackend] through a session that spans processes. The rest of the package runs handlers on
// workers, in the same way for both.
//
// The workers' own queues are not behind the interface, so that the fast path makes no call through it. Only the
// local backend fills them. [Query.Ask] is generic, so it cannot be a method here: it calls askLocal or askRemote.
type backend interface {
	// The methods of this group are called without run.mu.

	// start lets the workers take units, and returns the function that worker 0 must run as the seed. The
	// argument is nil in a call of Pool.Work.
	start(seed func(context.Context) error) func(context.Context) error
	// close is called when the run is over.
	close()
	// stop implements Pool.Stop, stats Pool.Stats, and workerNumber the function Worker.
	stop(ctx context.Context, result any) bool
	stats() Stats
	workerNumber(w *worker) int
	// put queues a unit that the handler by has put. k is nil if the kind has no handler.
	put(ctx context.Context, by *handler, k *kind, to address, unit any, priority int) error
	// callHandler calls the handler function for b, which take has returned. An error fails the run.
	callHandler(ctx context.Context, b *boxed, h *handler) error
	// handlerCrashed is called when a panic or Goexit in a handler is ending the runner's job, unless the
	// handler was computing the answer of a local ask.
	handlerCrashed(call *core.Call[struct{}])

	// The methods of the other groups are called with run.mu held. These deal with the queues.

	// take removes the next unit for the runner's worker, and returns it with its new handler. It returns nil
	// if there is no unit, or if the worker's own best unit, whose rank is own, comes first. If the unit that
	// it removed had been withdrawn, only the handler is nil.
	take(rn *runner, own rank) (*boxed, *handler)
	// mayHaveUnit reports whether take might return a unit for a worker whose inbox is empty.
	mayHaveUnit() bool
	// sharedFront returns the rank of the best unit that any worker could take at once, or noRank.
	sharedFront() rank
	// unitFinished is called when the handler of b has returned.
	unitFinished(b *boxed, hadPermit bool)

	// These deal with the limits.

	// acquirePermit asks for a permit for the suspended handler h. It either clears h.lacksPermit, or sets
	// h.awaitsPermit and calls run.update when that wait is over.
	acquirePermit(h *handler)
	// releasePermit takes back the permit of the suspended handler h.
	releasePermit(h *handler)
	// permitsAreSlow reports whether acquirePermit may have to wait even though a permit is free. A handler
	// must then get its permit before its worker.
	permitsAreSlow() bool
	// mayBeRecursive reports whether handlers of k may be waiting for answers that need k's own permits.
	mayBeRecursive(k *kind) bool
	// resolveStall is called by the stall timer of the suspended handler h. It returns the asks to evict.
	resolveStall(h *handler) []*ask

	// These deal with the end of the run.

	// waitsChanged is called when h may have started or stopped waiting.
	waitsChanged(h *handler)
	// allWorkersIdle is called when every worker in this process is idle and the run has not ended. It may
	// end the run.
	allWorkersIdle()
	// dropQueued empties the queues of a run that has ended. It returns the dropped asks, which the caller
	// must abort.
	dropQueued() []*ask
}

// openBackend gives r the backend that c asks for. submit is false in a call of Pool.Work.
func (r *run) openBackend(c remote.Config, result reflect.Type, submit bool) error {
	if c.Backend != nil {
		return r.openRemoteBackend(c, result, submit)
	}
	r.openLocalBackend()
	return nil
}

// A boxed is a unit that goes through the backend, because it cannot be stored by value in a typed queue. The
// remote backend sets only kind.
type boxed struct {
	kind     *kind     // nil if the kind has no handler
	unit     any       // if the unit came from Put
	ask      *localAsk // if it came from Ask
	counts   *Counts   // where it is counted as queued, or nil once it is not; guarded by run.mu
	targeted bool
	started  bool // the handler of an ask was called; an ask can be aborted after it is taken and before that
}

// withdrawn reports whether b, which is still in a queue, has been aborted.
func (b *boxed) withdrawn() bool { return b.counts == nil }
