package sld

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/tarai/tarai/pool"
)

const (
	// unitEffort is how many symbols a unit handles before it puts its remaining work back: a millisecond or two.
	unitEffort = 50_000

	maxUnitChoicePoints = 256
)

// The approximate memory of each object, without its code but with the unused capacity of maps and slices.
const (
	branchBytes      = 96
	tableBytes       = 128
	choicePointBytes = 112
	answerBytes      = 64
)

// A unit is some choice points for one worker. Earlier generations have priority, and each generation is finite,
// so every branch is explored eventually.
type unit struct {
	choicePoints []choicePoint
	generation   int
}

var explore = pool.NewKind[unit]("explore")

// A contradiction is the result with which a unit stops the pool when it derives the empty clause.
type contradiction struct{ found bool }

// A search is the state that the workers share.
type search struct {
	program  *Program
	maxDepth int
	maxBytes int64
	pool     *pool.Pool[contradiction]
	store    store
	answers  answerList

	// The tables of the two calls with which the search starts. No clause makes either call.
	falsehood, question table

	cuts                          atomic.Uint32
	bytes, inferences, tableCount atomic.Int64
}

func newSearch(p *Program, maxDepth int, maxBytes int64) *search {
	s := &search{program: p, maxDepth: maxDepth, maxBytes: maxBytes, pool: pool.New[contradiction]()}
	s.store.seed = maphash.MakeSeed()
	pool.Handle(s.pool, explore, s.explore)
	return s
}

func (s *search) run(ctx context.Context) (pool.Outcome[contradiction], error) {
	return s.pool.Run(ctx, func(ctx context.Context) error {
		r := newResolver(s)
		r.start(&s.falsehood, s.program.falsehood)
		if q := s.program.question; q != nil {
			r.start(&s.question, q.call)
		}
		return s.finish(ctx, r, 0)
	})
}

func (s *search) explore(ctx context.Context, u unit) error {
	r := newResolver(s)
	r.queue, r.bytes = u.choicePoints, -size(u.choicePoints)
	r.work()
	return s.finish(ctx, r, u.generation+1)
}

// finish adds the counts of r to the search, and puts the remaining choice points of r into the pool, as units
// of this generation.
func (s *search) finish(ctx context.Context, r *resolver, generation int) error {
	s.inferences.Add(r.inferences)
	s.cuts.Or(uint32(r.cuts))
	if r.contradicted {
		s.pool.Stop(ctx, contradiction{found: true})
		return nil
	}
	if s.bytes.Add(r.bytes+size(r.queue)) > s.maxBytes {
		return ErrMemory
	}
	// Make at least two units if there are two choice points, so that an idle worker gets one.
	for points := range slices.Chunk(r.queue, min(max(len(r.queue)/2, 1), maxUnitChoicePoints)) {
		if err := explore.Put(ctx, unit{slices.Clone(points), generation}, -generation); err != nil {
			return err
		}
	}
	return nil
}

func size(points []choicePoint) (bytes int64) {
	for _, t := range points {
		bytes += choicePointBytes + int64(len(t.code))
	}
	return bytes
}

// whyIncomplete says what a search that ran out of work may have missed, or returns "" if it missed nothing.
func (s *search) whyIncomplete() string {
	switch cuts := limitSet(s.cuts.Load()); {
	case cuts&tooDeep != 0:
		return fmt.Sprintf("terms more than %d deep were cut", s.maxDepth)
	case cuts&tooLarge != 0:
		return "terms too large to handle were cut"
	case s.program.omitted != "":
		return "the prover does not know " + s.program.omitted
	default:
		return ""
	}
}
