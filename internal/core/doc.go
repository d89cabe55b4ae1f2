// Package core is the scheduler and the abort tree beneath Tarai's public packages.
//
// Its job is to run a program that forks at every call, on all processors, at nearly the cost of the serial program
// and with the serial program's result. docs/architecture.md follows a fork, a steal and an abort step by step.
// This comment defines the words that the code uses, and says where each mechanism is.
//
// # The main concepts
//
// A fork is a call of a combinator, such as plet.Let2 or par.For. Its operands are the functions or loop items that
// may run in parallel. The join is where the caller waits for them. "Left" and "right" mean earlier and later in the
// serial program.
//
// A [Task] is a piece of work that can be aborted. It is the context.Context that the user's function receives, and
// it points to its parent, so that tasks form the abort tree. Aborting a task ends its context and those of all
// tasks under it. A [Job] is a task that carries its own function and result, so that any goroutine can run it: a
// future, or an operand that was stolen. An operand that is not stolen needs no task, and runs under its caller's.
//
// A worker is what a goroutine needs in order to fork: a deque of cells, each of which describes an operand that
// has been forked and not yet joined, and a queue of futures. One goroutine at a time uses a worker, and is the
// owner of that worker and of the tasks that it runs. Where the difference does not matter, "worker" also means
// that goroutine. A worker with nothing to do steals the oldest cell or future of another. The first is then the
// thief, and the second its victim.
//
// A scheduler is the workers of one top-level call or one [Run]. It has a number of slots, usually GOMAXPROCS, and a
// worker needs a slot to run. A worker that has to wait releases its slot, so that another worker can start. A
// worker that finds no work exits, so a scheduler at rest has no goroutines.
//
// A fork is either published or elided. A published fork pushes a cell, so that its operand can be stolen. An elided
// fork is only plain calls, and costs about a twentieth as much. A fork is elided if its task has a permit, which a
// worker grants itself when it predicts that the next forks are too small to be worth stealing.
//
// # The life of a task
//
//	                         claimed,                  its function              its last
//	           +--------+    and run     +---------+   ends          +--------+  child retires  +---------+
//	a future ->| queued |--------------->| running |---------------->| closed |---------------->| retired |
//	           +--------+                +---------+                 +--------+<----------------+---------+
//	               |                          ^                          ^        a new child is
//	               |       any other task ----+                          |        made under it
//	               |                                                     |
//	               +-----------------------------------------------------+
//	                        claimed, and skipped because it was aborted
//
// A task is open until it closes. A job that is aborted before it starts, even a stolen one, closes without
// running. Each child references its parent until the child retires, so a retired task has nothing running under
// it. A task that closes with no such children retires at once. If its Done channel was taken, its context then
// ends.
//
// Abort is not one of these states. It is a bit that can be set in any of them, and that running code notices at
// its next fork or check. A closed task can still be aborted, which stops the futures that it has left running,
// until it is committed. A future that has run is committed when it closes; if it has failed, it aborts itself
// first.
//
// A joined job is one that its maker, the joiner, will wait for: a stolen operand, for example. The joiner commits
// the job if it uses the result, and otherwise discards the job by aborting it.
//
// # Speculation
//
// Three words say how sure it is that the serial program would run some work.
//
//   - A joined job is needed once its joiner has finished everything to its left, and wants its result.
//   - Work is speculative while some operand of specmv above it is not yet needed. Workers prefer non-speculative
//     work, and then the leftmost speculative work.
//   - Work is demanded if every joined job above it is needed, or if demanded work reads it. That is stricter than
//     non-speculative, because an error to its left discards an operand of plet or par too. Only demanded work may
//     recurse without limit.
//
// # Other terms
//
//	epoch            a counter that makes cached checks for abort stale; see abortTree
//	outer context    the standard context that ends a whole abort tree
//	cancel word      the word in which that context keeps its error; see package stdctx
//	env              what a task shares with its descendants: its values, abort tree and scheduler
//	flag             a task with no function, made by abort.WithFlag
//	latch            the channel on which a goroutine waits for a job to close
//	private deque    one whose owner omits memory barriers, until a thief asks for it; see package deque
//	searching        looking for work to steal, as a worker does before it exits
//	handoff          the record of a slot that a waiter has released, and will take back
//	host             the scheduler, or the task, in which a nested Run's workers take their slots
//	extra slot       one that the monitor adds because workers are blocked
//	position         where stolen speculative work lies in serial order
//	pending operand  a stolen speculative cell that waits for a worker
//	eligible         said of a pending operand that has waited long enough to be worth running
//	time slice       how long a speculative worker runs before it looks for work further left
//	tick             the point in a published fork at which a worker may read the clock, and yield
//	yield            to pause, and hand one's slot to such work
//	stall            a time in which no worker makes progress, perhaps because one that has yielded holds a lock
//	deep work        work that is not demanded and has used much stack, and that therefore waits
//	token            the right to run under a limit that several top-level calls share
//	view             the best solution that has been offered to a Bound under one stolen job
//	computation      one attempt to compute a key of a memo table
//
// # Where things are
//
// The first file of each line explains the mechanism. Start with task.go, abort.go, let.go and scheduler.go.
//
//	tasks            task.go, refs.go, job.go, latch.go, branch.go, flag.go, enter.go
//	abort            abort.go, abortlog.go, lineage.go
//	contexts         context.go, locate.go, labels.go, done.go, donetree.go, weakdone.go
//	panics           panic.go, unread.go
//	elided forks     elide.go, elideloop.go, permit.go, window.go, workercache.go
//	predictions      predict.go, backoff.go, grain.go, tiny.go
//	published forks  let.go, publish.go, cell.go, cellarray.go
//	loops in order   loop.go, loopcell.go, loopitem.go, loopcutoff.go, orderedloop.go, neededloop.go
//	races            race.go, branchstack.go
//	loops in halves  span.go, each.go, eachbody.go, reduce.go
//	items in flight  limit.go, limitedloop.go, limitedrace.go, throttle.go
//	bounds           bound.go, views.go
//	futures          future.go, read.go, queue.go, child.go
//	memo tables      computation.go, computationlist.go, keywait.go, keysleep.go, cycle.go
//	workers          scheduler.go, worker.go, worker_loop.go, slot.go, slot_waiters.go, steallist.go, run.go
//	blocked workers  monitor.go, monitor_policy.go
//	schedules        schedule.go, leftmost.go, leftmost_*.go, breadthfirst.go
//	deep recursion   newstack.go, deepwork.go, deepwork_*.go
//	shared limits    sharedlimit.go, sharedlimit_*.go
//	for pool, flow   executor.go, guard.go, deadlock.go
//	for profile      recorded.go, recordedfork.go, recordedpermit.go, recordedsample.go
//	the rest         counters.go, tuning.go, atomictime.go
//
// # What other packages use
//
// Workers, deques, cells, permits and slots are private to this package. A combinator sees only these:
//
//   - To elide a fork: [HasPermit] and [UsePermit], with a [FuncID].
//   - To publish one: [Let], [Loop], [For], [Map] and [Reduce], which do the whole fork and join.
//   - To start and wait for jobs itself, as futures and plet.Plus do: [Enter], [Call] and [Job].
//
// The other exported names each implement one public feature, such as [Run], [Bound] or [Computation], or connect
// one package to the scheduler, as [Executor] and [Guard] do for pool.
package core
