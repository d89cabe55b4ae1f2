package given

import "sync/atomic"

// A Clause is a pointer to a struct that embeds an [Entry].
type Clause interface{ entry() *Entry }

// An Entry is the loop's record of a clause. Each of its numbers is set before the clause is added to an index
// through which another worker could read that number.
type Entry struct {
	state  atomic.Uint32 // the flags picked and deleted; zero while the clause waits to be given
	id     int32
	turn   int32
	weight int32
}

const (
	picked = 1 << iota
	deleted
)

func (e *Entry) entry() *Entry { return e }

// ID numbers the kept clauses from 1, in the order in which they were kept.
func (e *Entry) ID() int { return int(e.id) }

// Turn numbers the given clauses from 1. Only a clause that was passed to Activate has a turn.
//
// Turns ensure that two clauses that are given at the same time are combined exactly once. A clause gets its
// turn and enters the indexes in one step of the writer, and its inferences start after that. So the clause with
// the later turn always finds the other. The clause with the earlier turn ignores the later one, even if it
// finds it.
func (e *Entry) Turn() int { return int(e.turn) }

// Deleted reports whether the clause has become redundant. A deleted clause stays in the indexes, and readers
// skip it. Using a clause just after its deletion does no harm, because the clause is still true.
func (e *Entry) Deleted() bool { return e.state.Load()&deleted != 0 }

// Follows reports whether e was kept after other. A clause may back-subsume only the clauses that it follows, so
// that two variants cannot delete each other. No subsumption is missed, because later clauses are tested against
// e before they are kept.
func (e *Entry) Follows(other *Entry) bool { return e.id > other.id }
