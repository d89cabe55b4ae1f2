package pool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
)

// A Kind is a kind of work whose units have the type U. It is only a name, so it can be a
// package's variable, and be given a handler in any number of pools.
type Kind[U any] struct{ address }

// A Query is a kind whose units can also be asked for an answer of type A.
type Query[U, A any] struct{ Kind[U] }

// An address is where a unit goes.
type address struct {
	name     string
	targeted bool
	worker   int
}

// NewKind returns the kind with this name.
func NewKind[U any](name string) Kind[U] { return Kind[U]{address{name: name}} }

// NewQuery returns the kind with this name, for units that have answers.
func NewQuery[U, A any](name string) Query[U, A] { return Query[U, A]{NewKind[U](name)} }

// Name returns the kind's name, under which [Stats] counts it.
func (k Kind[U]) Name() string { return k.name }

// To returns the same kind, for units that only one worker may take. It takes them before
// any others, whatever their priority.
func (k Kind[U]) To(worker int) Kind[U] { return Kind[U]{address{k.name, true, worker}} }

// To is [Kind.To].
func (q Query[U, A]) To(worker int) Query[U, A] { return Query[U, A]{q.Kind.To(worker)} }

// HandlerOption configures a handler.
type HandlerOption func(*binding)

// Limit lets at most n units of the kind run at once. They are taken in strict order of
// priority. A handler that does nothing but wait for answers does not count meanwhile, so with a limit of 1,
// others may have changed what the limit protects by the time Read returns.
func Limit(n int) HandlerOption {
	if n < 0 {
		panic(fmt.Sprintf("pool: Limit(%d) is negative", n))
	}
	return func(b *binding) { b.limit = n }
}

const unlimited = math.MaxInt

// A binding is a kind's handler.
type binding struct {
	name    string
	limit   int
	handle  any // func(context.Context, U) error
	answer  any // func(context.Context, U) (A, error), for a query
	newLane func() lane

	// These are for a run that spans processes.
	unitType, answerType reflect.Type
	untyped              func(ctx context.Context, unit any) (answer any, err error)
}

// Handle gives the kind its handler in p. An error from fn fails the run. It panics if the
// kind has one already, or p is running.
func Handle[R, U any](p *Pool[R], k Kind[U], fn func(context.Context, U) error, opts ...HandlerOption) {
	if fn == nil {
		misuse.NilFunc("pool.Handle")
	}
	p.bind(newBinding(k.name, fn, opts))
}

// Answer is [Handle] for a query. If a unit was asked for, the result of fn goes to its future,
// error and all. If it was put, the answer is dropped.
func Answer[R, U, A any](p *Pool[R], q Query[U, A], fn func(context.Context, U) (A, error), opts ...HandlerOption) {
	if fn == nil {
		misuse.NilFunc("pool.Answer")
	}
	b := newBinding(q.name, func(ctx context.Context, unit U) error {
		_, err := fn(ctx, unit)
		return err
	}, opts)
	b.answer, b.answerType = fn, reflect.TypeFor[A]()
	b.untyped = func(ctx context.Context, unit any) (any, error) { return fn(ctx, unit.(U)) }
	p.bind(b)
}

func newBinding[U any](name string, fn func(context.Context, U) error, opts []HandlerOption) binding {
	b := binding{name: name, limit: unlimited, handle: fn, unitType: reflect.TypeFor[U]()}
	b.untyped = func(ctx context.Context, unit any) (any, error) { return nil, fn(ctx, unit.(U)) }
	b.newLane = func() lane { return &typedLane[U]{handle: fn} }
	for _, opt := range opts {
		opt(&b)
	}
	return b
}

var (
	errNoRun    = errors.New("pool: the context is not one that a running pool gave to its seed or a handler")
	errReturned = errors.New("pool: the handler that this context belongs to has returned")
	errEnded    = fmt.Errorf("pool: the run has ended: %w", core.ErrAborted)
)

// mayPut keeps the futures that a handler leaves behind from putting units: the run does not
// wait for those, so whether their units ran would be a matter of chance.
func (h *handler) mayPut() error {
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

// Put adds a unit to the run that ctx belongs to. Higher priorities go first, and equal ones
// in the order in which they were put. In one process it never blocks. It fails if ctx or the
// run has ended, and the handler should then return the error; or if the handler has returned.
func (k Kind[U]) Put(ctx context.Context, unit U, priority int) error {
	h, err := liveHandler(ctx)
	if err != nil {
		return err
	}
	r := h.run
	kind := r.kindNamed(k.name)
	if kind != nil && kind.limit == unlimited && !k.targeted && r.direct {
		l, ok := h.origin.lanes[kind.index].(*typedLane[U])
		if !ok {
			return k.wrongTypes()
		}
		return l.put(h, kind.index, unit, priority)
	}
	b := &boxed{run: r, kind: kind}
	if kind != nil {
		handle, ok := kind.handle.(func(context.Context, U) error)
		if !ok {
			return k.wrongTypes()
		}
		b.handle = func(ctx context.Context) error { return handle(ctx, unit) }
	}
	if r.session != nil {
		return h.attempt.Put(ctx, k.remote(), unit, priority)
	}
	b.handle = r.record(b.handle)
	return b.enqueue(h, k.address, priority)
}

// Ask is Put that returns the unit's answer. That is a future like any other, made under
// ctx, except that the unit waits its turn even if it is read. Aborting it withdraws the unit,
// or ends the context of its handler.
//
// A handler that reads an answer gives up its worker and its slot under a [Limit], and has them
// again before it goes on. That holds however Read ends, and for every call that has a Read
// inside it, such as future.Any. So a Read whose context ends may still have to wait for them.
func (q Query[U, A]) Ask(ctx context.Context, unit U, priority int) *future.Future[A] {
	h, err := liveHandler(ctx)
	if err != nil {
		return failed[A](err)
	}
	r := h.run
	a := &ask{boxed: boxed{run: r, kind: r.kindNamed(q.name)}, asker: h, to: q.address, priority: priority}
	a.ask = a
	var answer func(context.Context, U) (A, error)
	if a.kind != nil {
		if answer, _ = a.kind.answer.(func(context.Context, U) (A, error)); answer == nil {
			return failed[A](q.wrongTypes())
		}
	}
	if r.session != nil {
		return askRemote[A](ctx, a, unit)
	}
	return future.New(&core.WithExecutor{Context: ctx, Executor: a}, func(ctx context.Context) (A, error) {
		a.ran = true
		entry := core.EnterOn(ctx.(*core.Task), ctx.(*core.Task), a.answerer)
		defer entry.Leave()
		return answer(&entry.Task, unit)
	})
}

func failed[A any](err error) *future.Future[A] {
	f, resolve := future.NewPromise[A]()
	resolve(*new(A), err)
	return f
}

func liveHandler(ctx context.Context) (*handler, error) {
	if t, ok := ctx.(*core.Task); !ok || !t.KnownLive() {
		if err := core.Check(ctx); err != nil {
			return nil, err
		}
	}
	if h := handlerOf(ctx); h != nil {
		return h, h.mayPut()
	}
	return nil, errNoRun
}
