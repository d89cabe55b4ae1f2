// Package schedule decides when and where the jobs of a workflow run. It runs nothing itself.
//
// A [Site] is a machine or a worker, with a capacity of cores, memory and named resources. A [Ticket] is a job's
// place in the order of jobs. A [Grant] is the right to use a part of one site for one attempt.
//
// The scheduler keeps three promises:
//
//   - The grants on a site never add up to more than its capacity.
//   - The most urgent job starts first. That is the one with the longest path to the end of the run, and among
//     equals the one that was created first.
//   - If every attempt ends, then every job that fits a site starts, whatever other jobs keep coming.
//
// Every event, such as a job arriving or ending, leads to one pass over the most urgent jobs (pass.go). Jobs of one
// size share a queue, so a pass can skip them all at once (queue.go). A job that cannot start reserves a site, and
// less urgent jobs backfill that site only where they do not delay it (reserve.go). A job that has been overtaken
// too often becomes the most urgent (ageing.go). A long job pauses for a moment before it starts, if a more urgent
// one may be about to arrive (pause.go).
//
// The scheduler also fails the jobs that fit no site (unfit.go), and tells a broken site from a broken job
// (backoff.go, failure.go).
//
// An event costs O(log n) for n waiting jobs, plus a look at each site that has a free core.
package schedule
