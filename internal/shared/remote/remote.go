// Package remote is how a pool hands its units to something that outlasts the process.
//
// The pool still runs the handlers, on its own seats. A [Session] takes the place of its
// queues, its limits and its judgement of when the run is over.
package remote

import (
	"context"
	"errors"
	"reflect"
)

// Config is what the options of a pool set.
type Config struct {
	Workers int
	Backend Backend
	Where   string // the run and its servers, for messages and to tell it from others
	Afresh  bool   // an unfinished run is to be dropped, not resumed
	Err     error
}

// Backend opens a run, as its submitter or as one more worker.
type Backend func(ctx context.Context, p Program, submit bool) (Session, error)

// ErrOver is what a Backend gives a worker whose run ended as it joined.
var ErrOver = errors.New("the run is over")

// Program describes a pool.
type Program struct {
	Kinds  []Kind
	Result reflect.Type
	Seats  int
	Afresh bool
}

// Kind describes a handler. Limit is negative if there is none, and Answer nil unless it is a query.
type Kind struct {
	Name         string
	Limit        int
	Unit, Answer reflect.Type
}

// Address is where a unit goes.
type Address struct {
	Kind     string
	Targeted bool
	Worker   int
}

// Host is the pool, as a session sees it.
type Host interface {
	// Wake has a seat call Next, if it is idle.
	Wake(seat int)
	// End ends the run in this process.
	End(Ending)
}

// Ending says how a run ended. If all is zero, it drained, or this is not its submitter.
type Ending struct {
	Stopped bool
	Result  any
	Err     error
	Panic   any
}

// Session is one process's part in one run.
type Session interface {
	// Start begins the work, which goes on until ctx ends.
	Start(ctx context.Context, host Host)
	// Seed returns the attempt under which the submitter's seed puts its units, and Seeded
	// says that it has returned with no error.
	Seed() Attempt
	Seeded(ctx context.Context) error
	// Next returns a unit for the seat, or else nil, and then wakes it when there is one. It must not wait.
	Next(seat int) Attempt
	// Number returns a seat's number among all workers.
	Number(seat int) int
	Stop(ctx context.Context, result any) bool
	Stats() (workers int, kinds map[string]Counts)
	// Close follows the return of the last handler. err is why the run ended, if it failed here.
	Close(err error)
}

// Counts mirrors pool.Counts.
type Counts struct{ Queued, Running, Waiting, Done, Dropped int64 }

// Attempt is one run of a unit's handler.
type Attempt interface {
	// Kind is an index into the program's.
	Kind() int
	// Run calls handle on the unit, and sees to what comes of it. abort ends ctx.
	Run(ctx context.Context, abort func(), handle func(ctx context.Context, unit any) (answer any, err error))
	// Context adds to ctx what a handler's has.
	Context(ctx context.Context) context.Context

	Put(ctx context.Context, to Address, unit any, priority int) error
	Ask(ctx context.Context, to Address, unit any, priority int) (Question, error)

	// Away says that the handler is waiting for answers. It may be repeated, and must not wait.
	Away()
	// Back reports whether the handler may go on at once. If not, it calls ready when it may.
	Back(ready func()) bool
	// MayBeBlocked says whether the handler counts as waiting, although it has not said Away.
	MayBeBlocked(blocked bool)
	// Targeted reports whether the unit was put for one worker.
	Targeted() bool
}

// Question is a unit that has been asked for its answer. No method but Answer waits.
type Question interface {
	// Notify has answered called, on a goroutine of its own, once the answer is there.
	Notify(answered func())
	// Await says that somebody is waiting for it.
	Await()
	Abort()
	// Answer stores the answer in *into, or returns its handler's error, or panics as that did.
	Answer(ctx context.Context, into any) error
}
