package profile_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/specmv"
)

func after(strands ...int) (edges []profile.Edge) {
	for _, from := range strands {
		edges = append(edges, profile.Edge{From: from, Kind: profile.JoinEdge})
	}
	return edges
}

// twoDiamonds forks two branches. Each allocates, forks two users of that, and joins them.
func twoDiamonds() *profile.Profile {
	return &profile.Profile{
		Sites: []profile.Site{{Call: "top"}, {Call: "left"}, {Call: "right"}},
		Strands: []profile.Strand{
			{Cost: 1},
			{Cost: 1, Site: 1, After: after(0)}, {Cost: 2, Site: 1, After: after(1)}, {Cost: 2, Site: 1, After: after(1)}, {Cost: 1, Site: 1, After: after(2, 3)},
			{Cost: 1, Site: 2, After: after(0)}, {Cost: 3, Site: 2, After: after(5)}, {Cost: 1, Site: 2, After: after(5)}, {Cost: 1, Site: 2, After: after(6, 7)},
			{Cost: 1, After: after(4, 8)},
		},
		Heap: []profile.Allocation{
			{Bytes: 1, By: 0, Users: []int{9}},
			{Bytes: 10, Site: 1, By: 1, Users: []int{2, 3}},
			{Bytes: 100, Site: 2, By: 5, Users: []int{6, 7}},
		},
	}
}

func TestAGraphWorkedByHand(t *testing.T) {
	p := twoDiamonds()
	totals := p.Totals()
	assert.Equal(t, profile.Times{Work: 14, Span: 7}, totals.Times)
	assert.Equal(t, []int{0, 5, 6, 8, 9}, totals.Path)
	assert.Equal(t, []profile.Times{{Work: 2, Span: 2}, {Work: 6}, {Work: 6, Span: 5}}, totals.Sites)
	assert.InDelta(t, 2, totals.Parallelism(), 0)

	depth := simulate(t, p, profile.DepthFirst, 1)
	assert.Equal(t, []profile.Holding{{Site: 2, Bytes: 100}, {Site: 0, Bytes: 1}}, depth.Holders)
	assert.Equal(t, []profile.Usage{
		{Bytes: 1}, {Time: 1, Bytes: 11}, {Time: 6, Bytes: 1}, {Time: 7, Bytes: 101}, {Time: 12, Bytes: 1}, {Time: 14},
	}, depth.Space)

	breadth := simulate(t, p, profile.BreadthFirst, 1)
	assert.Equal(t, []int{0, 1, 5, 2, 3, 6, 7, 4, 8, 9}, breadth.Order)
	assert.EqualValues(t, 111, breadth.Peak)

	for workers, want := range map[int]time.Duration{1: 14, 2: 8, 4: 7} {
		assert.Equal(t, want, simulate(t, p, profile.WorkStealing, workers).Time)
	}
	slow, err := p.Simulate(profile.WorkStealing, profile.Machine{Workers: 4, Steal: 100})
	require.NoError(t, err)
	assert.EqualValues(t, 3, slow.Steals)
	assert.EqualValues(t, 1+101+101+1+1, slow.Time)
}

func TestWasteTakesAWorkerUntilItIsAborted(t *testing.T) {
	p := &profile.Profile{Sites: make([]profile.Site, 1), Strands: []profile.Strand{
		{},
		{After: after(0)}, {Cost: 10, After: after(1)}, {Cost: 10, After: after(1)}, {After: after(2, 3)},
		{Cost: 99, After: after(0), Fate: profile.Wasted, Until: 4},
		{Cost: 1, After: after(4)},
	}}
	type outcome struct{ time, wasted time.Duration }
	for workers, want := range map[int]outcome{1: {21, 0}, 2: {21, 20}, 3: {11, 10}} {
		s := simulate(t, p, profile.WorkStealing, workers)
		assert.Equal(t, want, outcome{s.Time, s.Wasted}, "on %d", workers)
	}
}

// twoSearches runs two searches in parallel. Each needs eight leaves of a millisecond, and discards an operand
// that never ends.
func twoSearches(ctx context.Context) {
	leaves := func(ctx context.Context) (int, error) {
		return len(must(par.Map(ctx, slices.Repeat([]int{1}, 8), leafOf))), nil
	}
	must(0, par.For(ctx, 2, func(ctx context.Context, _ int) error {
		_, _, _, err := specmv.Let(ctx,
			func(ctx context.Context) (int, error) {
				_, _, _, err := specmv.Let(ctx, leaf(0), func(int) bool { return true }, leaves)
				return 0, err
			},
			func(int) bool { return false }, leaf(1e9))
		return err
	}))
}

func TestDefaultKeepsEndlessWasteFromStarvingNeededWork(t *testing.T) {
	p := record(t, twoSearches)
	assert.Greater(t, simulate(t, p, profile.Default, 4).Speedup, 3.0)
	assert.Greater(t, simulate(t, p, profile.Default, 64).Wasted, 8*ms, "discarded work is parallel")
}

// wrapped is a policy whose queue hides the type of the queue that it wraps.
type wrapped struct{ profile.Policy }

func (w wrapped) NewQueue(p *profile.Profile, workers int) profile.Queue {
	return struct{ profile.Queue }{w.Policy.NewQueue(p, workers)}
}

func TestAUsersPolicyMayWrapDefault(t *testing.T) {
	p := record(t, twoSearches)
	assert.Equal(t, p.Totals().Span, simulate(t, p, wrapped{profile.Default}, 64).Time)
}

// graphs draws any acyclic graph, not only those that forks and joins make.
var graphs = rapid.Custom(func(t *rapid.T) *profile.Profile {
	p := &profile.Profile{Sites: make([]profile.Site, 3)}
	n := rapid.IntRange(1, 60).Draw(t, "strands")
	for i := range n {
		s := profile.Strand{Cost: time.Duration(rapid.IntRange(0, 20).Draw(t, "cost")), Site: i % 3}
		for k := range min(i, rapid.IntRange(0, 3).Draw(t, "edges")) {
			s.After = append(s.After, profile.Edge{From: i - rapid.IntRange(1, i).Draw(t, "back"), Kind: profile.EdgeKind(k)})
		}
		p.Strands = append(p.Strands, s)
		p.Heap = append(p.Heap, profile.Allocation{
			Bytes: rapid.Int64Range(0, 100).Draw(t, "bytes"), Site: s.Site, By: i, Users: rapid.SliceOfN(rapid.IntRange(i, n-1), 0, 2).Draw(t, "users"),
		})
	}
	return p
})

func TestGreedySchedulesObeyBrentsBounds(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		p, workers := graphs.Draw(t, "graph"), rapid.SampledFrom([]int{1, 2, 3, 5, 8, 1024}).Draw(t, "workers")
		totals, n := p.Totals(), time.Duration(workers)
		for _, policy := range policies {
			s := simulate(t, p, policy, workers)
			require.GreaterOrEqual(t, s.Time*n, max(totals.Work, totals.Span*n), policy.Name())
			require.LessOrEqual(t, s.Time*n, totals.Work+totals.Span*n, policy.Name())
			require.Len(t, s.Order, len(p.Strands))
		}
	})
}

func TestDepthFirstOnOneWorkerIsTheSerialOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		require.True(t, slices.IsSorted(simulate(t, graphs.Draw(t, "graph"), profile.DepthFirst, 1).Order))
	})
}

func TestSpaceIsWhatUnvisitedStrandsCanReach(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		p := graphs.Draw(t, "graph")
		s := simulate(t, p, rapid.SampledFrom(policies).Draw(t, "policy"), 1)
		var peak, held, highest int64
		for step := range s.Order {
			var inUse int64
			for _, a := range p.Heap {
				uses := func(i int) bool { return i == a.By || slices.Contains(a.Users, i) }
				if slices.ContainsFunc(s.Order[:step+1], uses) && slices.ContainsFunc(s.Order[step:], uses) {
					inUse += a.Bytes
				}
			}
			peak = max(peak, inUse)
		}
		for _, h := range s.Holders {
			held += h.Bytes
		}
		for _, u := range s.Space {
			highest = max(highest, u.Bytes)
		}
		require.Equal(t, []int64{peak, peak, peak}, []int64{s.Peak, held, highest})
	})
}

func TestCollapseKeepsWorkAndSpan(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		p := graphs.Draw(t, "graph")
		want := p.Totals()
		for _, limit := range []int{rapid.IntRange(1, 40).Draw(t, "limit"), 5, 1} {
			p = p.Collapse(limit)
			require.NoError(t, p.Check())
			require.LessOrEqual(t, len(p.Strands), limit)
			got := p.Totals()
			require.Equal(t, want.Times, got.Times)
			require.Equal(t, want.Strands, got.Strands)
			require.GreaterOrEqual(t, simulate(t, p, profile.WorkStealing, 4).Time, max(want.Span, want.Work/4))
		}
	})
}

// custom is a policy whose take function chooses from a list of the ready strands.
type custom struct {
	take  func(worker int, ready *[]int) (int, bool)
	ready []int
}

func (custom) Name() string                                   { return "custom" }
func (c custom) NewQueue(*profile.Profile, int) profile.Queue { return &c }
func (c *custom) Put(_ int, strands []int)                    { c.ready = append(c.ready, strands...) }
func (c *custom) Take(worker int) (int, bool)                 { return c.take(worker, &c.ready) }

func TestAUsersPolicy(t *testing.T) {
	onlyWorkerThree := custom{take: func(worker int, ready *[]int) (strand int, ok bool) {
		if ok = worker == 3; ok {
			strand, *ready = (*ready)[0], (*ready)[1:]
		}
		return strand, ok
	}}
	assert.Equal(t, time.Duration(14), simulate(t, twoDiamonds(), onlyWorkerThree, 8).Time)

	_, err := twoDiamonds().Simulate(onlyWorkerThree, profile.Machine{Workers: 2})
	require.ErrorContains(t, err, "that no worker takes")
	_, err = twoDiamonds().Simulate(custom{take: func(int, *[]int) (int, bool) { return 9, true }}, profile.Machine{Workers: 2})
	require.ErrorContains(t, err, "takes strand 9")
	for _, workers := range []int{0, profile.MaxWorkers + 1} {
		_, err = twoDiamonds().Simulate(profile.DepthFirst, profile.Machine{Workers: workers})
		require.ErrorContains(t, err, "need 1 to 1024")
	}
}

func TestWrappingABuiltInPolicyChangesNothing(t *testing.T) {
	p := record(t, func(ctx context.Context) { must(firstQueensOf(8)(sleeper(10 * time.Microsecond))(ctx)) })
	for _, policy := range policies {
		assert.Equal(t, simulate(t, p, policy, 16), simulate(t, p, struct{ profile.Policy }{policy}, 16), policy.Name())
	}
}

func TestOnlyAGameTreeMakesTheDefaultUncertain(t *testing.T) {
	node := sleeper(10 * time.Microsecond)
	game := record(t, func(ctx context.Context) { must(alphaBetaOf(1, 4, false)(node)(ctx)) })
	search := record(t, func(ctx context.Context) { must(firstQueensOf(8)(node)(ctx)) })
	assert.True(t, simulate(t, game, profile.Default, 16).Uncertain)
	assert.False(t, simulate(t, game, profile.Default, 1).Uncertain)
	assert.False(t, simulate(t, search, profile.Default, 16).Uncertain)
}
