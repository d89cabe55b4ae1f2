// Package goruntime observes the Go runtime, and nudges its scheduler. It knows nothing of Tarai's tasks.
//
// Go does not say whether a given goroutine is blocked, so Tarai infers that from counts of the whole process
// (load.go). Go also offers no call to start a goroutine on another processor at once (runnext.go), to poll
// the network (netpoll_unix.go), or to read the stack limit or size a stack (stack.go), so each of these is
// done indirectly. Only documented APIs are used. Package goid has the code that reads the runtime's memory.
package goruntime
