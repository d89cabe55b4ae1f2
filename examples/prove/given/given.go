// Package given is the given-clause loop of the prover Otter, parallelized on package pool in the manner of Roo
// (Lusk, McCune and Slaney). It contains no logic: a [Calculus] defines the clauses and the inferences.
//
// The loop closes a set of clauses under inference rules. It repeatedly selects the lightest waiting clause,
// called the given clause, and draws all conclusions from it and the clauses that were given before. The worker
// that draws a conclusion tests it against the kept clauses. If the conclusion passes, it is a candidate. The
// writer tests a candidate again, against the clauses that were kept in the meantime, and then keeps it. A kept
// clause waits until it is given or deleted.
//
// There are four kinds of work:
//
//	write          test some candidates again and keep those that pass; or select the next given clause
//	back-subsume   delete the older clauses that a new clause makes redundant
//	back-rewrite   replace the clauses that a new clause simplifies
//	infer          draw all conclusions from a given clause, and test them
//
// Only write changes the indexes. One worker at a time does that work, and is then called the writer. The other
// three kinds take nearly all the time. They run on any number of workers, and read the indexes without a lock.
package given

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/pool"
)

// A Calculus makes the inferences of one worker. It has that worker's scratch space and [Desk], and shares its
// indexes with the other workers. A method that runs for long must call [Meter.Spend], and must return soon
// after Spend reports false.
type Calculus[C Clause] interface {
	// Seed offers the initial clauses. It is called once, on one worker, before any other method.
	Seed()

	// Infer offers every conclusion that follows from c and the clauses whose [Entry.Turn] is no later than that
	// of c.
	Infer(c C)
	// BackSubsume deletes the clauses that c subsumes and that were kept before c; see [Entry.Follows].
	BackSubsume(c C)
	// BackRewrite deletes the clauses that c simplifies, and offers their simplified forms.
	BackRewrite(c C)

	// Only the writer calls the methods below, so no two of those calls overlap. The methods above may run at
	// the same time, on other workers.

	// Recheck reports whether a candidate should still be kept, considering the clauses whose [Entry.ID] is
	// above since. The candidate has already been tested against the earlier clauses.
	Recheck(c C, since int) bool
	// Keep adds c to the indexes of kept clauses, and reports whether the loop should call BackRewrite on c.
	Keep(c C) (rewrites bool)
	// Activate adds c to the indexes in which Infer finds partners.
	Activate(c C)
}

// Options configure [Run]. The zero value selects clauses by weight alone, and has no limit but DefaultMemory.
type Options struct {
	// AgeEvery, if it is not zero, makes the loop give the oldest waiting clause after every AgeEvery of the
	// lightest.
	AgeEvery int

	// Room, if it is not zero, sets an adaptive limit on weight. A clause is too heavy if enough clauses of the
	// same weight or less are waiting: Room, plus RoomPerGiven for each clause that has been given.
	Room, RoomPerGiven int

	// Memory is how many bytes may be charged before the run fails with ErrMemory. Zero means DefaultMemory.
	Memory int64

	// Progress is called before each clause is given, never concurrently.
	Progress func(Counts)

	// Pause is called by every busy worker, concurrently and many times a millisecond. It may block.
	Pause func(context.Context)
}

// DefaultMemory is the default of [Options].Memory, in bytes.
const DefaultMemory = 1 << 30

// ErrMemory means that the clauses have outgrown [Options].Memory.
var ErrMemory = errors.New("the clauses have filled the memory allowed for them")

// Counts are the statistics of a run.
type Counts struct {
	Generated    int64 // conclusions drawn
	Kept         int64
	Given        int64
	Subsumed     int64 // subsumed before they were kept
	BackSubsumed int64 // subsumed after they were kept
	Rewritten    int64 // kept, and then replaced
	TooHeavy     int64 // discarded by the limit on weight
	Lost         int64 // discarded by a limit of the calculus
}

// Add adds d to c.
func (c *Counts) Add(d Counts) {
	c.Generated += d.Generated
	c.Kept += d.Kept
	c.Given += d.Given
	c.Subsumed += d.Subsumed
	c.BackSubsumed += d.BackSubsumed
	c.Rewritten += d.Rewritten
	c.TooHeavy += d.TooHeavy
	c.Lost += d.Lost
}

// An Outcome says how a run ended. If the run had no error and is not Solved, every kept clause was given or
// deleted.
type Outcome[C Clause] struct {
	Solved    bool
	Solution  C    // what was passed to [Desk.Solve]
	Saturated bool // nothing more follows, and no limit discarded anything
	Counts
}

// Run runs the loop until a worker solves the problem, no work is left, or ctx ends. It uses as many workers as
// the enclosing sched.Run allows. It calls newCalculus once for each worker that it uses, possibly concurrently.
func Run[C Clause](ctx context.Context, newCalculus func(*Desk[C]) Calculus[C], opts Options) (Outcome[C], error) {
	l := newLoop(newCalculus, opts)
	end, err := l.pool.Run(ctx, l.seed)
	o := Outcome[C]{Solved: end.End == pool.Stopped, Solution: end.Result, Counts: l.counts()}
	o.Saturated = end.End == pool.Drained && o.TooHeavy == 0 && o.Lost == 0
	if errors.Is(err, ErrMemory) {
		err = fmt.Errorf("%w, which is %s", err, humanize.IBytes(uint64(l.opts.Memory)))
	}
	return o, err
}
