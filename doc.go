// Package tarai is fine-grained and speculative parallelism for Go. It has no names
// of its own; import the packages that you need:
//
//   - [github.com/tarai/tarai/plet]: parallel let, And and Or
//   - [github.com/tarai/tarai/specmv]: speculative let, searches, and branch and bound
//   - [github.com/tarai/tarai/par]: loops, reductions and sorts
//   - [github.com/tarai/tarai/future]: futures, promises and memo tables that can be aborted
//   - [github.com/tarai/tarai/abort]: checking for abort, and raising it
//   - [github.com/tarai/tarai/sched]: limits, lifetimes and counts
//   - [github.com/tarai/tarai/pool]: prioritised, self-scheduled work
//   - [github.com/tarai/tarai/cluster]: the same pool across machines
//   - [github.com/tarai/tarai/blob]: big data by handle
//   - [github.com/tarai/tarai/flow]: dataflow, and workflows of Unix programs
//   - [github.com/tarai/tarai/flow/recipe]: recipes of shell commands
//   - [github.com/tarai/tarai/profile]: how a program will scale, in time and in space
//   - [github.com/tarai/tarai/vet]: an analyser for mistakes with contexts and futures
package tarai
