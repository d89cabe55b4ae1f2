package pool

import (
	"context"
	"fmt"
	"math"
	"reflect"

	"github.com/tarai/tarai/internal/misuse"
)

// Handle makes fn the handler of the kind k in p. An error from fn fails the run. Handle panics if k already has
// a handler, or if p is running.
func Handle[R, U any](p *Pool[R], k Kind[U], fn func(context.Context, U) error, opts ...HandlerOption) {
	if fn == nil {
		misuse.NilFunc("pool.Handle")
	}
	p.register(newRegistration(k.name, fn, opts))
}

// Answer is [Handle] for a query. If a unit came from [Query.Ask], the answer and the error from fn go to the
// unit's future. If it came from Put, the answer is dropped and an error fails the run.
func Answer[R, U, A any](p *Pool[R], q Query[U, A], fn func(context.Context, U) (A, error), opts ...HandlerOption) {
	if fn == nil {
		misuse.NilFunc("pool.Answer")
	}
	reg := newRegistration(q.name, func(ctx context.Context, unit U) error {
		_, err := fn(ctx, unit)
		return err
	}, opts)
	reg.answer, reg.answerType = fn, reflect.TypeFor[A]()
	reg.handleDecoded = func(ctx context.Context, unit any) (any, error) { return fn(ctx, unit.(U)) }
	p.register(reg)
}

// A HandlerOption configures a handler.
type HandlerOption func(*registration)

// Limit lets at most n units of the kind run at once. The units are taken in strict order of priority. Limit
// panics if n is negative.
//
// A handler does not count towards the limit while it does nothing but wait for answers. So even with a limit of
// 1, other handlers may have changed the state that the limit protects by the time Read returns.
func Limit(n int) HandlerOption {
	if n < 0 {
		panic(fmt.Sprintf("pool: Limit(%d) is negative", n))
	}
	return func(reg *registration) { reg.limit = n }
}

const unlimited = math.MaxInt

// A registration holds a kind's handler function and its options, with the type parameters erased.
type registration struct {
	name        string
	limit       int
	handle      any // a func(context.Context, U) error
	answer      any // a func(context.Context, U) (A, error); nil unless the kind is a query
	handleBoxed func(ctx context.Context, unit any) error
	newQueue    func() workerQueue

	// The remote backend uses these.
	unitType, answerType reflect.Type
	handleDecoded        func(ctx context.Context, unit any) (answer any, err error)
}

func newRegistration[U any](name string, fn func(context.Context, U) error, opts []HandlerOption) registration {
	reg := registration{name: name, limit: unlimited, handle: fn, unitType: reflect.TypeFor[U]()}
	reg.handleBoxed = func(ctx context.Context, unit any) error {
		typed, _ := unit.(U) // the assertion fails only for a nil interface value, which is the zero U
		return fn(ctx, typed)
	}
	reg.handleDecoded = func(ctx context.Context, unit any) (any, error) { return nil, fn(ctx, unit.(U)) }
	reg.newQueue = func() workerQueue { return &typedQueue[U]{handle: fn} }
	for _, opt := range opts {
		opt(&reg)
	}
	return reg
}

func (reg *registration) isQuery() bool { return reg.answer != nil }
