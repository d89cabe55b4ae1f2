// Package core is the scheduler and the abort tree beneath Tarai's public packages.
//
// A [Task] is a context and a node of the abort tree. A [Job] is a task with a
// function that is still to run: a future, or an operand that was stolen.
//
//	task.go, abort.go        a task's life; raising and checking the abort flag
//	context.go, locate.go    a task as a context.Context; finding it under wrappers
//	watch.go, loose.go       Done channels, made only on demand
//	job.go, latch.go         running a function once; waiting for it
//	future.go, queue.go      futures, and the queue in which they wait
//	fork.go, stack.go        operands, and the stack on which they wait
//	loop.go, crew.go         a loop over items, alone and once it is stolen
//	panic.go, unread.go      carrying a panic to its reader, or reporting it
//	pool.go, worker.go       when workers start and retire; what they do between
//	board.go                 which workers may have something to steal
//	place.go, monitor.go     lending a place; spare places for blocked tasks
//	enter.go, run.go         the way in from a plain context; limits and lifetimes
package core
