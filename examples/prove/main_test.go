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
		{[]string{file("e.p", "% to do")}, 0, `^% SZS status Satisfiable for e\n% The file has no statements`, `^$`},
		{[]string{file("n.p", "fof(a,axiom,p(1.0)).")}, 1, `^% SZS status GaveUp for n\n`, `which numbers are equal`},
		{[]string{file("s.1.p", "\nfof(a)")}, 2, `^% SZS status SyntaxError for s.1\n$`, `s.1.p:2:6: syntax error`},
		{[]string{file("t.p", "thf(a)")}, 2, `^% SZS status Inappropriate for t\n$`, `only cnf and fof`},
		{[]string{file("d.p", "fof(a,axiom,"+strings.Repeat("(", 1e6))}, 2, `^% SZS status GaveUp for d\n`, `nested more than`},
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
