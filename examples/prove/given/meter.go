package given

import (
	"context"

	"github.com/tarai/tarai/abort"
)

// stepsPerLook is how much work is done between looks at the context: some tens of microseconds.
const stepsPerLook = 1 << 13

// A Meter lets inner loops notice the end of the run, at the cost of a subtraction.
type Meter struct {
	steps int // until the next look; not positive once err is set
	ctx   context.Context
	pause func(context.Context)
	err   error // why the work must stop; it fails the unit, so work that was cut short never passes for saturation
}

// Spend accounts for some steps of a few nanoseconds each, and reports whether the work may go on.
// Once it has reported false it always does.
func (m *Meter) Spend(steps int) bool {
	m.steps -= steps
	return m.steps > 0 || m.look()
}

func (m *Meter) look() bool {
	if m.err == nil && m.pause != nil {
		m.pause(m.ctx)
	}
	if m.err == nil {
		m.err = abort.Check(m.ctx)
	}
	if m.steps = 0; m.err == nil {
		m.steps = stepsPerLook
	}
	return m.err == nil
}

func (m *Meter) stop(err error) {
	if m.err == nil {
		m.steps, m.err = 0, err
	}
}
