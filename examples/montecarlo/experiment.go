package main

import (
	"context"
	"errors"
	"math"

	"github.com/tarai/tarai/future"
)

// maxWalkers limits the walkers of all chains together, to bound their memory.
const maxWalkers = 10_000_000

// An experiment holds every parameter that the estimate depends on.
type experiment struct {
	seed                    uint64
	chains, walkers, blocks int
	alpha                   float64
}

func (x experiment) check() error {
	switch {
	case x.chains < 2:
		return errors.New("-chains must be at least 2, for the error comes from their spread")
	case x.walkers < 100:
		return errors.New("-walkers must be at least 100, for steering a small population biases the energy")
	case x.walkers > maxWalkers/x.chains:
		return errors.New("-chains times -walkers must be at most ten million")
	case x.blocks < 1:
		return errors.New("-blocks must be at least 1")
	case x.alpha >= 0.4 && x.alpha <= 1:
		return nil
	default:
		return errors.New("-alpha must be from 0.4 to 1, outside which a population may explode")
	}
}

// An estimate is the result of an experiment.
type estimate struct {
	energy, standardError float64
	variational           float64 // the energy of the trial function, which the walk improves on
	steps                 int64   // how many steps were measured
}

// run asks the pool for the chains, and combines their results. It must be called within a run of the pool.
// Successive blocks of a chain are correlated but chains are independent, so the standard error comes from the
// differences between chains.
func (x experiment) run(ctx context.Context) (estimate, error) {
	r := seed{x.seed}.random()
	asked := make([]*future.Future[chainResult], x.chains)
	for i := range asked {
		asked[i] = chains.Ask(ctx, chain{Seed: drawSeed(r), Trial: trial{x.alpha}, Walkers: x.walkers, Blocks: x.blocks}, chainPriority)
	}
	var variational, diffusion tally
	energies := make([]float64, len(asked))
	for i, answer := range asked {
		result, err := answer.Read(ctx)
		if err != nil {
			return estimate{}, err
		}
		variational.add(result.Variational)
		diffusion.add(result.Diffusion)
		energies[i] = result.Diffusion.mean()
	}
	e := estimate{energy: diffusion.mean(), variational: variational.mean(), steps: diffusion.Steps}
	var squares float64
	for _, energy := range energies {
		squares += (energy - e.energy) * (energy - e.energy)
	}
	e.standardError = math.Sqrt(squares / float64(x.chains) / float64(x.chains-1))
	return e, nil
}
