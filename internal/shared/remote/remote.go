// Package remote is the interface between package pool and a backend, such as package cluster, that spreads a
// run over several processes. Both packages import it, so that pool does not depend on the backend.
//
// The pool in each process runs the handlers on its own workers. The backend provides the rest:
//
//   - A [Session] is one process's part in one run. It holds the queues, enforces the limits, and decides
//     when the run is over. It calls back into the pool through a [Host].
//   - An [Attempt] is one call of a unit's handler. A unit has several attempts if a process dies.
//   - A [Question] is a unit whose answer a handler has asked for.
//
// The submitter is the process that called Pool.Run. The other processes call Pool.Work.
//
// A workflow places its jobs itself, so it reaches its workers through a [Link] instead.
package remote

import (
	"context"
	"errors"
	"reflect"
)

// Config holds what the options of a pool have set.
type Config struct {
	Workers     int     // in this process; zero means the default
	Backend     Backend // nil for a pool that runs in one process
	Description string  // names the run and its servers, in messages and to distinguish it from other runs
	Err         error   // set by an invalid option

	// These are for workflows, which use a pool's options but no pool.
	Link     LinkOpener // set whenever Backend is
	Provider Provider   // nil if the user starts the workers
}

// A Backend opens a run. If submit is true this process is the submitter, and otherwise it only adds workers.
type Backend func(ctx context.Context, p Program, submit bool) (Session, error)

// ErrRunOver is what a [Backend] returns if the run ended while this process was joining it, and what
// [Link.Watch] and [Link.Put] return when the run has ended.
var ErrRunOver = errors.New("the run is over")

// A Program describes a pool to its backend.
type Program struct {
	Kinds   []Kind
	Result  reflect.Type // of the argument of Pool.Stop
	Workers int          // in this process
}

// A Kind describes the handler of one kind of unit.
type Kind struct {
	Name   string
	Limit  int // negative if there is none
	Unit   reflect.Type
	Answer reflect.Type // nil unless the kind is a query
}

// An Address says which handler a unit is for and, if Targeted is set, which worker must run it.
type Address struct {
	Kind     string
	Targeted bool
	Worker   int
}

// A Host is the pool, as a session sees it. Wherever a method of Host or [Session] takes a worker, that is an
// index among the workers of this process.
type Host interface {
	// Wake makes the worker call [Session.Next], if the worker is idle.
	Wake(worker int)
	// End ends the run in this process.
	End(Ending)
}

// An Ending says how a run ended. The zero Ending means that the run drained, or that this process is not the
// submitter.
type Ending struct {
	Stopped bool
	Result  any // if Stopped
	Err     error
	Panic   any
}

// A Session is one process's part in one run.
type Session interface {
	// Start begins the session's background work, which continues until ctx ends.
	Start(ctx context.Context, host Host)
	// Seed returns the attempt through which the submitter's seed function puts its units.
	Seed() Attempt
	// FinishSeed records that the seed function has returned with no error.
	FinishSeed(ctx context.Context) error
	// Next returns an attempt for the worker to run. If there is none it returns nil, and calls [Host.Wake]
	// when there is one. It must not block.
	Next(worker int) Attempt
	// WorkerNumber returns the worker's number among the workers of all processes.
	WorkerNumber(worker int) int
	// Stop ends the run with a result. It reports false if the run had already ended.
	Stop(ctx context.Context, result any) bool
	// Stats returns the number of workers in all processes, and the counts of each kind by name.
	Stats() (workers int, kinds map[string]Counts)
	// Close is called after the last handler has returned. If the run failed in this process, err is why.
	Close(err error)
}

// Counts has the same fields as pool.Counts.
type Counts struct{ Queued, Running, Waiting, Done, Dropped int64 }

// An Attempt is one call of a unit's handler.
type Attempt interface {
	// Kind returns the unit's kind, as an index into [Program.Kinds].
	Kind() int
	// Targeted reports whether the unit was put for one particular worker.
	Targeted() bool
	// Context returns ctx with the values that the backend gives to a handler.
	Context(ctx context.Context) context.Context
	// Run calls handle with the decoded unit, and records its answer, error or panic. Run may call abort to
	// end ctx.
	Run(ctx context.Context, abort func(), handle func(ctx context.Context, unit any) (answer any, err error))

	// Put and Ask add a unit on behalf of the handler.
	Put(ctx context.Context, to Address, unit any, priority int) error
	Ask(ctx context.Context, to Address, unit any, priority int) (Question, error)

	// Suspend records that the handler is waiting for answers, so that it does not count towards its kind's
	// limit. Suspend may be called repeatedly, and must not block.
	Suspend()
	// Resume undoes Suspend. It reports whether the handler may continue at once. If the handler may not,
	// Resume arranges for ready to be called when it may.
	Resume(ready func()) bool
	// SetMayBeBlocked says whether the handler counts as waiting even though Suspend has not been called.
	SetMayBeBlocked(blocked bool)
}

// A Question is a unit whose answer has been asked for. Only its Answer method may block.
type Question interface {
	// OnAnswer arranges for answered to be called, on a goroutine of its own, when the answer has arrived.
	OnAnswer(answered func())
	// MarkAwaited records that a handler is waiting for the answer.
	MarkAwaited()
	// Abort withdraws the unit, or ends the context of its handler.
	Abort()
	// Answer stores the answer in *into. If the unit's handler failed, Answer returns the handler's error, or
	// repeats its panic.
	Answer(ctx context.Context, into any) error
}
