package main

import (
	"context"
	"math/rand/v2"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/pool"
)

// Each handler is a function of its unit alone: it shares no memory and changes nothing that it is given, and it asks
// for the same children in the same order every time. So it may run anywhere, and more than once.
var (
	chains  = pool.NewQuery[chain, chainResult]("chain")
	samples = pool.NewQuery[group, progress]("sample")
	walks   = pool.NewQuery[group, progress]("walk")
	broods  = pool.NewQuery[group, progress]("brood")
)

// Work that somebody waits for goes before work that would make more wait.
const (
	chainPriority = iota
	groupPriority
	broodPriority
)

// register gives every kind its handler.
func register(p *pool.Pool[struct{}]) {
	pool.Answer(p, chains, runChain)
	pool.Answer(p, samples, runSample)
	pool.Answer(p, walks, runWalk)
	pool.Answer(p, broods, runBrood)
}

// A seed is the state from which one unit's random numbers start.
type seed [2]uint64

func (s seed) random() *rand.Rand { return rand.New(rand.NewPCG(s[0], s[1])) }

func drawSeed(r *rand.Rand) seed { return seed{r.Uint64(), r.Uint64()} }

// gather adds the answers to total in the order given. Rounding would make the order in which they came show.
func gather(ctx context.Context, total progress, answers []*future.Future[progress]) (progress, error) {
	for _, answer := range answers {
		part, err := answer.Read(ctx)
		if err != nil {
			return progress{}, err
		}
		total.Walkers = append(total.Walkers, part.Walkers...)
		total.Tally.add(part.Tally)
	}
	return total, nil
}
