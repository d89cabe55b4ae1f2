// Package executor runs the commands of workflows, on this machine or on the workers of a cluster. Packages flow
// and recipe decide which commands to run; this package runs them, retries them, and cleans up after them.
//
// A [Job] is one command with its input and output files. An attempt is one try at running a job, and gives a
// [Result]. A job runs either in a fresh folder that holds only its inputs, as a flow's apps do, or in a folder
// that all machines share, as a recipe's stages do.
//
// # Running a job
//
// An [Executor] (executor.go) asks package schedule when and where each job may start, and retries those that fail
// (run.go). It gives each attempt to a [Site] (site.go). Without a cluster, the only site is a [Local], which starts
// the process (local.go) and copies its output (relay.go).
//
// With a cluster, the Executor is the submitter (submit.go), and each process that has called [Work] is a site
// (worker.go). Package dispatch carries requests and responses between them (wire.go). The submitter uploads the
// inputs as blobs, and downloads the outputs (remotesite.go). The worker runs the job with its own Local (handle.go).
// A new submitter picks up what the workers have done for one that was killed (pickup.go).
//
// A fresh folder is filled from the job's inputs (folder.go), and its path replaces a placeholder in the command
// (placeholder.go). One of its subfolders may be a work folder, which is an output whatever it holds (workfolder.go)
// and is described by a [Listing].
//
// # Ending a job
//
// No process of one attempt may be alive when the job's next attempt begins, even if this process is killed. On
// one machine, a supervisor ensures this (attempt_unix.go). Between machines, a file lock does (joblock.go).
//
// # Detecting changed files
//
// A [Stamp] tells cheaply whether a file may have changed, and a [KnownFile] pairs a stamp with a digest.
package executor
