// Package given is the given-clause loop of Otter, made parallel in the manner of Roo (Lusk, McCune and Slaney), on
// package pool. It knows nothing of logic: a [Calculus] says what a clause is and what follows from it.
//
// The loop closes a set of clauses under some rules, lightest first. It has four kinds of work:
//
//	write          make the final test of some candidates and keep the survivors; or pick the next given clause
//	back-subsume   delete the older clauses that a new one makes redundant
//	back-rewrite   replace the clauses that a new one simplifies
//	infer          draw all conclusions from a given clause and those given before it, and test them
//
// Only the first changes the indexes, and one worker at a time does it. The others, where nearly all the time goes,
// run on any number of workers and read the indexes without a lock.
package given

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/pool"
)

// A Calculus is one worker's means of inference. It has that worker's scratch space and [Desk], and shares its indexes
// with the others. A method that works for long must call [Meter.Spend], and return soon after that reports false.
type Calculus[C Clause] interface {
	// Seed offers the first clauses. It is called once, on one worker, before all else.
	Seed()

	// Infer offers all that follows from c and the clauses whose [Entry.Turn] is no later than its own.
	Infer(c C)
	// BackSubsume deletes the clauses that c subsumes and that it [Entry.Follows].
	BackSubsume(c C)
	// BackRewrite deletes the clauses that c simplifies, and offers what they become.
	BackRewrite(c C)

	// No two calls of the remaining methods overlap, on any workers, though the methods above run meanwhile.

	// Recheck reports whether a candidate is still worth keeping, given the clauses whose [Entry.ID] is above since.
	// It has been tested against the others.
	Recheck(c C, since int) bool
	// Keep adds c to the indexes of kept clauses, and reports whether it calls for BackRewrite.
	Keep(c C) (rewrites bool)
	// Activate adds c to the indexes in which Infer finds partners.
	Activate(c C)
}

// Options adjust [Run]. The zero value picks by weight alone, and has no limit but DefaultMemory.
type Options struct {
	// AgeEvery has the oldest waiting clause given too, after every so many of the lightest.
	AgeEvery int

	// Room, unless it is zero, sets a limit on weight that adapts by itself: a clause does not fit if Room clauses
	// that are no heavier are waiting, and RoomPerGiven more for each that has been given.
	Room, RoomPerGiven int

	// Memory is how many bytes may be charged before the run fails with ErrMemory. Zero means DefaultMemory.
	Memory int64

	// Progress is called before each clause is given, never concurrently.
	Progress func(Counts)

	// Pause is called by every busy worker, concurrently and many times a millisecond. It may block.
	Pause func(context.Context)
}

// DefaultMemory is the limit on what is charged for clauses and indexes, unless [Options] set another.
const DefaultMemory = 1 << 30

// ErrMemory means that the clauses have outgrown [Options].Memory.
var ErrMemory = errors.New("the clauses have filled the memory allowed for them")

// Counts say what has become of the clauses.
type Counts struct {
	Generated    int64 // conclusions drawn
	Kept         int64
	Given        int64
	Subsumed     int64 // before they were kept
	BackSubsumed int64 // afterwards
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

// An Outcome is how a run ended. If it has no error and is not Solved, every kept clause was given or deleted.
type Outcome[C Clause] struct {
	Solved    bool
	Solution  C    // what was passed to [Desk.Solve]
	Saturated bool // nothing more follows, and no limit discarded anything
	Counts
}

// Run runs the loop until a worker solves the problem, nothing is left to do, or ctx ends. It calls newCalculus once
// for each worker that it uses, perhaps concurrently. There are as many as the enclosing sched.Run allows.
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
