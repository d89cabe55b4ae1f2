package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tarai/tarai/future"
)

const (
	blockSteps      = 100
	metropolisSteps = 60
	broodSteps      = 10_000 // newborn walkers become a unit once they have this many steps left in total
)

// A walker is a point that moves at random, and sometimes dies or splits.
type walker struct {
	At   position
	Step int // how many steps of the current block it has taken
}

// A group is some walkers to move. It is the unit of the kinds sample, walk and brood.
type group struct {
	Seed      seed
	Trial     trial
	Reference float64 // walkers multiply where the local energy is below this, and die where it is above
	Walkers   []walker
}

// A progress is the answer to a group.
type progress struct {
	Walkers []walker // the survivors, ready for the next block
	Tally   tally
}

// A tally sums the local energy over the steps of walkers.
type tally struct {
	Energy float64
	Steps  int64
}

func (t *tally) add(u tally) {
	t.Energy += u.Energy
	t.Steps += u.Steps
}

func (t tally) mean() float64 { return t.Energy / float64(t.Steps) }

// runSample distributes the walkers as the square of the trial function, and measures the local energy at their
// final positions.
func runSample(_ context.Context, g group) (progress, error) {
	r := g.Seed.random()
	var done progress
	for _, w := range g.Walkers {
		for range metropolisSteps {
			w.At = g.Trial.metropolis(w.At, r)
		}
		done.Walkers = append(done.Walkers, w)
		done.Tally.add(tally{g.Trial.localEnergy(w.At), 1})
	}
	return done, nil
}

// runWalk takes the walkers through one block. Whenever enough offspring have been born, it asks for a brood
// unit to move them.
func runWalk(ctx context.Context, g group) (progress, error) {
	m := newMover(g)
	var asked []*future.Future[progress]
	for _, w := range g.Walkers {
		m.move(w)
		if m.stepsAhead >= broodSteps {
			brood := group{Seed: drawSeed(m.random), Trial: g.Trial, Reference: g.Reference, Walkers: m.newborn}
			asked = append(asked, broods.Ask(ctx, brood, broodPriority))
			m.newborn, m.stepsAhead = nil, 0
		}
	}
	return gather(ctx, m.finish(), asked)
}

// runBrood takes the walkers and all their offspring to the end of the block. It asks for no further units,
// which limits how deeply waiting handlers can nest.
func runBrood(_ context.Context, g group) (progress, error) {
	m := newMover(g)
	m.newborn = slices.Clone(g.Walkers)
	return m.finish(), nil
}

// A mover takes walkers to the end of a block, one after the other.
type mover struct {
	trial     trial
	reference float64
	diffusion diffusion
	random    *rand.Rand

	done       progress
	newborn    []walker // the offspring that have yet to be moved
	stepsAhead int      // how many steps the newborn have left, in total
}

func newMover(g group) *mover {
	return &mover{trial: g.Trial, reference: g.Reference, diffusion: g.Trial.diffusion(), random: g.Seed.random()}
}

// move takes w to the end of the block, unless it dies first. Its offspring are added to m.newborn.
func (m *mover) move(w walker) {
	energy := m.trial.localEnergy(w.At)
	for w.Step < blockSteps {
		before := energy
		w = walker{m.diffusion.move(w.At, m.random), w.Step + 1}
		energy = m.trial.localEnergy(w.At)
		// Using the energy at both ends of the step makes the error in the weight second order.
		weight := math.Exp(timeStep * (m.reference - (before+energy)/2))
		copies := int(weight + m.random.Float64()) // the expected number of copies is the weight
		if copies == 0 {
			return
		}
		m.done.Tally.add(tally{float64(copies) * energy, int64(copies)})
		for range copies - 1 {
			m.newborn = append(m.newborn, w)
			m.stepsAhead += blockSteps - w.Step
		}
	}
	m.done.Walkers = append(m.done.Walkers, walker{At: w.At})
}

// finish moves the newborn and their offspring until none is left.
func (m *mover) finish() progress {
	for i := 0; i < len(m.newborn); i++ { //nolint:intrange // the list grows
		m.move(m.newborn[i])
	}
	return m.done
}
