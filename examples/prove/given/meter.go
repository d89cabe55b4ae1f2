package given

import (
	"context"

	"github.com/tarai/tarai/abort"
)

// stepsPerCheck is how much work is done between checks of the context: some tens of microseconds.
const stepsPerCheck = 1 << 13

// A Meter lets an inner loop notice that the run has ended, usually at the cost of one subtraction.
type Meter struct {
	steps int // the steps left until the next check; never positive once err is set
	ctx   context.Context
	pause func(context.Context)
	// err says why the work must stop. It fails the unit, so interrupted work is never mistaken for saturation.
	err error
}

// Spend counts some steps, each of a few nanoseconds, and reports whether the work may continue. Once it has
// reported false, it always reports false.
func (m *Meter) Spend(steps int) bool {
	m.steps -= steps
	return m.steps > 0 || m.check()
}

// check pauses if the run's Options ask for that, and then checks for abort.
func (m *Meter) check() bool {
	if m.err == nil && m.pause != nil {
		m.pause(m.ctx)
	}
	if m.err == nil {
		m.err = abort.Check(m.ctx)
	}
	if m.steps = 0; m.err == nil {
		m.steps = stepsPerCheck
	}
	return m.err == nil
}

func (m *Meter) stop(err error) {
	if m.err == nil {
		m.steps, m.err = 0, err
	}
}
