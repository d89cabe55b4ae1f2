package pool

import (
	"fmt"
	"strings"
)

// An Outcome says how a run ended.
type Outcome[R any] struct {
	End    End
	Result R // the argument of Stop, if End is Stopped
	Stats  Stats
}

// An End is a way in which a run ends.
type End uint8

// The ways in which a run ends.
const (
	Drained End = iota + 1 // no unit is queued or running
	Stopped                // by [Pool.Stop]
	Failed                 // by an error, or because the context ended
	Stuck                  // nothing is running, and no worker can take the units that are left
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

// addKind adds c to the counts of the named kind, and to the total.
func (s *Stats) addKind(name string, c Counts) {
	sum := s.Kinds[name]
	sum.add(c)
	s.Kinds[name] = sum
	s.add(c)
}

// Counts says how many units are in each state. Every unit that was put or asked for is in exactly one.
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

// A StuckError is the error of a run that ended as [Stuck]. It lists the units that no worker can take.
type StuckError struct {
	Left    []Left
	Waiting int64 // handlers that waited for those units, or in a cycle for each other
}

// Left describes a group of units that no worker can take, all for the same reason.
type Left struct {
	Kind   string
	Worker int // their target, or -1
	Units  int64
	Reason string
}

// Error describes the first few groups of units.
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
