package main

import (
	"math"
	"math/rand/v2"
)

// exactEnergy is the ground-state energy of H = -∇²/2 + r²/2 in three dimensions. It is only printed for
// comparison.
const exactEnergy = 1.5

// timeStep is short enough that the time-step error, which is proportional to its square, is far below the
// statistical error.
const timeStep = 0.02

type position [3]float64

func (p position) squared() float64 { return p[0]*p[0] + p[1]*p[1] + p[2]*p[2] }

// A trial is the trial function ψ = exp(-Alpha r²/2), an approximation of the ground state that guides the
// walkers.
type trial struct{ Alpha float64 }

// localEnergy returns Hψ/ψ at p. If ψ were exact, this would be the same everywhere, and no walker would branch.
func (t trial) localEnergy(p position) float64 {
	return (3*t.Alpha + (1-t.Alpha*t.Alpha)*p.squared()) / 2
}

// A diffusion moves a walker over one time step, with a drift up the gradient of ln ψ. The drift is linear, so
// the step is exact. Without branching, the walkers would be distributed as ψ².
type diffusion struct{ shrink, spread float64 }

func (t trial) diffusion() diffusion {
	shrink := math.Exp(-t.Alpha * timeStep)
	return diffusion{shrink, math.Sqrt((1 - shrink*shrink) / (2 * t.Alpha))}
}

func (d diffusion) move(p position, r *rand.Rand) position {
	for i := range p {
		p[i] = d.shrink*p[i] + d.spread*r.NormFloat64()
	}
	return p
}

// metropolis makes one move of a Metropolis walk, whose positions converge to the distribution ψ².
func (t trial) metropolis(from position, r *rand.Rand) position {
	to := from
	for i := range to {
		to[i] += r.NormFloat64()
	}
	if r.Float64() < math.Exp(t.Alpha*(from.squared()-to.squared())) {
		return to
	}
	return from
}
