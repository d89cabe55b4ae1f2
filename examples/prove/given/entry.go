package given

import "sync/atomic"

// A Clause is a pointer to a struct that embeds an [Entry].
type Clause interface{ entry() *Entry }

// An Entry is the loop's record of a clause. Its numbers are set before the clause enters the index through which
// another worker could come to read them.
type Entry struct {
	state  atomic.Uint32 // a set of flags; none while it waits to be given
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

// Turn numbers the given clauses from 1. Only a clause that was passed to Activate has one.
//
// Turns are what makes clauses that are given at the same time meet, and meet once. A clause gets its turn and enters
// the indexes in one write, and its inferences start after that. So whichever of two has the later turn finds the
// other, and the earlier ignores the later even if it sees it.
func (e *Entry) Turn() int { return int(e.turn) }

// Deleted reports whether the clause has become redundant. It stays in the indexes, whose readers skip it.
// One that is used just after its deletion does no harm, as it is still true.
func (e *Entry) Deleted() bool { return e.state.Load()&deleted != 0 }

// Follows reports whether e was kept after other. A clause may back-subsume only those that it follows, so two
// variants cannot delete each other. Nothing is missed: those that follow it are tested against it.
func (e *Entry) Follows(other *Entry) bool { return e.id > other.id }
