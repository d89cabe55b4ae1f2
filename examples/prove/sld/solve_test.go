package sld_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/sld"
	"github.com/tarai/tarai/sched"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "200"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func compile(t require.TestingT, text string) *sld.Program {
	problem, err := tptp.Parse(context.Background(), text)
	require.NoError(t, err)
	program, err := sld.New(context.Background(), problem)
	require.NoError(t, err)
	return program
}

// solve requires the same result at 1, 2 and 8 workers, and returns it.
func solve(t require.TestingT, text string, opts sld.Options) sld.Result {
	program := compile(t, text)
	var results []sld.Result
	for _, workers := range []int{1, 2, 8} {
		r, err := sched.Run(context.Background(), func(ctx context.Context) (sld.Result, error) {
			return program.Solve(ctx, opts)
		}, sched.Workers(workers))
		require.NoError(t, err)
		r.Units, r.Inferences, r.Tables = 0, 0, 0
		results = append(results, r)
		require.Empty(t, cmp.Diff(results[0], r), "at %d workers", workers)
	}
	return results[0]
}

func shipped(t testing.TB, name string) string {
	text, err := os.ReadFile("problems/" + name)
	require.NoError(t, err)
	return string(text)
}

func nested(depth int, inner string) string {
	return strings.Repeat("s(", depth) + inner + strings.Repeat(")", depth)
}

const naturals = "cnf(s, axiom, nat(s(X)) | ~nat(X)). cnf(z, axiom, nat(z))."

func TestAnswersAndVerdicts(t *testing.T) {
	const facts = "fof(f, axiom, p(b) & p(a) & q(b) & q(c))."
	for name, c := range map[string]struct {
		text, answers string
		verdict       sld.Verdict
		incomplete    bool
	}{
		"cycles":             {text: shipped(t, "ferries.p"), answers: "[bute] [eigg]", verdict: sld.Proved},
		"conjunction":        {text: facts + "fof(q, question, ?[X]: (p(X) & q(X))).", answers: "[b]", verdict: sld.Proved},
		"disjunction":        {text: facts + "fof(q, question, ?[X]: (p(X) | q(X))).", answers: "[a] [b] [c]", verdict: sld.Proved},
		"nested quantifiers": {text: facts + "fof(q, question, ?[Y]: ?[X]: (p(X) & Y = f(X))).", answers: "[f(a),a] [f(b),b]", verdict: sld.Proved},
		"no answer":          {text: facts + "fof(q, question, ?[X]: r(X)).", verdict: sld.Disproved},
		"no variables":       {text: facts + "fof(q, question, p(a)).", verdict: sld.Proved},
		"renaming": {
			text:    "cnf(a, axiom, p(X,f(Y))). cnf(b, axiom, p(B,f(A))). cnf(c, axiom, p(Y,f(Y))). fof(q, question, ?[U,V]: p(U,V)).",
			answers: "[X,f(X)] [X,f(Y)]", verdict: sld.Proved,
		},
		"occurs check":      {text: "cnf(a, axiom, p(X,f(X))). fof(q, question, ?[X]: p(X,X)).", verdict: sld.Disproved},
		"inner universal":   {text: "cnf(a, axiom, p(a,Y)). cnf(b, axiom, p(X,X)). fof(q, question, ?[X]: ![Y]: p(X,Y)).", answers: "[a]", verdict: sld.Proved},
		"contradiction":     {text: facts + "cnf(n, axiom, ~p(a)). fof(q, question, ?[X]: q(X)).", answers: "[X]", verdict: sld.Proved},
		"kept constraint":   {text: facts + "cnf(n, axiom, ~p(c)). fof(q, question, ?[X]: q(X)).", answers: "[b] [c]", verdict: sld.Proved},
		"cnf":               {text: facts + "cnf(q, question, p(X)).", answers: "[a] [b]", verdict: sld.Proved},
		"cnf goal clause":   {text: facts + "cnf(q, question, ~p(X) | ~q(X)).", answers: "[b]", verdict: sld.Proved},
		"universal":         {text: facts + "fof(q, question, ![X]: p(X)).", verdict: sld.Disproved},
		"cnf, always true":  {text: "cnf(a, axiom, p(Y)). cnf(q, question, p(X)).", answers: "[X]", verdict: sld.Proved},
		"cnf, never true":   {text: facts + "cnf(q, question, r(X)).", verdict: sld.Disproved},
		"one proof of many": {text: naturals + "fof(c, conjecture, ?[X]: nat(s(X))).", verdict: sld.Proved},
		"negated":           {text: naturals + "cnf(c, negated_conjecture, ~nat(s(s(X)))).", verdict: sld.Proved},
		"false conjecture":  {text: naturals + "fof(c, conjecture, nat(s(a))).", verdict: sld.Disproved},
		"past an endless branch": {
			text:    naturals + "cnf(a, axiom, p(X) | ~p(f(X)) | ~p(g(X))). cnf(b, axiom, p(X) | ~nat(Y) | ~big(Y)). cnf(c, axiom, big(" + nested(60, "z") + ")). fof(c, conjecture, p(a)).",
			verdict: sld.Proved,
		},
		"nothing":          {verdict: sld.Disproved},
		"empty clause":     {text: "cnf(a, axiom, $false).", verdict: sld.Proved},
		"equations":        {text: facts + "cnf(e, axiom, a = d). fof(q, question, ?[X]: p(X)).", answers: "[a] [b] [d]", verdict: sld.Proved},
		"distinct objects": {text: `cnf(a, axiom, "a" = "b").`, verdict: sld.Proved},
		"equal numbers":    {text: "cnf(a, axiom, p(1/2)). fof(c, conjecture, p(2/4)).", incomplete: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := solve(t, c.text, sld.Options{})
			assert.Equal(t, c.answers, strings.Join(r.Answers, " "))
			assert.Equal(t, c.verdict, r.Verdict)
			assert.Equal(t, !c.incomplete, r.Complete)
			assert.Equal(t, c.incomplete, r.Reason != "", r.Reason)
		})
	}
}

func TestRefusalNamesTheStatement(t *testing.T) {
	for _, text := range []string{
		"cnf(fine, axiom, p). cnf(culprit, axiom, p | q).",
		"fof(culprit, axiom, ![X,Y]: (X != Y => p(X))).",
		"fof(culprit, question, ?[X]: ~p(X)).",
		"fof(q, question, ?[X]: p(X)). fof(culprit, conjecture, q).",
	} {
		problem, err := tptp.Parse(t.Context(), text)
		require.NoError(t, err)
		_, err = sld.New(t.Context(), problem)
		require.ErrorIs(t, err, sld.ErrNotHorn)
		assert.ErrorContains(t, err, "culprit")
	}
}

func TestQueens(t *testing.T) {
	const n = 7
	var want []string
	var place func(columns []int, list string)
	place = func(columns []int, list string) {
		if len(columns) == n {
			want = append(want, "["+list+"]")
		}
	next:
		for q := 1; q <= n; q++ {
			for row, p := range columns {
				if rows := len(columns) - row; p == q || p == q+rows || p == q-rows {
					continue next
				}
			}
			place(append(columns, q), fmt.Sprintf("cons(%d,%s)", q, list))
		}
	}
	place(nil, "nil")
	slices.Sort(want)
	r := solve(t, strings.Replace(shipped(t, "queens.p"), "cons(8,cons(9,nil))", "nil", 1), sld.Options{})
	assert.Empty(t, cmp.Diff(sld.Result{Verdict: sld.Proved, Answers: want, Complete: true, CompleteToDepth: true}, r))
}

func TestManyAnswersAreSorted(t *testing.T) {
	const nodes = 60
	text := "cnf(a, axiom, path(X,Z) | ~path(X,Y) | ~edge(Y,Z)). cnf(b, axiom, path(X,X)). fof(q, question, ?[X,Y]: (edge(X,Y) | path(X,Y)))."
	want := []string{"[X,X]"}
	for i := range nodes {
		text += fmt.Sprintf("cnf(e, axiom, edge(n%d,n%d)).", i, (i+1)%nodes)
		for j := range nodes {
			want = append(want, fmt.Sprintf("[n%d,n%d]", i, j))
		}
	}
	slices.Sort(want)
	assert.Equal(t, want, solve(t, text, sld.Options{}).Answers)
}

func TestDepthLimit(t *testing.T) {
	var want []string
	for half := range 5 {
		want = append(want, "["+nested(2*half, "zero")+"]")
	}
	slices.Sort(want)
	r := solve(t, shipped(t, "evens.p"), sld.Options{MaxDepth: 9})
	assert.Empty(t, cmp.Diff(sld.Result{Verdict: sld.Proved, Answers: want, CompleteToDepth: true, Reason: "terms more than 9 deep were cut"}, r))

	r = solve(t, naturals+"fof(c, conjecture, nat("+nested(9, "z")+")).", sld.Options{MaxDepth: 9})
	assert.Equal(t, sld.Unknown, r.Verdict, "what was cut is not disproved")
}

func TestDefaultDepthFollowsTheProblem(t *testing.T) {
	deep := nested(5*sld.DefaultExtraDepth, "z")
	r := solve(t, "cnf(a, axiom, p("+deep+")). fof(q, question, ?[X]: p(X)).", sld.Options{})
	assert.Equal(t, []string{"[" + deep + "]"}, r.Answers)

	r = solve(t, "cnf(a, axiom, p(X) | ~p("+nested(100, "X")+")). fof(q, question, ?[X]: p(X)).", sld.Options{})
	assert.Contains(t, r.Reason, "deep")
}

func TestExponentialTermsAreCut(t *testing.T) {
	var vars, pairs []string
	for i := range 60 {
		vars, pairs = append(vars, fmt.Sprint("X", i+1)), append(pairs, fmt.Sprintf("f(X%d,X%d)", i, i))
	}
	for _, text := range []string{
		"cnf(a, axiom, p(X) | ~p(f(X,X))). cnf(c, negated_conjecture, ~p(a)).",
		fmt.Sprintf("cnf(c, negated_conjecture, g(%s) != g(%s)).", strings.Join(vars, ","), strings.Join(pairs, ",")),
	} {
		assert.Contains(t, solve(t, text, sld.Options{}).Reason, "too large")
	}
}

func TestComparingHugeGroundTermsOverAndOverIsCut(t *testing.T) {
	const n = 1000
	wide := "f(a" + strings.Repeat(",a", n) + ")"
	text := fmt.Sprintf("cnf(a, axiom, p(%[1]s,Y%[2]s)). fof(c, conjecture, ?[Z]: p(Z,%[1]s%[3]s)).",
		wide, strings.Repeat(",Y", n), strings.Repeat(",Z", n))
	assert.Equal(t, sld.Result{Reason: "terms too large to handle were cut"}, solve(t, text, sld.Options{}))
}

const words = "cnf(e, axiom, word(e)). cnf(a, axiom, word(a(X)) | ~word(X)). cnf(b, axiom, word(b(X)) | ~word(X)). fof(q, question, ?[X]: word(X))."

func TestMemoryLimitKeepsTheAnswersSoFar(t *testing.T) {
	r, err := compile(t, words).Solve(t.Context(), sld.Options{MaxBytes: 1 << 20})
	require.ErrorIs(t, err, sld.ErrMemory)
	assert.Contains(t, r.Answers, "[a(b(e))]")
	assert.Equal(t, sld.Proved, r.Verdict)
	assert.False(t, r.Complete)
}

func TestEndedContextClaimsNothing(t *testing.T) {
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	r, err := compile(t, words).Solve(ctx, sld.Options{})
	require.ErrorIs(t, err, cause)
	assert.Empty(t, cmp.Diff(sld.Result{}, r))
}

func TestTimeOutIsNotComplete(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	r, err := compile(t, words).Solve(ctx, sld.Options{})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.False(t, r.Complete)
	assert.True(t, slices.IsSorted(r.Answers))
}

func TestNegativeLimit(t *testing.T) {
	_, err := compile(t, words).Solve(t.Context(), sld.Options{MaxDepth: -1})
	assert.Error(t, err)
}

func BenchmarkQueens(b *testing.B) {
	program := compile(b, shipped(b, "queens.p"))
	for b.Loop() {
		r, err := program.Solve(b.Context(), sld.Options{})
		require.NoError(b, err)
		b.ReportMetric(float64(r.Inferences), "inferences")
		b.ReportMetric(float64(r.Units), "units")
	}
}
