// Package core is the scheduler and the abort tree beneath Tarai's public packages.
//
// A [Task] is a context and a node of the abort tree. A [Job] is a task with a
// function that is still to run: a future, or an operand that was stolen.
// A fork is published if thieves can take its operands, and elided if it is only plain calls.
//
// A joined job is needed once its joiner has finished all to its left. Work is certain if every operand of specmv
// above it is needed, and that decides who runs first. It is required if every joined job above it is, since
// a failure to the left discards an operand too, and that decides how deep it may recurse.
//
//	task.go, lineage.go          a task's life; whether it is under discarded work
//	refs.go                     counting a task's children without locked instructions
//	abort.go, abortlog.go        raising and checking the abort flag
//	context.go, locate.go        a task as a context.Context; finding it under wrappers
//	outer.go, labels.go          a standard context's cancellation, and its pprof labels
//	done.go, weakdone.go           Done channels, made only on demand
//	job.go, latch.go             running a function once; waiting for it
//	future.go, queue.go          futures, and the queue in which they wait
//	child.go                     the short path for a future that its parent reads
//	computation.go               a key of a memo table, which outlives its asker while others want it
//	keywait.go, keysleep.go      waiting for such a key; whether the waiter lends its place
//	cycle.go                     finding that a key waits for its waiter
//	executor.go                      futures that wait in the queues of package pool
//	guard.go                     telling package pool when a handler's code runs
//	elide.go, elideloop.go       the inlined test of whether a fork may be plain calls
//	permit.go                    what that test reads, and how others interrupt it
//	window.go                    which sites a permit covers, and how far down the stack
//	predict.go, backoff.go         when a permit is granted; what follows a wrong guess
//	grain.go, tiny.go            timing forks and items for those guesses
//	workercache.go                   finding a goroutine's worker without a context
//	publish.go, recordedfork.go         what every published fork does; telling the profiler of it
//	cell.go, stack.go            operands, and the stack on which they wait
//	let.go                       the published fork of two operands
//	loop.go, loopcell.go         the published loop whose items count in order
//	orderedloop.go, neededloop.go            its stolen items, if speculative and if needed
//	race.go, branchstack.go      the loop that the first find wins; the contexts of its caller's items
//	bound.go, views.go           the best solution so far of a branch and bound; each task's view of it
//	span.go, each.go, reduce.go  loops that are forked in halves
//	eachbody.go                    the inner loop of those
//	throttle.go                  how many items of one loop may be in flight
//	limit.go                     a call's limit on items in flight
//	limitedloop.go               the loop that keeps to it
//	limitedrace.go               the same, if the first find in time wins
//	shared.go, holder.go         a limit that calls share: who gets a token; when a goroutine gives way
//	retake.go                    taking tokens from goroutines that have blocked
//	netpoll_unix.go              making Go poll the network while every processor is busy
//	deep.go                      going on with a deep recursion on a new goroutine
//	runaway.go                   making deep work wait while it may yet be discarded
//	gauge.go, demand.go          how deep work is; whether the serial program is sure to run it
//	poll.go                      the checks for abort at which deep work waits
//	registry.go                  the lock-free set of a job's readers, or of deep waiters
//	panic.go, unread.go          carrying a panic to its reader, or reporting it
//	origin.go, runtimeerror.go   finding the stack on which a panic began; showing it in a run-time error
//	scheduler.go, worker.go           when workers start and retire; what they do between
//	runnext.go                   getting a new worker onto a processor sooner
//	steallist.go                     which workers may have something to steal
//	leftmost.go, position.go     which waiting work an idle worker takes; serial order among stolen work
//	offer.go, waitlist.go        stolen cells that wait for a worker; the list that keeps them in order
//	slice.go, yield.go           time slices; giving a place to work further left
//	cutoff.go                    leaving that order where cut-offs are local, as in a game tree
//	unwinding.go                 reversing it while a result returns
//	stall.go                     resuming yielders when one of them may hold a lock
//	slot.go                     lending a place
//	monitor.go, extraslots.go        noticing blocked tasks; how many spare places they get
//	enter.go, run.go             the way in from a plain context; limits and lifetimes
//	schedule.go                  the schedules that a Run may choose
//	breadthfirst.go              the queue of the breadth-first schedule
//	recorded.go                  futures while the profiler records
//	recordedpermit.go            eliding the dense forks of a recording
//	sample.go                    running discarded work for it, to see what that costs
//	timeline.go                  what workers tell the profiler in a parallel run
//	counters.go, tuning.go          a Run's counts; the constants
package core
