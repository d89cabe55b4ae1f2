// Package dispatch is the protocol by which a workflow's submitter starts attempts on particular workers, and
// learns how they end. It runs over a [remote.Link], whose messages may be lost. Requests and outcomes are opaque
// bytes here; package executor gives them their meaning.
//
// The submitter has a [Dispatcher], and each worker calls [Serve].
//
// # Messages
//
// Events travel at once: the submitter sends a start, and the worker reports the exit of the command and then the
// outcome. Nothing depends on their arrival. Five times in a lease, which is once a tick, a worker sends its status
// with all the attempts that it holds. The submitter compares that list with its own, and answers:
//
//	the worker holds   the submitter waits   the submitter's answer
//	no                 yes                   the start, again
//	yes                yes                   keep; the worker sends its new output, or the outcome again
//	yes                no                    drop; the worker aborts the attempt, or forgets it if it has finished
//
// # Guarantees
//
// An attempt starts at most once, because a worker remembers the ID of every attempt that it has heard of.
//
// A worker is never oversubscribed, because it refuses an attempt that does not fit beside those that it has.
//
// A worker counts as lost only if it was silent for a lease in which the submitter could have heard it. The submitter
// sends itself an echo each tick, and counts only the ticks in which an echo came back. So neither an outage nor
// a frozen submitter loses a worker.
//
// A lost worker does not accept the attempts that have gone to other workers. Each start quotes the time of the
// worker's latest status, and the worker refuses it if that is more than a lease ago.
//
// # A new submitter
//
// Each submitter of a run has a greater term than the last, and a worker obeys only the greatest term that it has
// seen. So once a worker has sent a status in the new term, no attempt of an earlier submitter can start there, and
// the status lists all those that still run. They are orphans until the new submitter claims or aborts them.
// Workers enter themselves in a table before their first status, so a new submitter knows whom to wait for.
package dispatch
