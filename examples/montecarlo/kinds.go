package main

import (
	"context"
	"math/rand/v2"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/pool"
)

// The kinds of work. Each handler's answer depends only on its unit. A handler shares no memory, does not modify
// its unit, and asks for the same child units in the same order every time. So it may run in any process, and
// more than once.
var (
	chains  = pool.NewQuery[chain, chainResult]("chain")
	samples = pool.NewQuery[group, progress]("sample")
	walks   = pool.NewQuery[group, progress]("walk")
	broods  = pool.NewQuery[group, progress]("brood")
)

// Units that a handler is already waiting for have priority over units that would start more waiting handlers.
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

// A seed is the initial state of one unit's random number generator.
type seed [2]uint64

func (s seed) random() *rand.Rand { return rand.New(rand.NewPCG(s[0], s[1])) }

func drawSeed(r *rand.Rand) seed { return seed{r.Uint64(), r.Uint64()} }

// gather waits for the answers, and adds them to total in the order of the slice. Floating-point addition is not
// associative, so adding them in their order of arrival would make the result vary.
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
