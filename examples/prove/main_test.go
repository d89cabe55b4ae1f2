package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/prove/prover"
	"github.com/tarai/tarai/examples/prove/tableau"
)

func prove(ctx context.Context, args ...string) (code int, stdout, stderr string) {
	var out, complaints strings.Builder
	code = run(ctx, args, console{stdout: &out, stderr: &complaints})
	return code, out.String(), complaints.String()
}

// undecided is satisfiable, but neither the forward nor the backward search ends on it.
const undecided = "cnf(a,axiom,~t(i(X,Y)) | ~t(X) | t(Y)). cnf(b,axiom,t(i(i(i(X,Y),Z),i(i(Z,X),i(U,X))))). cnf(c,axiom,~t(a))."

func TestCommand(t *testing.T) {
	folder := t.TempDir()
	file := func(name, text string) string {
		path := filepath.Join(folder, name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	for _, test := range []struct {
		args           []string
		code           int
		stdout, stderr string // patterns
	}{
		{[]string{"-engine", "tableau", "problems/lighthouse.p"}, 0, `(?s)^% SZS status Theorem for lighthouse\n% SZS output start.*it_was_cleo.*` +
			`% time: .*% inferences: [1-9].*% steals: \d.*% aborted branches: \d`, `^$`},
		{[]string{"problems/pigeons.p"}, 0, `^% SZS status Unsatisfiable for pigeons\n`, `^$`},
		{[]string{"problems/wet_grass.p"}, 0, `^% SZS status CounterSatisfiable for wet_grass\n% There is no proof`, `^$`},
		{[]string{"-engine", "tableau", "-timeout", "1ms", "problems/swap.p"}, 1, `^% SZS status Timeout for swap\n`, `no answer within 1ms`},
		{[]string{file("e.p", "% to do")}, 2, `^% SZS status SyntaxError for e\n$`, `e.p: the problem has no statements`},
		{[]string{file("i.p", "fof(a,unknown,$distinct(a,b,c)). fof(b,conjecture-local,c != a).")}, 0, `^% SZS status Theorem for i\n`, `^$`},
		{[]string{file("j.p", "fof(a,axiom,a != b). fof(b,conjecture,$distinct(a,b,c)).")}, 0, `^% SZS status CounterSatisfiable`, `^$`},
		{[]string{file("n.p", "fof(a,axiom,p(1.0)).")}, 1, `^% SZS status GaveUp for n\n`, `which numbers are equal`},
		{[]string{file("s.1.p", "\nfof(a)")}, 2, `^% SZS status SyntaxError for s.1\n$`, `s.1.p:2:6: syntax error`},
		{[]string{file("t.p", "thf(a)")}, 2, `^% SZS status Inappropriate for t\n$`, `only cnf and fof`},
		{[]string{file("d.p", "fof(a,axiom,"+strings.Repeat("(", 1e6))}, 2, `^% SZS status GaveUp for d\n`, `nested more than`},
		{[]string{"-engine", "roo", "problems/cancellation.p"}, 0, `(?s)^% SZS status Theorem.*\$false.*% Proof checked.*` +
			`% generated: [1-9].*% kept: [1-9].*% given: [1-9].*% subsumed: \d`, `^$`},
		{[]string{"problems/drinker.p"}, 0, `% race won by: (roo|tableau)\n`, `^$`},
		{[]string{"-engine", "roo", "-memory", "10kB", "problems/swap.p"}, 1, `^% SZS status GaveUp`, `filled the memory`},
		{[]string{"-timeout", "20ms", file("u.p", undecided)}, 1, `^% SZS status Timeout for u\n`, `no answer within 20ms`},
		{[]string{"-engine", "sld", file("q.p", "cnf(a,axiom,r(b,c)). cnf(b,axiom,r(a,b)). fof(q,question,?[X,Y]: r(X,Y)).")}, 0,
			`^% SZS status Theorem for q\n% SZS answers Tuple \[\[a,b]\|_] for q\n% SZS answers Tuple \[\[b,c]\|_] for q\n% time`, `^$`},
		{[]string{"-engine", "sld", "-depth", "2", file("z.p", "cnf(a,axiom,n(z)). cnf(b,axiom,~n(X) | n(s(X))). fof(q,question,?[X]: n(X)).")}, 0,
			`\[\[z]\|_] for z\n% There may be more answers: `, `^$`},
		{[]string{"-engine", "sld", "sld/problems/evens.p"}, 1, `^% SZS status Theorem`, `answers may be incomplete: terms more than`},
		{[]string{"-engine", "sld", "-depth", "900", "-memory", "20kB", "sld/problems/evens.p"}, 1, `^% SZS status Theorem`, `incomplete: .*memory`},
		{[]string{"-engine", "sld", "problems/pigeons.p"}, 2, `^% SZS status Inappropriate for pigeons\n$`, `not a Horn problem`},
		{[]string{"-engine", "otter", "problems/drinker.p"}, 2, `^$`, `the engines are`},
		{[]string{"-memory", "0", "problems/drinker.p"}, 2, `^$`, `give a size`},
		{[]string{"-depth", "3", "problems/drinker.p"}, 2, `^$`, `is for -engine sld`},
		{[]string{"absent.p"}, 2, `^$`, `open absent.p`},
		{[]string{"problems"}, 2, `^$`, `problems`},
		{nil, 2, `^$`, `give one problem file`},
		{[]string{"problems/drinker.p", "-workers", "2"}, 2, `^$`, `after any flags`},
		{[]string{"-workers", "0", "problems/drinker.p"}, 2, `^$`, `at least 1`},
		{[]string{"-timeout", "-1s", "problems/drinker.p"}, 2, `^$`, `not be negative`},
		{[]string{"-h"}, 0, `^$`, `^usage: prove`},
	} {
		code, stdout, stderr := prove(t.Context(), test.args...)
		assert.Equal(t, test.code, code, "%q", test.args)
		assert.Regexp(t, test.stdout, stdout, "%q", test.args)
		assert.Regexp(t, test.stderr, stderr, "%q", test.args)
	}

	t.Setenv("TPTP", "problems")
	_, stdout, _ := prove(t.Context(), file("k.p", "include('axioms/combinators.ax',[k]). fof(a,conjecture,?[F]: ap(F,a) = b)."))
	assert.Contains(t, stdout, "% SZS status Theorem for k\n")
}

func TestThePrintedProofIsTheSameAtAnyNumberOfWorkers(t *testing.T) {
	var want string
	for _, workers := range []string{"1", "2", "3", "8"} {
		code, stdout, _ := prove(t.Context(), "-engine", "tableau", "-workers", workers, "-timeout", "0", "problems/fixed_point.p")
		require.Equal(t, exitSettled, code)
		got, _, _ := strings.Cut(stdout, "% time:")
		if want == "" {
			want = got
		}
		assert.Equal(t, want, got, "%s workers", workers)
	}
}

func TestEveryEngineCanBeProfiledAndTraced(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved")
	for _, flag := range []string{"-profile", "-trace"} {
		for _, engine := range []string{"auto", "tableau", "roo", "sld"} {
			code, _, stderr := prove(t.Context(), "-engine", engine, flag, saved, "problems/drinker.p")
			assert.Equal(t, exitSettled, code, "%s %s: %s", engine, flag, stderr)
			assert.NoError(t, os.Remove(saved))
		}
	}
	_, stdout, _ := prove(t.Context(), "-profile", saved, "problems/drinker.p")
	assert.Contains(t, stdout, "Every case is impossible", "the default is then the tableau")
	assert.NotContains(t, stdout, "race")
}

func TestInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	code, stdout, stderr := prove(ctx, "problems/pancakes.p")
	assert.Equal(t, exitInterrupted, code)
	assert.Contains(t, stdout, "% SZS status GaveUp for pancakes\n")
	assert.Equal(t, "prove: interrupted\n", stderr)
}

func TestAFileNameCannotForgeALine(t *testing.T) {
	got := report("a\n% SZS status Theorem for \x1b[1m.p", prover.Options{}, prover.Outcome{Status: prover.SyntaxError})
	assert.Equal(t, "% SZS status SyntaxError for a\ufffd% SZS status Theorem for \ufffd[1m\n", got)
}

func TestProgressWaitsThenRedrawsThenLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		line := progressLine{out: &out, began: time.Now()}
		line.update(tableau.Result{})
		line.erase()
		assert.Empty(t, out.String())

		time.Sleep(time.Second)
		line.update(tableau.Result{Inferences: 2_500_000, Bound: 7})
		line.update(tableau.Result{Inferences: 2_600_000, Bound: 7})
		line.erase()
		const want = "searching: 1.0 s, 2.5 million inferences, bound 7"
		assert.Equal(t, "\r"+want+"\r"+strings.Repeat(" ", len(want))+"\r", out.String())
	})
}
