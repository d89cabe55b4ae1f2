// Package session is one process's part in a run on a cluster. It implements the interfaces of package remote
// on top of the log that package runlog defines. Read runlog's package comment first.
//
// No process directs the others. Each takes work from the queues in the log, and writes its results there.
//
// # Concepts
//
//   - A lease is a batch or a token that the server has delivered to this process. If the process stops renewing
//     the lease, the server delivers the same record to another process.
//   - A delivery is a leased batch. An attempt is one call of the handler of one of its units. The seed is an
//     attempt too, with no delivery.
//   - The children of an attempt are the units that it puts or asks. They are buffered in memory.
//   - To commit is to store an attempt's children together with its completion, atomically. An attempt that dies
//     before it commits leaves nothing behind, so its retry is free to put other children.
//   - To flush is to store children before the commit, because something may be waiting for them. A retry must
//     repeat whatever was flushed. If it does not, the run fails.
//
// # The life of a unit
//
//  1. When a worker is idle, the fetcher leases a batch and makes a delivery of it (fetch.go, delivery.go).
//  2. A unit that is alone in its batch is admitted: it may already be complete or aborted, or have failed too
//     often, or need a token (admit.go, permits.go, attemptcount.go).
//  3. The intake gives the attempt to a worker, which runs the handler (intake.go, attempt.go).
//  4. The handler puts and asks units, and uses blobs (children.go, flush.go, replay.go, ask.go, blobs.go).
//  5. The attempt commits. When all the units of the batch have, the lease is acknowledged (commit.go).
//
// If the process dies at any point, the lease expires and another process starts again from step 1. That process
// fences off the first, in case the first was only slow (runlog.StepWriter).
//
// # The end of a run
//
// The submitter's tracker reads the log and counts the units that are still open (tracker.go). Heartbeats tell it
// which handlers are waiting for which answers (heartbeat.go). From the two it detects that the run has drained or
// is stuck (detect.go). Any process may also end the run with a result or an error. The first state record that
// follows "ready" decides how the run ended (termination.go).
package session
