package tableau

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/logic/clausify"
	"github.com/tarai/tarai/examples/logic/logictest"
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/proof"
	"github.com/tarai/tarai/sched"
)

// With the shortest turn a search pauses after every move, so small problems exercise the code that resumes
// large ones.
const shortestTurn, endless = 1, 1 << 40

// prepare reads clauses, one to a line.
func prepare(t *testing.T, lines ...string) ([]*term.Clause, *Matrix) {
	t.Helper()
	problem, err := tptp.Parse(t.Context(), "cnf(c,axiom,"+strings.Join(lines, ").\ncnf(c,axiom,")+").")
	require.NoError(t, err)
	set, err := clausify.Problem(t.Context(), problem)
	require.NoError(t, err)
	m, err := NewMatrix(t.Context(), set.Clauses)
	require.NoError(t, err)
	return set.Clauses, m
}

func randomClauses(r *rand.Rand, l logictest.Language, n, longest int, terms ...string) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = l.Clause(r, longest-r.IntN(2), terms...)
	}
	return lines
}

// runStrategy runs one strategy for a limited effort.
func runStrategy(t *testing.T, m *Matrix, s strategy, turn, effort int64) Result {
	t.Helper()
	d := newDeepening(m, s)
	result, err := sched.Run(t.Context(), func(ctx context.Context) (Result, error) {
		if settled, err := d.runUntil(ctx, effort, turn); !settled {
			return Result{Inferences: d.spent.inferences}, err
		}
		return d.verdict(d.spent.inferences), nil
	}, sched.Workers(1))
	require.NoError(t, err)
	return result
}

func TestEveryStrategyAgreesWithBruteForce(t *testing.T) {
	for name, generate := range map[string]func(*rand.Rand) []string{
		"propositional": func(r *rand.Rand) []string {
			return randomClauses(r, logictest.Language{"p", "q", "r", "s", "t"}, 18, 3)
		},
		// With no functions, clauses over two constants have a model of size two if they have any.
		"function-free": func(r *rand.Rand) []string {
			return randomClauses(r, logictest.Language{"p(_)", "q(_)", "r(_,_)"}, 6, 2, "a", "b", "a", "b", "X", "Y")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(3, 3))
			verdicts := map[Verdict]int{}
			for i := range 150 {
				lines := generate(r)
				clauses, m := prepare(t, lines...)
				satisfiable := logictest.HasModel(logictest.Conjunction(clauses), 2)
				for _, s := range portfolio {
					result := runStrategy(t, m, s, []int64{10_000, shortestTurn}[i%2], 30_000)
					verdicts[result.Verdict]++
					if result.Verdict != Unknown {
						require.Equal(t, satisfiable, result.Verdict == Satisfiable, "%s: %q", s.name, lines)
					}
					if result.Verdict == Refuted {
						require.NoError(t, proof.Check(result.Proof, clauses), "%s: %q", s.name, lines)
					}
				}
			}
			assert.Greater(t, min(verdicts[Refuted], verdicts[Satisfiable]), 150, "%v", verdicts)
		})
	}
}

func pigeons(holes int) []string {
	var lines []string
	for p := range holes + 1 {
		var places []string
		for h := range holes {
			places = append(places, fmt.Sprintf("in(%d,%d)", p, h))
		}
		lines = append(lines, strings.Join(places, "|"))
		for q := range p {
			lines = append(lines, fmt.Sprintf("~in(%d,H) | ~in(%d,H)", p, q))
		}
	}
	return lines
}

// hilbert asks whether a formula of implications follows from the axioms K and S.
func hilbert(formula string) []string {
	return []string{
		"~t(i(P,Q)) | ~t(P) | t(Q)", "t(i(P,i(Q,P)))", "t(i(i(P,i(Q,R)),i(i(P,Q),i(P,R))))", "~t(" + formula + ")",
	}
}

func TestTheResultIsTheSameAtAnyNumberOfWorkers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(max(4, runtime.NumCPU())))
	r := rand.New(rand.NewPCG(4, 4))
	problems := [][]string{pigeons(3), hilbert("i(p,i(i(p,q),q))")}
	for range 5 {
		problems = append(problems, randomClauses(r, logictest.Language{"p", "q", "r", "s", "t", "u"}, 20, 3))
	}
	// With a single strategy, whatever is stolen is a branch of a tableau, and so a clone.
	for _, strategies := range [][]strategy{portfolio, portfolio[1:2]} {
		var stolen int64
		for _, lines := range problems {
			_, m := prepare(t, lines...)
			var want Result
			for _, workers := range []int{1, 2, 3, 8} {
				var stats sched.Stats
				got, err := sched.Run(t.Context(), func(ctx context.Context) (Result, error) {
					return search(ctx, m, strategies, nil)
				}, sched.Workers(workers), sched.WithStats(&stats))
				require.NoError(t, err)
				if workers == 1 {
					want = got
				}
				require.Empty(t, cmp.Diff(want, got), "%d workers: %q", workers, lines)
				stolen += stats.Stolen
			}
		}
		assert.Positive(t, stolen, "the contested path must have run")
	}
}

func TestACloneEqualsTheMarkedTableauWhileItsOwnerContinues(t *testing.T) {
	_, m := prepare(t, "~p(a,Y)", "p(X,g(Y)) | ~q(X) | ~p(f(X),Y)", "q(X) | ~r(X)", "r(X)")
	owner := newTableau(&level{strategy: portfolio[0], matrix: m, bound: 1000}, 0)
	// grow makes the first move that works, n times.
	grow := func(on *tableau, n int) {
		for range n {
			on.pushMoves()
			require.True(t, slices.ContainsFunc(on.moves, func(m move) bool { _, ok := on.apply(&m); return ok }))
			on.moves = on.moves[:0]
		}
	}
	grow(owner, 8)
	marked := owner.Mark()
	clones := make(chan *tableau)
	go func() { clones <- marked.Clone() }()
	grow(owner, 4)
	owner.Undo(marked)
	clone := <-clones

	assert.Equal(t, owner.steps, clone.steps)
	assert.Equal(t, owner.lemmas, clone.lemmas)
	assert.Equal(t, owner.byKey, clone.byKey)
	assert.Equal(t, owner.bindings.Values(), clone.bindings.Values())
}

// permutations has no goal that can be refuted, so its search has no cuts.
var permutations = []string{"~p(a,b,c,d)", "p(W,X,Y,Z) | ~p(X,W,Y,Z)", "p(W,X,Y,Z) | ~p(X,Y,Z,W)", "p(e,e,e,e)"}

// wide gives a goal n moves that each lead to a search of their own, and then one that closes the tableau.
func wide(n int) []string {
	lines := []string{"~goal", "goal | ~true(a) | ~true(b)", "true(X)", "dead(X) | ~dead(f(X))"}
	for i := range n {
		lines = append(lines, fmt.Sprintf("goal | ~dead(a%d)", i))
	}
	return lines
}

func TestPausingNeitherLosesNorRepeatsWork(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	problems := [][]string{permutations, wide(10 * firstGroup), pigeons(3)}
	for range 20 {
		problems = append(problems, randomClauses(r, logictest.Language{"p", "q", "r", "s", "t"}, 18, 3))
	}
	for _, lines := range problems {
		_, m := prepare(t, lines...)
		s := strategy{start: negative, measure: byOpenDepth}
		want := runStrategy(t, m, s, endless, endless)
		require.NotEqual(t, Unknown, want.Verdict)
		for _, turn := range []int64{shortestTurn, 300, 2000} {
			assert.Empty(t, cmp.Diff(want, runStrategy(t, m, s, turn, endless)), "turns of %d: %q", turn, lines)
		}
	}
}

func TestAStrategyStopsSoonAfterItsShareOfEffort(t *testing.T) {
	const share = 1 << 16
	for _, lines := range [][]string{hilbert("p"), wide(5000)} {
		_, m := prepare(t, lines...)
		d := newDeepening(m, portfolio[1])
		settled, err := d.runUntil(t.Context(), share, share/64)
		require.NoError(t, err)
		require.False(t, settled)
		assert.InEpsilon(t, share, d.spent.effort, 0.25)
	}
}

func TestABranchThatIsNotStolenAllocatesNothing(t *testing.T) {
	_, m := prepare(t, hilbert("p")...)
	var result Result
	allocations := testing.AllocsPerRun(1, func() { result = runStrategy(t, m, portfolio[1], 1<<18, 1<<20) })
	assert.Less(t, allocations, float64(result.Inferences)/20)
}

func TestOnlyGreedyStrategiesKeepARefutationThatBindsAVariable(t *testing.T) {
	// Whichever goal comes first, its first refutation dooms the other. The signs suit each start rule in turn.
	for start, lines := range map[startRule][]string{
		negative: {"~p(X) | ~q(X)", "p(a)", "q(b)", "p(c)", "q(c)"},
		positive: {"p(X) | q(X)", "~p(a)", "~q(b)", "~p(c)", "~q(c)"},
	} {
		_, m := prepare(t, lines...)
		assert.Equal(t, Refuted, runStrategy(t, m, strategy{start: start}, shortestTurn, 1<<20).Verdict)
		assert.Equal(t, Unknown, runStrategy(t, m, strategy{start: start, greedy: true}, shortestTurn, 1<<20).Verdict)
	}
}

func TestLemmasStaySoundOnPathsDeeperThanTheirBitSets(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	for i := range 60 {
		// A chain of links must be followed before any of the random clauses can be reached.
		links := lastBit - 6 + i%12
		lines := []string{"~link0"}
		for n := range links {
			lines = append(lines, fmt.Sprintf("link%d | ~link%d", n, n+1))
		}
		for _, line := range randomClauses(r, logictest.Language{"p", "q", "r", "s", "t", "u", "v"}, 30, 3) {
			lines = append(lines, fmt.Sprintf("%s | link%d", line, links))
		}
		clauses, m := prepare(t, lines...)
		result := runStrategy(t, m, strategy{start: negative, measure: byOpenDepth}, 1<<14, 1<<20)
		if result.Verdict == Refuted {
			require.NoError(t, proof.Check(result.Proof, clauses), "%q", lines)
		} else {
			require.True(t, logictest.HasModel(logictest.Conjunction(clauses), 1), "%q", lines)
		}
	}
}

func TestSpoilingAProofOfAMinimalProblemIsCaught(t *testing.T) {
	clauses, m := prepare(t, pigeons(3)...)
	result, err := Search(t.Context(), m, nil)
	require.NoError(t, err)
	require.NoError(t, proof.Check(result.Proof, clauses))
	for i := range clauses {
		assert.Error(t, proof.Check(result.Proof, slices.Delete(slices.Clone(clauses), i, i+1)), "without %v", clauses[i])
	}
	for i := 1; i < len(result.Proof); i++ {
		spoiled := slices.Clone(result.Proof)
		spoiled[i].Goal = spoiled[i].Goal.Not()
		assert.Error(t, proof.Check(spoiled, clauses), "step %d negated", i)
		assert.Error(t, proof.Check(result.Proof[:i], clauses), "cut short at %d", i)
	}
}

func TestTermsThatExplodeEndTheSearchWithNoVerdict(t *testing.T) {
	// Satisfiable or not, the answer lies beyond an occurs check of 2^40 steps.
	lines := []string{"~p0(X)", "p40(X) | ~same(X,Y,Y)", "same(X,f(X),Y) | ~never(Y)", "never(a)"}
	for i := range 40 {
		lines = append(lines, fmt.Sprintf("p%d(X) | ~p%d(f(X,X))", i, i+1))
	}
	_, m := prepare(t, lines...)
	result, err := search(t.Context(), m, portfolio[1:2], nil)
	require.NoError(t, err)
	assert.Equal(t, Unknown, result.Verdict)
}

func TestSearchStopsWithItsContextAndReportsItsWork(t *testing.T) {
	_, m := prepare(t, hilbert("i(i(i(p,q),p),p)")...) // Peirce's law does not follow, so this never ends
	enough := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var last Result
	result, err := Search(ctx, m, func(r Result) {
		if last = r; r.Inferences > 10_000 {
			cancel(enough)
		}
	})
	require.ErrorIs(t, err, enough)
	assert.Equal(t, last, result)
}
