// Package pool is a self-scheduled pool of prioritised work, after Argonne's ADLB. Any
// worker takes the most promising unit, its handler puts more, and nobody manages.
//
// It is for what fork and join cannot express, such as a best-first search. Unlike the
// combinators it promises no serial answer: with several workers, the order varies.
package pool

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A Pool is handlers for some kinds of work. R is the type of the result with which a
// handler may stop a run early; use struct{} if none does.
//
// A Pool may be run any number of times, one after the other.
type Pool[R any] struct {
	config remote.Config

	mu       sync.Mutex
	handlers []binding
	latest   *run
	running  bool
}

// Option configures a [Pool].
type Option func(*remote.Config)

// Workers sets how many workers there are, numbered from zero. The default is GOMAXPROCS,
// or the limit of the sched.Run that the pool runs under. If n < 1, Run returns an error.
//
// As with sched.Workers, the handlers and all that they fork then share n places.
func Workers(n int) Option {
	return func(c *remote.Config) {
		if c.Workers = n; n < 1 || n > maxWorkers {
			c.Err = fmt.Errorf("pool: Workers(%d): need 1 to %d", n, maxWorkers)
		}
	}
}

const maxWorkers = 1 << 12

// New returns a pool with no handlers.
func New[R any](opts ...Option) *Pool[R] {
	p := new(Pool[R])
	for _, opt := range opts {
		opt(&p.config)
	}
	return p
}

func (p *Pool[R]) bind(b binding) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running {
		panic(fmt.Sprintf("pool: a handler for %q was added to a pool that is running", b.name))
	}
	if slices.ContainsFunc(p.handlers, func(other binding) bool { return other.name == b.name }) {
		panic(fmt.Sprintf("pool: the kind %q already has a handler", b.name))
	}
	p.handlers = append(p.handlers, b)
}

// Run calls seed, which puts the first units, and returns when the run has ended and every
// handler has returned. seed runs on this goroutine as worker 0, and may do all that a handler may.
//
// The error is nil if the pool drained or was stopped. It is the first in time from seed or
// from the handler of a unit that was put, or the cause with which ctx ended, or a
// [*StuckError]. A panic or Goexit in such a handler goes on from Run. However the run ends,
// the queued units are dropped and the running ones are aborted.
func (p *Pool[R]) Run(ctx context.Context, seed func(context.Context) error) (Outcome[R], error) {
	misuse.Check("Pool.Run", ctx, seed == nil)
	return p.run(ctx, seed)
}

// run is Run, or with no seed, Work.
func (p *Pool[R]) run(ctx context.Context, seed func(context.Context) error) (Outcome[R], error) {
	handlers, err := p.begin()
	if err != nil {
		return Outcome[R]{End: Failed}, err
	}
	defer p.note(func() { p.running = false })
	end, err := core.Run(ctx, func(ctx context.Context) (ending, error) {
		scope := core.Enter(ctx)
		defer scope.Leave()
		r := newRun(scope, handlers, p.config.Workers)
		if p.config.Backend != nil {
			if err := r.open(p.config, reflect.TypeFor[R](), seed != nil); err != nil {
				return ending{}, err
			}
			defer func() { r.session.Close(r.ending.err) }()
			seed = r.remoteSeed(seed)
		}
		p.note(func() { p.latest = r })
		return r.conduct(seed), nil
	}, core.RunOptions{Workers: p.config.Workers})
	if err != nil {
		end = ending{how: Failed, err: err}
	}
	result, _ := end.result.(R)
	return Outcome[R]{End: end.how, Result: result, Stats: p.Stats()}, end.err
}

func (p *Pool[R]) begin() ([]binding, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running {
		return nil, errors.New("pool: Run called on a pool that is already running")
	}
	p.running, p.latest = p.config.Err == nil, nil
	return p.handlers, p.config.Err
}

func (p *Pool[R]) note(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Pool[R]) latestRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

// Stop ends the run with a result, and reports false if it or ctx had already ended. It
// does not wait: the handler that calls it should then return, and finds its context ended.
func (p *Pool[R]) Stop(ctx context.Context, result R) bool {
	misuse.Check("Pool.Stop", ctx, false)
	switch r := p.latestRun(); {
	case r == nil || core.Ended(ctx):
		return false
	case r.session != nil:
		return r.session.Stop(ctx, result)
	default:
		return r.end(ending{how: Stopped, result: result})
	}
}

// Stats returns the counts of the run that is in progress, or else of the last. Any
// goroutine may call it. While units move between workers, it may be a few out.
func (p *Pool[R]) Stats() Stats {
	if r := p.latestRun(); r != nil {
		return r.stats()
	}
	return Stats{}
}

// Worker returns the number of the worker whose handler ctx belongs to, or -1 if there is
// none. A worker runs one handler at a time, so state that is kept by worker needs no lock.
// A handler's number never changes, but others may use its worker while any answer that it
// waits for is outstanding.
func Worker(ctx context.Context) int {
	switch h := handlerOf(ctx); {
	case h == nil:
		return -1
	case h.run.session != nil:
		return h.run.session.WorkerNumber(h.fixedSeat().number)
	default:
		return h.fixedSeat().number
	}
}
