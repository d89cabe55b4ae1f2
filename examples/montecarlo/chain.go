package main

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/pool"
)

const (
	warmUpBlocks = 3    // blocks that are not measured; the excited states fade by a factor of e⁴ in each
	groupWalkers = 1000 // the most walkers in one unit
)

// A chain is a population of walkers that is independent of all other populations.
type chain struct {
	Seed    seed
	Trial   trial
	Walkers int // the target size of the population
	Blocks  int // how many blocks to measure
}

// A chainResult sums the local energies that a chain sampled.
type chainResult struct {
	Variational tally // before any branching
	Diffusion   tally // after the warm-up
}

// runChain samples a starting population, and then moves it through each block of time.
func runChain(ctx context.Context, c chain) (chainResult, error) {
	r := c.Seed.random()
	// spread divides the walkers evenly among units of one kind, and returns their combined answers.
	spread := func(kind pool.Query[group, progress], walkers []walker, reference float64) (progress, error) {
		units := (len(walkers) + groupWalkers - 1) / groupWalkers
		var asked []*future.Future[progress]
		for some := range slices.Chunk(walkers, (len(walkers)+units-1)/units) {
			asked = append(asked, kind.Ask(ctx, group{Seed: drawSeed(r), Trial: c.Trial, Reference: reference, Walkers: some}, groupPriority))
		}
		return gather(ctx, progress{}, asked)
	}

	now, err := spread(samples, make([]walker, c.Walkers), 0)
	if err != nil {
		return chainResult{}, err
	}
	result := chainResult{Variational: now.Tally}
	for block := -warmUpBlocks; block < c.Blocks; block++ {
		// If the reference is the true energy, the population keeps its size. The second term corrects the size
		// to the target within one block.
		reference := now.Tally.mean() + math.Log(float64(c.Walkers)/float64(len(now.Walkers)))/(blockSteps*timeStep)
		if now, err = spread(walks, now.Walkers, reference); err != nil {
			return chainResult{}, err
		}
		if len(now.Walkers) == 0 {
			return chainResult{}, errors.New("a population has died out; use more -walkers")
		}
		if block >= 0 {
			result.Diffusion.add(now.Tally)
		}
	}
	return result, nil
}
