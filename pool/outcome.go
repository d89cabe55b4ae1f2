package pool

import (
	"fmt"
	"strings"
)

// An Outcome says how a run ended.
type Outcome[R any] struct {
	End    End
	Result R // if it was Stopped
	Stats  Stats
}

// An End is a way in which a run ends.
type End uint8

// The ends.
const (
	Drained End = iota + 1 // no unit is queued or running
	Stopped                // by [Pool.Stop]
	Failed                 // by an error, or because the context ended
	Stuck                  // nothing is running, and nobody can take what is left
)

// String returns the end as a word.
func (e End) String() string {
	if e < Drained || e > Stuck {
		return fmt.Sprintf("End(%d)", uint8(e))
	}
	return [...]string{"drained", "stopped", "failed", "stuck"}[e-Drained]
}

// Stats are the counts of a run.
type Stats struct {
	Workers int
	Counts                    // of all kinds together
	Kinds   map[string]Counts // by name
}

// Counts says where units are. Each that was put or asked for is in one of them.
type Counts struct {
	Queued  int64
	Running int64
	Waiting int64 // their handlers wait for answers
	Done    int64 // their handlers have ended, in any way
	Dropped int64 // they were withdrawn, or the run ended, before they started
}

func (c *Counts) add(d Counts) {
	c.Queued += d.Queued
	c.Running += d.Running
	c.Waiting += d.Waiting
	c.Done += d.Done
	c.Dropped += d.Dropped
}

// A StuckError lists what nobody can take.
type StuckError struct {
	Left    []Left
	Waiting int64 // handlers that waited for those units, or in a cycle for each other
}

// Left is some units that nobody can take, for one reason.
type Left struct {
	Kind   string
	Worker int // their target, or -1
	Units  int64
	Reason string
}

func (e *StuckError) Error() string {
	const listed = 10
	var parts []string
	for _, l := range e.Left[:min(len(e.Left), listed)] {
		parts = append(parts, fmt.Sprintf("%d of kind %q, as %s", l.Units, l.Kind, l.Reason))
	}
	if len(e.Left) > listed {
		parts = append(parts, fmt.Sprintf("and %d more groups", len(e.Left)-listed))
	}
	if len(parts) == 0 {
		return fmt.Sprintf("pool: stuck: %d handlers wait for each other's answers", e.Waiting)
	}
	return "pool: stuck with units that nobody can take: " + strings.Join(parts, "; ")
}
