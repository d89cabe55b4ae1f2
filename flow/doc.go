// Package flow runs dataflow programs and workflows. Tasks start at once and wait for the values that they need,
// so the order of work follows from the data, and the result does not depend on that order. The model is that of
// the Swift scripting language and of Concurrent Collections.
//
// # Tasks and values
//
// [Run] starts a flow. Everything else in this package is created and used within one call of Run, with the
// context that a task is given.
//
//   - A task is a function that [Go], [Compute], [ForEach] or a [Step] starts.
//   - A [Var] is assigned once. Its readers wait until it has been.
//   - A [Collection] is a map in which each key is assigned once. It closes when all the tasks that may write it
//     have ended, which tells readers that it is complete.
//
// The first task to fail ends the flow, or with [KeepGoing], only the tasks that depend on it. If every task is
// waiting, Run reports a deadlock.
//
// # Apps and files
//
// An [App] is a task that runs a Unix program, on this machine or on a cluster. Its inputs and outputs are values
// of type [File], so it starts when its inputs have been made and the cores and memory that it asks for are free.
// A File can also be a whole folder. What an app prints is kept in a log, and a failed app is retried.
//
// A journal on disk records each app that succeeds. When the program is run again, it skips the apps whose command
// and inputs are unchanged. A [History] reads the journal, to find out how a file was made, and a [DryRun] says what
// would run and why. [Flags] gives a program the usual command-line flags for all this.
package flow
