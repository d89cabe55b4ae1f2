// Package tarai runs recursive programs, loops and searches in parallel. A fork costs nanoseconds, and work
// that turns out not to be needed is stopped. As long as the parallel branches share no changing state, the
// answer is the serial program's.
//
// This package exports nothing. Most programs need only a few of the core packages:
//
//   - [github.com/tarai/tarai/plet]: split a recursion, or run a few functions in parallel
//   - [github.com/tarai/tarai/specmv]: search, and start work before it is known to be needed
//   - [github.com/tarai/tarai/par]: loop, reduce and sort
//   - [github.com/tarai/tarai/future]: run work in the background, and share results in a memo table
//   - [github.com/tarai/tarai/abort]: stop work, and check whether work should stop
//   - [github.com/tarai/tarai/sched]: limit concurrency, choose a schedule and collect statistics
//
// The other packages are built on those:
//
//   - [github.com/tarai/tarai/profile]: predict how a program will scale, in time and in memory
//   - [github.com/tarai/tarai/pool]: run prioritised units of work, each of which can add more
//   - [github.com/tarai/tarai/cluster]: run the same pool across machines
//   - [github.com/tarai/tarai/blob]: pass large data by handle
//   - [github.com/tarai/tarai/flow]: run dataflow programs, and workflows of Unix programs
//   - [github.com/tarai/tarai/flow/recipe]: run recipes of shell commands
//   - [github.com/tarai/tarai/flow/cwl]: run workflows in the Common Workflow Language
//
// Package [github.com/tarai/tarai/vet] finds mistakes with contexts and futures.
//
// The repository's docs/guide.md is the place to start, and docs/promises.md states what is guaranteed.
package tarai
