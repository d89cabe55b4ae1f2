package sched

import (
	"fmt"

	"github.com/tarai/tarai/internal/core"
)

// A Schedule says which waiting work runs next. It changes a program's speed and memory use, but not the
// answer of any combinator. Package profile simulates each schedule under the same name.
type Schedule int

const (
	// Default is the schedule of every call that chooses none. It is DepthFirst for speculative work, which
	// the serial program may not run, and WorkStealing for all other work.
	Default = Schedule(core.Default)
	// WorkStealing makes an idle worker take another worker's oldest waiting operand, which is usually the
	// largest. Workers seldom interfere with each other, but each may need as much memory as the serial
	// program.
	WorkStealing = Schedule(core.WorkStealing)
	// DepthFirst runs the work that comes first in serial order, so that memory use stays near the serial
	// program's. It is for programs whose memory matters more than their locality. Work that has started and
	// then paused for earlier work keeps its memory, so with very few workers it may save nothing.
	DepthFirst = Schedule(core.DepthFirst)
	// BreadthFirst runs the operand that has been ready longest, as a goroutine for every branch would. It
	// exists for comparison: it is slow, and may hold the whole tree of forks in memory, with a goroutine for
	// each fork. It does not bound how many items of a loop are in flight.
	//
	// A task waits its turn at each fork, perhaps with a lock held. So if no operand starts for two seconds,
	// all the waiting tasks resume, even beyond the limit of [Workers], and the Run changes to WorkStealing.
	BreadthFirst = Schedule(core.BreadthFirst)
)

var scheduleNames = map[Schedule]string{
	Default: "default", WorkStealing: "work stealing", DepthFirst: "depth-first", BreadthFirst: "breadth-first",
}

// String returns the schedule's name, such as "depth-first".
func (s Schedule) String() string {
	if name, ok := scheduleNames[s]; ok {
		return name
	}
	return fmt.Sprintf("Schedule(%d)", int(s))
}

// WithSchedule makes the Run use schedule s. Nested Runs use it too, unless they choose their own. If s is
// not one of this package's constants, Run returns an error.
func WithSchedule(s Schedule) Option {
	return func(c *config) {
		c.schedule = new(core.Schedule(s))
		if _, ok := scheduleNames[s]; !ok {
			c.err = fmt.Errorf("tarai: sched.WithSchedule(%d): no such schedule", int(s))
		}
	}
}
