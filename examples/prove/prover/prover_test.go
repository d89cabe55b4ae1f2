package prover_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tarai/tarai/examples/logic/logictest"
	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/prove/prover"
	"github.com/tarai/tarai/examples/prove/tableau"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBudget = errors.New("out of inferences")

// proveWithin tries to prove a file, with a limit on inferences. Unlike a time-out, that limit does not depend
// on the machine.
func proveWithin(t *testing.T, inferences int64, path, library string) (prover.Outcome, error) {
	t.Helper()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	return prover.Prove(ctx, path, prover.Options{Engine: prover.Tableau, Library: library, Progress: func(r tableau.Result) {
		if r.Inferences > inferences {
			cancel(errBudget)
		}
	}})
}

// sized returns full, or short under -short.
func sized(full, short int64) int64 {
	if testing.Short() {
		return short
	}
	return full
}

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "problem.p")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestStatus(t *testing.T) {
	for text, want := range map[string]prover.Status{
		"fof(a,axiom,$true).":       prover.Satisfiable,
		"cnf(a,axiom,$false).":      prover.Unsatisfiable,
		"fof(a,conjecture,$true).":  prover.Theorem,
		"fof(a,conjecture,$false).": prover.CounterSatisfiable,

		"fof(a,axiom,p). fof(b,negated_conjecture,~p).":                prover.Unsatisfiable,
		"fof(a,axiom,p & ~p). fof(b,conjecture,q).":                    prover.Theorem,
		"fof(a,axiom,p). fof(b,conjecture,p). fof(c,conjecture,q).":    prover.CounterSatisfiable,
		"fof(a,axiom,p(a)). cnf(b,conjecture,p(X)).":                   prover.CounterSatisfiable,
		"fof(a,conjecture,![X]:?[Y]: r(X,Y) => ?[Y]:![X]: r(X,Y)).":    prover.CounterSatisfiable,
		"fof(a,conjecture,?[Y]:![X]: r(X,Y) => ![X]:?[Y]: r(X,Y)).":    prover.Theorem,
		"cnf(a,axiom,p(X,X)). cnf(b,axiom,~p(Y,f(Y))).":                prover.Satisfiable,
		"fof(a,conjecture,?[X]: p(X) => p(sk1)).":                      prover.CounterSatisfiable,
		"fof(a,conjecture,p(f(a)) => (p(f(a,a)) | p | p(f))).":         prover.CounterSatisfiable,
		"fof(a,conjecture,'p'('a') => p(a)).":                          prover.Theorem,
		"fof(a,conjecture,'='(a,a)).":                                  prover.CounterSatisfiable,
		"fof(a,conjecture,(a = b & p(f(b))) => p(f(a))).":              prover.Theorem,
		"fof(a,conjecture,(a = b & ![X]:?[Y]: r(X,Y)) => r(a,c)).":     prover.GaveUp,
		"fof(a,conjecture,a = b).":                                     prover.CounterSatisfiable,
		`fof(a,conjecture,"a" != "b").`:                                prover.Theorem,
		`fof(a,conjecture,p("a") => p(a)).`:                            prover.CounterSatisfiable,
		"fof(a,conjecture,p(1/2) => p(2/4)).":                          prover.GaveUp,
		"fof(a,conjecture,$less(1,2)).":                                prover.Inappropriate,
		"tff(a,conjecture,$true).":                                     prover.Inappropriate,
		"fof(a,conjecture,p(X)).":                                      prover.SyntaxError,
		"include('problem.p').":                                        prover.SyntaxError,
		"fof(a,axiom," + strings.Repeat("~", 2*tptp.MaxNesting) + "p)": prover.GaveUp,
	} {
		o, err := proveWithin(t, 5000, saved(t, text), "")
		assert.Equal(t, want, o.Status, "%.80s", text)
		assert.Equal(t, want.Settled(), err == nil, "%.80s: %v", text, err)
	}
}

func TestHowAProblemWasSavedDoesNotChangeItsStatus(t *testing.T) {
	const axioms = "% Included.\nfof(a,axiom,\n  p(a)).\n"
	for clean, want := range map[string]prover.Status{
		"include('a.ax').\n% A comment.\nfof(b,conjecture,\n  p(a)).\n":    prover.Theorem,
		"% A comment.\ninclude('a.ax').\nfof(b,conjecture,p(b)).\n% End\n": prover.CounterSatisfiable,
		"include('a.ax').\n% A comment.\ncnf(b,axiom,~p(X)).\n":            prover.Unsatisfiable,
		"include('a.ax').\n":                 prover.Satisfiable,
		"include('a.ax').\nfof(b,axiom,p)\n": prover.SyntaxError,
		"% A comment.\ntff(b,type,p: $o).\n": prover.Inappropriate,
	} {
		for name, save := range map[string]func(string) string{
			"clean":            func(s string) string { return s },
			"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
			"BOM":              func(s string) string { return "\ufeff" + s },
			"no final newline": strings.TrimSpace,
		} {
			path := saved(t, save(clean))
			require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "a.ax"), []byte(save(axioms)), 0o600))
			o, _ := proveWithin(t, 5000, path, "")
			assert.Equal(t, want, o.Status, "%s: %q", name, clean)
		}
	}
}

func TestNoTheoremHasASmallCounterexample(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	// One unary predicate tells apart only two kinds of individual. So a formula of the first language has a model
	// of size two if it has any, and brute force can decide it either way.
	decidable, rich := logictest.Language{"p(_)", "p(_)", "q"}, logictest.Language{"r(_,_)", "_ = _", "r(f(_),_)"}
	statuses := map[prover.Status]int{}
	for i := range sized(300, 60) {
		language := []logictest.Language{decidable, rich}[i%2]
		text := fmt.Sprintf("fof(a,conjecture,%s => %s).", language.Formula(r, 3), language.Formula(r, 3))
		parsed, err := tptp.Parse(t.Context(), text)
		require.NoError(t, err)
		denial := tptp.Combine(tptp.Not, parsed.Statements[0].Formula)
		refutable := logictest.HasModel(denial, 1) || logictest.HasModel(denial, 2)

		o, err := proveWithin(t, 1000, saved(t, text), "")
		statuses[o.Status]++
		switch {
		case o.Status == prover.Theorem:
			require.False(t, refutable, text)
		case o.Status != prover.CounterSatisfiable:
			require.ErrorIs(t, err, errBudget, text)
		case i%2 == 0:
			require.True(t, refutable, text)
		}
	}
	assert.Greater(t, min(statuses[prover.Theorem], statuses[prover.CounterSatisfiable]), int(sized(40, 5)), "%v", statuses)
}

func TestTimeout(t *testing.T) {
	endless := "cnf(a,axiom,~p(a)). cnf(b,axiom,p(X) | ~p(f(X)) | ~p(g(X))). cnf(c,axiom,p(X) | ~p(h(X))). cnf(d,axiom,p(f(X)))."
	o, err := prover.Prove(t.Context(), saved(t, endless), prover.Options{Engine: prover.Tableau, Timeout: 20 * time.Millisecond})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, prover.Timeout, o.Status)
}

func TestNoWrongStatusOnTheTPTPSample(t *testing.T) {
	proved := 0
	for path, want := range tptpSample(t) {
		o, err := proveWithin(t, sized(30_000, 2000), path, library)
		if err != nil {
			require.ErrorIs(t, err, errBudget, path)
			continue
		}
		assert.Equal(t, want, o.Status, path)
		if o.Search.Proof != nil {
			proved++
		}
	}
	assert.GreaterOrEqual(t, proved, int(sized(40, 20)))
}
