package given

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/pool"
)

// The priorities of the kinds of work. A waiting clause is in the pool with minus its weight as its priority,
// which is below all of these. So no clause is selected while any other work is queued. That keeps the order of
// selection close to the serial order, and keeps candidates from piling up.
const (
	inferPriority = 1 + iota
	rewritePriority
	subsumePriority
	admitPriority
)

// A writeUnit is a unit of work for the writer. It has candidates to admit or, if there are none, a clause to
// give.
type writeUnit[C Clause] struct {
	candidates []candidate[C]
	lightest   C
}

// A loop is the state of one run, shared by all workers.
type loop[C Clause] struct {
	opts        Options
	newCalculus func(*Desk[C]) Calculus[C]
	pool        *pool.Pool[C]
	desks       []*Desk[C] // indexed by worker; each worker creates its own

	write                           pool.Kind[writeUnit[C]]
	infer, backSubsume, backRewrite pool.Kind[C]

	_       Padding
	indexed atomic.Int32 // how many calls of Keep have returned
	_       Padding
	waiting waitingCounts
	bytes   atomic.Int64

	// These belong to the writer.
	byAge []C // the kept clauses, oldest first, that selection by age has not yet reached
	turns int // how many clauses have been given
	picks int // how many clauses have been given for being the lightest

	mu    sync.Mutex // guards total; locked once for each unit of work
	total Counts
}

func newLoop[C Clause](newCalculus func(*Desk[C]) Calculus[C], opts Options) *loop[C] {
	opts.Memory = cmp.Or(opts.Memory, DefaultMemory)
	l := &loop[C]{
		opts: opts, newCalculus: newCalculus, pool: pool.New[C](),
		write:       pool.NewKind[writeUnit[C]]("write"),
		infer:       pool.NewKind[C]("infer"),
		backSubsume: pool.NewKind[C]("back-subsume"),
		backRewrite: pool.NewKind[C]("back-rewrite"),
	}
	l.waiting.limit.Store(math.MaxInt32)
	pool.Handle(l.pool, l.write, func(ctx context.Context, w writeUnit[C]) error {
		return l.runUnit(ctx, func(d *Desk[C]) {
			if w.candidates != nil {
				l.admit(d, w.candidates)
			} else {
				l.pick(d, w.lightest)
			}
		})
	}, pool.Limit(1))
	l.handle(l.infer, Calculus[C].Infer)
	l.handle(l.backSubsume, Calculus[C].BackSubsume)
	l.handle(l.backRewrite, Calculus[C].BackRewrite)
	return l
}

// handle makes a method of the calculus the handler of a kind. It skips deleted clauses, because the clause that
// made one redundant does that clause's work.
func (l *loop[C]) handle(kind pool.Kind[C], method func(Calculus[C], C)) {
	pool.Handle(l.pool, kind, func(ctx context.Context, c C) error {
		if c.entry().Deleted() {
			return nil
		}
		return l.runUnit(ctx, func(d *Desk[C]) { method(d.calculus, c) })
	})
}

func (l *loop[C]) seed(ctx context.Context) error {
	l.desks = make([]*Desk[C], l.pool.Stats().Workers)
	return l.runUnit(ctx, func(d *Desk[C]) { d.calculus.Seed() })
}

// runUnit runs one unit of work on the current worker's Desk. It puts all the unit's candidates into the pool
// before it returns, so no candidate is pending when the pool is empty.
func (l *loop[C]) runUnit(ctx context.Context, work func(*Desk[C])) error {
	worker := pool.Worker(ctx)
	d := l.desks[worker]
	if d == nil {
		d = &Desk[C]{loop: l, Meter: Meter{pause: l.opts.Pause}}
		d.calculus = l.newCalculus(d)
		l.desks[worker] = d
	}
	d.ctx = ctx
	if d.Spend(unitSteps) {
		work(d)
		d.flush()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total.Add(d.counts)
	d.counts = Counts{}
	return d.err
}

// unitSteps is the approximate cost of putting and taking a unit, in the steps of [Meter.Spend].
const unitSteps = 64

func (l *loop[C]) counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}
