// Package pool runs prioritised units of work on a fixed number of workers. It is for work that fork and join
// cannot express, such as a best-first search. The model is that of Argonne's ADLB library.
//
// A unit is a value that describes a piece of work. Each unit has a [Kind], and [Handle] gives each kind a
// handler function. [Pool.Run] calls a seed function, which puts the first units. Each free worker then takes
// the unit with the highest priority and calls its handler, which may put more units. The run ends when no
// unit is left, or when a handler calls [Pool.Stop]. A handler that needs the result of a unit uses
// [Query.Ask].
//
// Unlike the combinators, a pool does not promise the answer of a serial program: with several workers, the
// order of the units varies from run to run.
package pool

// # Implementation
//
// These are the concepts:
//
//   - A run is the state of one call of Pool.Run or Pool.Work (run.go, end.go).
//   - A worker is a number, and the right to run one handler at a time (worker.go). It is not a goroutine.
//   - A runner is a goroutine that holds a worker and runs units on it (runner.go).
//   - A handler is one call of a kind's handler function, or of the seed (handler.go).
//   - A permit is the right to run under a kind's Limit. A kind with Limit(n) has n permits.
//   - The dispatcher is the state that all workers share, under one lock, run.mu (dispatcher.go).
//   - The backend queues units, grants permits and decides when the run is over (backend.go). The local backend
//     does so in memory, and the remote backend through a server that several processes share.
//
// A unit takes one of two paths. On the fast path, Put stores the unit by value in a typed queue of the putting
// worker, and takes only that worker's lock. Other workers steal from there (steal.go). A unit that has a
// target, a limit or an answer is boxed instead: it is allocated on the heap and goes through the backend. So is
// every unit of a run that is profiled or spans processes.
//
// Much of the package deals with a handler that waits for an answer (ask.go, wait.go, guard.go). The handler
// keeps its goroutine, but it is suspended: it gives up its worker and its permit, because the answer may need
// them. It gets them back before it continues (suspend.go). If another unit has the worker by then, that unit is
// migrated to a free worker (migrate.go). If it cannot be, a timer may abort it (stall.go).
