package runlog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// A Batch is a group of units of one kind that are stored, delivered and leased together, so that they share
// one sync of the server's disk. A unit that is asked, limited or targeted is always alone in its batch, and
// then has the batch's ID as its own.
type Batch struct {
	Route
	ID     string
	Status string // StatusAsked, StatusRequeued or ""
	Units  []Unit
}

// MaxBatchBytes bounds the size of a batch that has several units.
const MaxBatchBytes = 64 << 10

// SeedID is the ID of the seed as an owner of steps.
const SeedID = "seed"

// A Route says where a unit goes. Units can share a batch only if they have the same route.
type Route struct {
	Queue, Kind string
	Target      string // a worker's number, or empty
}

// A Unit is a unit of work as it is stored.
type Unit struct {
	_        struct{} `cbor:",toarray"`
	Priority int
	Body     []byte
	Flushed  []Effect // if the unit has been requeued, what an attempt flushed while it was in its first batch
}

// UnitSize estimates the bytes that a unit takes, in memory or in a step.
func UnitSize(kind string, u Unit) int { return len(u.Body) + len(kind) + 128 }

// A Key is a hash that identifies an effect.
type Key [16]byte

// String returns the key in hexadecimal, which for an asked unit is the unit's ID.
func (k Key) String() string { return hex.EncodeToString(k[:]) }

// ContentKey hashes a description and some content.
func ContentKey(description string, content []byte) Key {
	hash := sha256.New()
	hash.Write([]byte(description + "\n"))
	hash.Write(content)
	return Key(hash.Sum(nil))
}

// DescribeUnit returns the description under which a unit's body is hashed. It holds everything else that
// distinguishes one unit from another.
func DescribeUnit(kind, target, action string, priority int) string {
	return fmt.Sprintf("%q %s %s %d", kind, target, action, priority)
}

// An Effect is something that an attempt made visible to others before it completed. It cannot be undone, so a
// retry has to repeat it.
type Effect struct {
	_      struct{} `cbor:",toarray"`
	Action string
	Kind   string // of the unit that was put or asked
	Key    Key    // a hash of the content, or the ID of the unit that was asked
	Blob   string // the ID of the object that was created, or of the upload with which one was updated
}

// The actions of an [Effect].
const (
	ActionPut        = "p"
	ActionAsk        = "a"
	ActionCreateBlob = "c"
	ActionUpdateBlob = "u"
)

// attachTo puts the batch into a record's headers and body, and returns the queue for the record's subject. A
// nil batch leaves the record as it is.
func (b *Batch) attachTo(r *Record, body *Step) (queue string) {
	if b == nil {
		return noQueue
	}
	r.Batch, r.Status, r.Kind, r.List = b.ID, b.Status, b.Kind, b.Target
	r.Units, r.Number = len(b.Units), b.Units[0].Priority
	body.Units = b.Units
	return b.Queue
}

// UnitsOf returns the units of the batch that r carries.
func (l *Log) UnitsOf(ctx context.Context, r *Record) ([]Unit, error) {
	if r.IsFormat1Unit() {
		body, err := l.Body(ctx, r)
		return []Unit{{Priority: r.Number, Body: body}}, err
	}
	st, err := l.stepOf(ctx, r)
	if err == nil && len(st.Units) != r.Units {
		err = errDamaged(r)
	}
	return st.Units, err
}
