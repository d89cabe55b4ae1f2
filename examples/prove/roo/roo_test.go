package roo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/logictest"
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/derivation"
	"github.com/tarai/tarai/examples/prove/given"
	"github.com/tarai/tarai/examples/prove/tableau"
	"github.com/tarai/tarai/sched"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "7"); err != nil { // the command line may still choose another
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

var (
	errBudget = errors.New("out of budget")
	allRules  = []Rules{Hyperresolution, PositiveResolution, OrderedResolution}
)

// A tester is a *testing.T or a *rapid.T.
type tester interface {
	require.TestingT
	Context() context.Context
}

func parse(t tester, lines ...string) []*term.Clause {
	problem, err := tptp.Parse(t.Context(), "cnf(c,axiom,"+strings.Join(lines, ").\ncnf(c,axiom,")+").")
	require.NoError(t, err)
	set, err := clausify.Problem(t.Context(), problem)
	require.NoError(t, err)
	return set.Clauses
}

// A trial is a search with a budget that does not depend on the machine.
type trial struct {
	rules   Rules
	workers int
	room    int
	pauses  int64 // the budget
}

func (tr trial) run(t tester, clauses []*term.Clause) Result {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var pauses atomic.Int64
	opts := Options{Rules: tr.rules, Pause: func(context.Context) {
		if pauses.Add(1) > tr.pauses {
			cancel(errBudget)
		}
	}}
	r, err := sched.Run(ctx, func(ctx context.Context) (Result, error) { return search(ctx, clauses, opts, tr.room) }, sched.Workers(tr.workers))
	if err != nil {
		require.ErrorIs(t, err, errBudget)
	}
	if r.Proof != nil {
		require.NoError(t, derivation.Check(t.Context(), r.Proof, clauses))
	}
	return r
}

var ample = trial{workers: 1, room: firstRoom, pauses: 100_000}

// eachTrial searches random clauses in every way, and passes on the results.
func eachTrial(t *rapid.T, clauses []*term.Clause, check func(Result)) {
	for _, workers := range []int{1, 2, 4} {
		check(trial{
			rules: rapid.SampledFrom(allRules).Draw(t, "rules"), workers: workers,
			room: rapid.SampledFrom([]int{firstRoom, 2}).Draw(t, "room"), pauses: 40,
		}.run(t, clauses))
	}
}

func randomClauses(t *rapid.T, l logictest.Language, n, longest int, terms ...string) []*term.Clause {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	lines := make([]string, n)
	for i := range lines {
		lines[i] = l.Clause(r, max(1, longest-r.IntN(3)+r.IntN(2)), terms...)
	}
	t.Logf("%q", lines)
	return parse(t, lines...)
}

// If clauses of one of these kinds have a model, they have one with at most the given number of individuals.
func TestAgreementWithBruteForce(t *testing.T) {
	for name, kind := range map[string]struct {
		language                logictest.Language
		terms                   string
		n, longest, individuals int
	}{
		"propositional":        {logictest.Language{"p", "q", "r", "s", "t", "u"}, "", 20, 3, 1},
		"function-free":        {logictest.Language{"p(_)", "q(_)", "r(_,_)"}, "a b a b X Y", 8, 2, 2},
		"function-free with =": {logictest.Language{"p(_)", "_ = _", "_ = _"}, "a b c a b c X Y", 7, 2, 3},
		"ground with =":        {logictest.Language{"p(_)", "_ = _", "_ = _"}, "a b f(a) f(b)", 11, 2, 4},
	} {
		t.Run(name, func(t *testing.T) {
			var refuted, saturated int
			rapid.Check(t, func(t *rapid.T) {
				clauses := randomClauses(t, kind.language, kind.n, kind.longest, strings.Fields(kind.terms)...)
				satisfiable := hasModelUpTo(clauses, kind.individuals)
				eachTrial(t, clauses, func(r Result) {
					if r.Proof != nil {
						refuted++
						require.False(t, satisfiable)
					} else if r.Saturated {
						saturated++
						require.True(t, satisfiable)
					}
				})
			})
			assertBothOccur(t, refuted, saturated, 20)
		})
	}
}

// assertBothOccur guards against random problems that test only one verdict.
func assertBothOccur(t *testing.T, refuted, saturated, times int) {
	t.Helper()
	if !testing.Short() { // under -short, rapid draws too few problems
		assert.Greater(t, min(refuted, saturated), times, "%d refuted, %d saturated", refuted, saturated)
	}
}

func hasModelUpTo(clauses []*term.Clause, individuals int) bool {
	return individuals > 0 && (hasModelUpTo(clauses, individuals-1) || logictest.HasModel(logictest.Conjunction(clauses), individuals))
}

func TestAgreementWithTheTableauAndWithItself(t *testing.T) {
	var refuted, saturated int
	rapid.Check(t, func(t *rapid.T) {
		language := rapid.SampledFrom([]logictest.Language{{"p(_)", "r(_,_)"}, {"p(_)", "_ = _"}, {"_ = _"}}).Draw(t, "language")
		clauses := randomClauses(t, language, 5, 2, "a", "b", "X", "Y", "f(X)", "f(a)", "f(f(Y))", "g(X,Y)", "g(Y,X)", "g(a,X)")
		var isRefuted, isSaturated bool
		eachTrial(t, clauses, func(r Result) { isRefuted, isSaturated = isRefuted || r.Proof != nil, isSaturated || r.Saturated })
		if isRefuted {
			refuted++
			require.False(t, isSaturated || hasModelUpTo(clauses, 2))
		} else if isSaturated {
			saturated++
			require.False(t, tableauRefutes(t, clauses))
		}
	})
	assertBothOccur(t, refuted, saturated, 10)
}

func tableauRefutes(t tester, clauses []*term.Clause) bool {
	equality, err := clausify.EqualityAxioms(t.Context(), clauses)
	require.NoError(t, err)
	m, err := tableau.NewMatrix(t.Context(), slices.Concat(clauses, equality))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, _ := tableau.Search(ctx, m, func(tableau.Result) { cancel() })
	return r.Verdict == tableau.Refuted
}

var group = []string{"m(m(X,Y),Z) = m(X,m(Y,Z))", "m(e,X) = X", "m(i(X),X) = e"}

func TestProblemsThatNeedEachRule(t *testing.T) {
	for rule, lines := range map[derivation.Rule][]string{
		derivation.Factoring:          {"p(X) | p(Y)", "~p(X) | ~p(Y)"},
		derivation.Paramodulation:     append([]string{"m(X,X) = e", "m(a,b) != m(b,a)"}, group...),
		derivation.Demodulation:       {"m(X,Y) = m(Y,X)", "p(m(a,b))", "~p(m(b,a))"},
		derivation.EqualityResolution: {"f(X) != f(a) | p(X)", "~p(Y) | q", "~p(Y) | ~q"},
		derivation.EqualityFactoring:  {"f(X) = a | f(Y) = a", "f(X) != a | f(Y) != a"},
	} {
		uses := func(s derivation.Step) bool { return s.Rule == rule }
		assert.True(t, slices.ContainsFunc(ample.run(t, parse(t, lines...)).Proof, uses), "%v", rule)
	}
}

func TestGroupsCompleteToTheTenRulesOfKnuthAndBendix(t *testing.T) {
	for _, workers := range []int{1, 2, 4} {
		tr := ample
		tr.workers = workers
		r := tr.run(t, parse(t, group...))
		assert.True(t, r.Saturated)
		assert.EqualValues(t, 10, r.Kept-r.BackSubsumed-r.Rewritten, "%d workers", workers)
	}
}

func TestOneOfManyVariantsSurvives(t *testing.T) {
	lines := slices.Repeat([]string{"p(X,Y) | q(Y)", "q(X) | p(Y,X)"}, 50)
	r := trial{workers: 4, room: firstRoom, pauses: 1000}.run(t, parse(t, lines...))
	assert.Equal(t, given.Counts{Kept: 1, Given: 1, Subsumed: 99}, r.Counts)
}

func TestSpoilingAProofIsCaught(t *testing.T) {
	clauses := parse(t, append([]string{"m(X,X) = e | p", "~p | ~q | ~r", "q", "r", "m(a,b) != m(b,a)"}, group[:2]...)...)
	proof := ample.run(t, clauses).Proof
	require.NotEmpty(t, proof)
	for i := range clauses {
		assert.Error(t, derivation.Check(t.Context(), proof, slices.Delete(slices.Clone(clauses), i, i+1)), "without %v", clauses[i])
	}
	for i, step := range proof {
		assert.Error(t, derivation.Check(t.Context(), proof[:i], clauses), "cut short at %d", i)
		for j, l := range step.Clause.Literals {
			for _, instead := range [][]term.Literal{nil, {l.Not()}} {
				spoiled := slices.Clone(proof)
				spoiled[i].Clause = &term.Clause{Literals: slices.Replace(slices.Clone(step.Clause.Literals), j, j+1, instead...)}
				assert.Error(t, derivation.Check(t.Context(), spoiled, clauses), "step %d with %v for %v", i, instead, l)
			}
		}
		if step.Rule != derivation.Input {
			circular := slices.Clone(proof)
			circular[i].Main = i
			assert.Error(t, derivation.Check(t.Context(), circular, clauses), "step %d from itself", i)
		}
	}
}

func TestTermsThatExplodeEndTheSearchWithNoVerdict(t *testing.T) {
	doubling := []string{"p0(a)", "~p40(f(b,X))"}
	var left, right []string
	for i := range 40 {
		doubling = append(doubling, fmt.Sprintf("~p%d(X) | p%d(f(X,X))", i, i+1))
		left, right = append(left, fmt.Sprint("X", i+1)), append(right, fmt.Sprintf("f(X%d,X%[1]d)", i))
	}
	occursCheck := []string{"same(X,X)", fmt.Sprintf("~same(t(%s),t(%s))", strings.Join(left, ","), strings.Join(right, ","))}
	for _, lines := range [][]string{doubling, occursCheck} {
		forwards := ample
		forwards.rules = Hyperresolution
		r := forwards.run(t, parse(t, lines...))
		assert.Positive(t, r.Lost)
		assert.False(t, r.Saturated)
	}
}

func TestOrderedResolutionIsTriedFirst(t *testing.T) {
	r := ample.run(t, parse(t, "p(a)", "~p(X) | p(f(X))", "~p(b)"))
	assert.True(t, r.Saturated)
	assert.Equal(t, OrderedResolution, r.Rules)
}

func TestMemoryIsBounded(t *testing.T) {
	r, err := Search(t.Context(), parse(t, "p(a)", "~p(X) | ~p(Y) | p(f(X,Y))"), Options{Rules: Hyperresolution, Memory: 1 << 20})
	require.ErrorIs(t, err, given.ErrMemory)
	assert.False(t, r.Saturated)
}

// recording is a worker that lists the given clauses.
type recording struct {
	*worker
	givens *[]*clause
}

func (r recording) Activate(c *clause) {
	*r.givens = append(*r.givens, c)
	r.worker.Activate(c)
}

func TestAConclusionThatIsDiscardedAllocatesNothing(t *testing.T) {
	clauses := parse(t, append([]string{"~r(X,Y) | ~r(Y,Z) | r(X,Z)", "r(a,b)", "r(b,c)", "r(c,a)", "r(a,X) | q(X)"}, group...)...)
	sig, err := newSignature(t.Context(), clauses)
	require.NoError(t, err)
	db := newDatabase(sig, clauses, Hyperresolution)
	var givens []*clause
	saturate := func(calculus func(*worker) given.Calculus[*clause]) given.Outcome[*clause] {
		o, err := sched.Run(t.Context(), func(ctx context.Context) (given.Outcome[*clause], error) {
			return given.Run(ctx, func(d *given.Desk[*clause]) given.Calculus[*clause] { return calculus(newWorker(db, d)) }, given.Options{})
		}, sched.Workers(1))
		require.NoError(t, err)
		return o
	}
	saturate(func(w *worker) given.Calculus[*clause] { return recording{w, &givens} })
	o := saturate(func(w *worker) given.Calculus[*clause] {
		return seeding{w, func() {
			assert.Zero(t, testing.AllocsPerRun(3, func() {
				for _, c := range givens {
					w.Infer(c)
				}
			}))
		}}
	})
	assert.Greater(t, o.Generated, int64(200))
}

// seeding is a worker that calls seed instead of offering the input clauses.
type seeding struct {
	*worker
	seed func()
}

func (s seeding) Seed() { s.seed() }
