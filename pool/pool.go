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

// A Pool holds the handlers for some kinds of work. R is the type of the result with which a handler may stop a
// run early. Use struct{} if no handler does.
//
// A Pool may be run any number of times, but only one run may be in progress.
type Pool[R any] struct {
	config remote.Config

	mu            sync.Mutex
	registrations []registration
	latest        *run // the run in progress, or else the last one
	running       bool
}

// An Option configures a [Pool].
type Option func(*remote.Config)

// Workers sets the number of workers, which are numbered from zero. The default is GOMAXPROCS, or the limit of
// the sched.Run that the pool runs under. Run returns an error unless n is between 1 and 4096.
//
// As with sched.Workers, n limits the handlers and all that they fork together.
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

func (p *Pool[R]) register(reg registration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running {
		panic(fmt.Sprintf("pool: a handler for %q was added to a pool that is running", reg.name))
	}
	if slices.ContainsFunc(p.registrations, func(other registration) bool { return other.name == reg.name }) {
		panic(fmt.Sprintf("pool: the kind %q already has a handler", reg.name))
	}
	p.registrations = append(p.registrations, reg)
}

// Run calls seed, which puts the first units. It returns when the run has ended and every handler has returned.
// The seed runs on the calling goroutine as worker 0, and may do all that a handler may.
//
// The error is nil if the pool drained or was stopped. Otherwise it is the first error from the seed or from the
// handler of a unit that was put, or the cause with which ctx ended, or a [*StuckError]. If such a handler
// panics or calls Goexit, so does Run. However the run ends, the queued units are dropped and the running
// handlers are aborted.
func (p *Pool[R]) Run(ctx context.Context, seed func(context.Context) error) (Outcome[R], error) {
	misuse.Check("Pool.Run", ctx, seed == nil)
	return p.run(ctx, seed)
}

// Work adds this process's workers to a run that another process has started with [Pool.Run]. The pool must have
// an option from package cluster, and the same handlers as the pool in that process.
//
// Work returns nil when the run has ended, in any way. If ctx ends first, Work hands the units that it was
// running back to the run, and returns the cause.
func (p *Pool[R]) Work(ctx context.Context) error {
	misuse.Check("Pool.Work", ctx, false)
	if p.config.Backend == nil {
		return errors.New("pool: Work needs a pool that was given an option from package cluster")
	}
	if _, err := p.run(ctx, nil); !errors.Is(err, remote.ErrRunOver) {
		return err
	}
	return nil
}

// run implements Run, and Work if seed is nil.
func (p *Pool[R]) run(ctx context.Context, seed func(context.Context) error) (Outcome[R], error) {
	registrations, err := p.markRunning()
	if err != nil {
		return Outcome[R]{End: Failed}, err
	}
	defer p.withLock(func() { p.running = false })
	end, err := core.Run(ctx, func(ctx context.Context) (ending, error) {
		scope := core.Enter(ctx)
		defer scope.Leave()
		r := newRun(scope, registrations, p.config.Workers)
		if err := r.openBackend(p.config, reflect.TypeFor[R](), seed != nil); err != nil {
			return ending{}, err
		}
		defer r.backend.close()
		p.withLock(func() { p.latest = r }) // before any handler runs, since Stop looks for the run there
		return r.execute(r.backend.start(seed)), nil
	}, core.RunOptions{Workers: p.config.Workers})
	if err != nil {
		end = ending{how: Failed, err: err}
	}
	result, _ := end.result.(R)
	return Outcome[R]{End: end.how, Result: result, Stats: p.Stats()}, end.err
}

// markRunning reserves p for a new run, and returns the handlers for it.
func (p *Pool[R]) markRunning() ([]registration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running {
		return nil, errors.New("pool: Run called on a pool that is already running")
	}
	p.running, p.latest = p.config.Err == nil, nil
	return p.registrations, p.config.Err
}

func (p *Pool[R]) withLock(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Pool[R]) latestRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

// Stop ends the run with a result. It reports false if the run or ctx had already ended. Stop does not wait for
// the handlers. It ends their contexts, and the handler that calls it should then return.
func (p *Pool[R]) Stop(ctx context.Context, result R) bool {
	misuse.Check("Pool.Stop", ctx, false)
	r := p.latestRun()
	return r != nil && !core.Ended(ctx) && r.backend.stop(ctx, result)
}

// Stats returns the counts of the run in progress, or else of the last run. Any goroutine may call it. While
// units are moving between workers, the counts may be wrong by a few.
func (p *Pool[R]) Stats() Stats {
	if r := p.latestRun(); r != nil {
		return r.backend.stats()
	}
	return Stats{}
}

// Worker returns the number of the worker that runs the handler to which ctx belongs, or -1 if ctx belongs to no
// handler. The number does not change during the handler.
//
// A worker runs one handler at a time, so state that is indexed by worker needs no lock. But while a handler is
// waiting for any answer, other handlers may run on its worker.
func Worker(ctx context.Context) int {
	h := handlerOf(ctx)
	if h == nil {
		return -1
	}
	return h.run.backend.workerNumber(h.pinWorker())
}
