// Package profile predicts from one run how a program will scale, in time and in space.
//
// [Record] runs a program serially and returns a [Profile], which is the program's computation graph. The nodes
// of the graph are strands: stretches of serial work. Its edges are the forks, joins and reads of futures between
// them. The profile also says which strands use which memory.
//
// [Profile.Totals] gives the work (the serial time), the span (the time on unlimited workers) and the critical
// path. [Profile.Simulate] gives the time and the peak space on any number of workers, under a scheduling
// [Policy]. [Default] is the policy of an ordinary run.
//
// [Trace] predicts nothing. It runs a program in parallel, and notes what each worker did.
//
// The command "tarai profile" turns a saved profile into a text report and an HTML page.
package profile

// For contributors. The words of the scheduler (task, fork, permit, time slice and so on) are defined in
// internal/core/doc.go. This package has three parts, and only the graph passes between them.
//
// The graph (graph.go) is plain data. Each strand has a cost, a call site and edges from earlier strands. A
// summary is one strand that stands for many, and a wasted strand stands for discarded speculative work.
// totals.go computes work and span, collapse*.go merges strands into summaries, check.go validates a graph, and
// file*.go and pprof.go save it.
//
// A recording (record*.go) builds the graph. The combinators report each fork and join through package profhook
// to a thread, which records one goroutine: that of the program, or of a future. A thread has a stack of frames,
// one for each operand that is running. The threads of a recording share a recorder, which appends each strand
// to a log when the strand ends, and merges the log's strands whenever it is full. Three analyses run alongside:
//
//   - Elision (elision*.go). Recording a fine-grained fork would cost far more than the work that it measures. So
//     small operands run under a permit, as plain calls, and each is logged as one summary.
//   - Sizing (memory*.go). Arguments and results are walked, and the objects that are found are grouped in blocks.
//     A frame holds a block for as long as it can use it. A block ends up as an Allocation of the graph.
//   - Sharing (sharing.go). The first forks at each call site are inspected for a variable that their operands
//     share, such as a bound, because a prediction for such a program is unreliable.
//
// A simulation (simulate*.go) is a discrete-event run of the graph on a number of workers. A strand is ready when
// all that it depends on have ended, and a policy (policy.go) chooses which ready strand an idle worker takes. A
// simulated worker never blocks, so it stands for one of the scheduler's slots.
//
// Trace (trace.go) uses none of these parts.
