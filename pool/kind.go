package pool

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
)

// A Kind is a kind of work whose units have the type U. A Kind is only a name, so it can be a package-level
// variable, and can have a handler in any number of pools.
type Kind[U any] struct{ address }

// A Query is a kind whose units can also be asked for an answer of type A.
type Query[U, A any] struct{ Kind[U] }

// An address names the kind of a unit and, if targeted is set, the worker that must run it.
type address struct {
	name     string
	targeted bool
	worker   int
}

// NewKind returns the kind with this name.
func NewKind[U any](name string) Kind[U] { return Kind[U]{address{name: name}} }

// NewQuery returns the query with this name.
func NewQuery[U, A any](name string) Query[U, A] { return Query[U, A]{NewKind[U](name)} }

// Name returns the kind's name, under which [Stats] counts its units.
func (k Kind[U]) Name() string { return k.name }

// To returns the same kind with a target: only that worker may take the units that are put through the result.
// A worker takes its targeted units before any others, whatever their priority.
func (k Kind[U]) To(worker int) Kind[U] { return Kind[U]{address{k.name, true, worker}} }

// To is [Kind.To] for a query.
func (q Query[U, A]) To(worker int) Query[U, A] { return Query[U, A]{q.Kind.To(worker)} }

// Put adds a unit to the run that ctx belongs to. Units with higher priorities go first. With one worker, units
// with equal priorities go in the order in which they were put. In a pool that runs in one process, Put never blocks.
//
// Put fails if ctx or the run has ended, and the handler should then return the error. It also fails if the
// handler that ctx belongs to has returned.
func (k Kind[U]) Put(ctx context.Context, unit U, priority int) error {
	h, err := puttingHandler(ctx)
	if err != nil {
		return err
	}
	r := h.run
	kind := r.kindNamed(k.name)
	if kind != nil && kind.limit == unlimited && !k.targeted && r.fastPath {
		q, ok := h.origin.queues[kind.index].(*typedQueue[U])
		if !ok {
			return k.wrongTypes()
		}
		return q.put(h, kind.index, unit, priority)
	}
	if kind != nil {
		if _, ok := kind.handle.(func(context.Context, U) error); !ok {
			return k.wrongTypes()
		}
	}
	return r.backend.put(ctx, h, kind, k.address, unit, priority)
}

// Ask puts a unit, and returns a future for its answer. The future is made under ctx and behaves like any other,
// except that reading it does not start the unit, which waits its turn. Aborting the future withdraws the unit,
// or ends the context of its handler.
//
// A handler that waits for an answer gives up its worker, and stops counting towards its [Limit]. It has its
// worker again, and is within its limit, before it continues. That holds however Read ends, and for every call
// that has a Read inside it, such as future.Any. So a Read whose context has ended may still have to wait.
func (q Query[U, A]) Ask(ctx context.Context, unit U, priority int) *future.Future[A] {
	h, err := puttingHandler(ctx)
	if err != nil {
		return failedFuture[A](err)
	}
	kind := h.run.kindNamed(q.name)
	var answer func(context.Context, U) (A, error)
	if kind != nil {
		if answer, _ = kind.answer.(func(context.Context, U) (A, error)); answer == nil {
			return failedFuture[A](q.wrongTypes())
		}
	}
	// This would be a method of the backend if methods could have type parameters. Passing the unit and the
	// answer through the interface as untyped values would cost a local Ask two more allocations.
	if local, ok := h.run.backend.(*localBackend); ok {
		return askLocal(ctx, local.newAsk(h, kind, q.address, priority), unit, answer)
	}
	return askRemote[A](ctx, h, kind, q.address, unit, priority)
}

var (
	errNoRun    = errors.New("pool: the context is not one that a running pool gave to its seed or a handler")
	errReturned = errors.New("pool: the handler that this context belongs to has returned")
	errEnded    = fmt.Errorf("pool: the run has ended: %w", core.ErrAborted)
)

// puttingHandler returns the handler that ctx belongs to, or an error if no unit may be put under ctx.
func puttingHandler(ctx context.Context) (*handler, error) {
	if t, ok := ctx.(*core.Task); !ok || !t.KnownLive() {
		if err := core.Check(ctx); err != nil {
			return nil, err
		}
	}
	if h := handlerOf(ctx); h != nil {
		return h, h.checkMayPut()
	}
	return nil, errNoRun
}

// checkMayPut returns an error if the run has ended or h has returned. The run does not wait for a future that
// outlives its handler. If such a future could put units, it would be a matter of chance whether they ran.
func (h *handler) checkMayPut() error {
	switch {
	case h.run.ended.Load():
		return errEnded
	case h.finished.Load():
		return errReturned
	}
	return nil
}

func (a address) wrongTypes() error {
	return fmt.Errorf("pool: the handler of the kind %q is for other types", a.name)
}

func failedFuture[A any](err error) *future.Future[A] {
	f, resolve := future.NewPromise[A]()
	resolve(*new(A), err)
	return f
}
