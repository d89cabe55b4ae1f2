package given

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/pool"
)

// A clause waits for its turn at minus its weight, below all of these. So none is picked while there is anything else
// to take, which keeps the choice close to the serial one, and the candidates from piling up.
const (
	inferPriority = 1 + iota
	rewritePriority
	subsumePriority
	admitPriority
)

// A writing is a unit of the one kind that changes the indexes: candidates to admit or, if there are none, a clause
// to give.
type writing[C Clause] struct {
	candidates []candidate[C]
	lightest   C
}

type loop[C Clause] struct {
	opts        Options
	newCalculus func(*Desk[C]) Calculus[C]
	pool        *pool.Pool[C]
	desks       []*Desk[C] // by worker, each made by its own

	write                           pool.Kind[writing[C]]
	infer, backSubsume, backRewrite pool.Kind[C]

	_       Padding
	indexed atomic.Int32 // how many clauses Keep has finished with
	_       Padding
	waiting census
	bytes   atomic.Int64

	// These belong to the writer.
	byAge []C // kept, and not yet passed over by the choice of the oldest
	turns int
	picks int // of the lightest

	mu    sync.Mutex // taken once a unit
	total Counts
}

func newLoop[C Clause](newCalculus func(*Desk[C]) Calculus[C], opts Options) *loop[C] {
	opts.Memory = cmp.Or(opts.Memory, DefaultMemory)
	l := &loop[C]{
		opts: opts, newCalculus: newCalculus, pool: pool.New[C](),
		write:       pool.NewKind[writing[C]]("write"),
		infer:       pool.NewKind[C]("infer"),
		backSubsume: pool.NewKind[C]("back-subsume"),
		backRewrite: pool.NewKind[C]("back-rewrite"),
	}
	l.waiting.limit.Store(math.MaxInt32)
	pool.Handle(l.pool, l.write, func(ctx context.Context, w writing[C]) error {
		return l.atDesk(ctx, func(d *Desk[C]) {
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

// handle has a kind's units go to a method of the calculus. A deleted clause needs none: what deleted it does its work.
func (l *loop[C]) handle(kind pool.Kind[C], method func(Calculus[C], C)) {
	pool.Handle(l.pool, kind, func(ctx context.Context, c C) error {
		if c.entry().Deleted() {
			return nil
		}
		return l.atDesk(ctx, func(d *Desk[C]) { method(d.calculus, c) })
	})
}

func (l *loop[C]) seed(ctx context.Context) error {
	l.desks = make([]*Desk[C], l.pool.Stats().Workers)
	return l.atDesk(ctx, func(d *Desk[C]) { d.calculus.Seed() })
}

// atDesk does one unit of work. All that the unit offers is put before it ends, so a pool that has drained has
// nothing in hand.
func (l *loop[C]) atDesk(ctx context.Context, work func(*Desk[C])) error {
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

// unitSteps is about what it costs to put and take a unit.
const unitSteps = 64

func (l *loop[C]) counts() Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}
