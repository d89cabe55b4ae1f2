package dispatch

import (
	"cmp"
	"math"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
)

// The field names of the types in this file are a wire format.

const (
	submitterAddress = "submitter"
	workersAddress   = "workers" // each worker also has its ID as an address
	workersTable     = "workers" // has the ID of each worker that has joined and not left

	ticksPerLease = 5
)

// An ID identifies an attempt within a run.
type ID struct {
	_      struct{} `cbor:",toarray"`
	Term   uint64   // of the submitter that started it
	Number uint64   // counts that submitter's attempts
}

// Before reports whether id is of an attempt that was started before other's.
func (id ID) Before(other ID) bool {
	return cmp.Or(cmp.Compare(id.Term, other.Term), cmp.Compare(id.Number, other.Number)) < 0
}

// A Spec is what the protocol knows of an attempt's job.
type Spec struct {
	Needs resources.Amount
	Key   string // if not empty, a later submitter can claim the attempt by this key
	Job   string // if not empty, the job's identity in every run
}

// A Description is what a worker says about itself.
type Description struct {
	Site     string
	Capacity resources.Amount
	SlurmJob string
	Deadline time.Time `cbor:"-"` // when it will be stopped, on this process's clock; zero if that is unknown
}

// An order is a message to a worker. One that has only a term asks for the worker's status in that term.
type order struct {
	Term  uint64
	Drop  []ID       `cbor:",omitempty"`
	Keep  []position `cbor:",omitempty"`
	Start *start     `cbor:",omitempty"`
}

type start struct {
	ID      ID
	Spec    Spec
	Request []byte
	Basis   int64 // the Time of the worker's latest status
}

// A position is an offset in what an attempt has printed.
type position struct {
	ID     ID
	Offset int64
}

// A report is a message to the submitter. It has one of the fields after Worker.
type report struct {
	Worker   string
	Status   *status   `cbor:",omitempty"`
	Printed  *printed  `cbor:",omitempty"`
	Released *ID       `cbor:",omitempty"`
	Finished *finished `cbor:",omitempty"`
	Echo     bool      `cbor:",omitempty"` // from the submitter itself
}

type status struct {
	Description
	Term     uint64
	Time     int64         // the worker's wall clock, which keeps running while its machine sleeps
	TimeLeft time.Duration // until the deadline, if there is one; clocks may differ between machines
	Phase    phase
	Active   []activeAttempt
	Finished []ID
}

// A phase is a part of a worker's life.
type phase int

const (
	serving phase = iota
	leaving       // it accepts no attempt, and is ending those that it has
	gone          // this is its last message
)

type activeAttempt struct {
	ID       ID
	Spec     Spec
	Released bool // it no longer uses Spec.Needs
}

type printed struct {
	At    position
	Bytes []byte
}

type finished struct {
	ID      ID
	Outcome []byte // empty if the worker refused the attempt
}

// File names and the output of commands need not be UTF-8, and a job may have any number of files.
var (
	encoder, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode()
	decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32}.DecMode()
)

// Encode encodes a message, or a part of one. It panics if the type of v cannot be encoded.
func Encode(v any) []byte {
	data, err := encoder.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Decode is the inverse of [Encode].
func Decode[T any](data []byte) (v T, err error) {
	err = decoder.Unmarshal(data, &v)
	return v, err
}

// MaxPayload returns the size limit of a request or an outcome. It leaves room for the rest of the message, and is
// small enough not to delay the statuses that share the connection.
func MaxPayload(link remote.Link) int { return min(link.Settings().MaxMessage/2, 256<<10) }

// receive has handle called with each message to an address. A message that cannot be decoded counts as lost.
func receive[T any](link remote.Link, address string, handle func(T)) error {
	return link.Receive(address, func(data []byte) {
		if message, err := Decode[T](data); err == nil {
			handle(message)
		}
	})
}
