package remote

import "fmt"

// A Destination holds the facts that decide whether any worker can run a unit.
type Destination struct {
	HasHandler    bool // the unit's kind has a handler
	Limit         int  // of that handler
	TargetMissing bool // the unit was put for the worker Target, and there is no such worker
	Target        int
	Workers       int // how many workers the run has, or zero if that number can change
}

// WhyUnrunnable returns why no worker can run the unit, or "" if one can. The text becomes a Reason in a
// pool.StuckError, and is the same in one process and across several.
func (d Destination) WhyUnrunnable() string {
	switch {
	case !d.HasHandler:
		return "it has no handler"
	case d.Limit == 0:
		return "its limit is 0"
	case !d.TargetMissing:
		return ""
	case d.Workers == 0:
		return fmt.Sprintf("there is no worker %d", d.Target)
	}
	return fmt.Sprintf("there is no worker %d among %d", d.Target, d.Workers)
}
