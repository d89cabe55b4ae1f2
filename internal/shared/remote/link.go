package remote

import (
	"context"
	"time"
)

// A LinkOpener opens the run of a workflow. If submit is true, it begins the run, or resumes one that a dead
// submitter has left. Otherwise it waits for the run and joins it. Only processes that name the same protocol
// can share a run.
type LinkOpener func(ctx context.Context, protocol string, submit bool) (Link, error)

// A Link connects the submitter of a workflow with its workers. Unlike a [Session], it has no queue, because
// the submitter itself decides which worker runs each job. It offers three things, which all end with the run:
//
//   - Messages, which are not stored. They may be lost, but those from one process to one address arrive in order.
//   - Tables of records, which survive every process.
//   - Blobs.
//
// Addresses, tables and keys consist of letters, digits and hyphens. A Link is safe for concurrent use.
type Link interface {
	// Settings returns the settings of the run.
	Settings() LinkSettings

	// Send sends a message to the processes that receive at an address. It fails only if the message is too large.
	Send(address string, message []byte) error
	// Receive has handle called with each message to an address, one at a time, until Close.
	Receive(address string, handle func(message []byte)) error

	// Put stores a record, in place of any other with its key. An empty record deletes the key. Put, Get and Keys
	// wait through outages.
	Put(ctx context.Context, table, key string, record []byte) error
	// Get returns the record with a key, or nil.
	Get(ctx context.Context, table, key string) ([]byte, error)
	// Keys returns the set of a table's keys.
	Keys(ctx context.Context, table string) (map[string]bool, error)

	// WithBlobs returns a context under which package blob makes objects that are removed with the run.
	WithBlobs(ctx context.Context) context.Context

	// Watch waits until the run is over for this process, and returns why. For a worker, that is normally
	// [ErrRunOver].
	Watch(ctx context.Context) error
	// Close leaves the run. In the submitter it also ends and removes the run, unless another has taken it over.
	Close()
}

// LinkSettings describe the run that a [Link] belongs to.
type LinkSettings struct {
	Lease      time.Duration // how long a worker may be silent before it counts as lost
	Tries      int           // how many times a job may lose its worker
	MaxMessage int           // the size limit of messages and records, in bytes

	// These are set only in the submitter.
	Term       uint64 // positive, and greater than that of every earlier submitter of the run
	Resumed    bool   // there was an earlier submitter
	SubmitOnly bool   // the submitter leaves all the jobs to workers
}
