package prover_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/prove/given"
	"github.com/tarai/tarai/examples/prove/prover"
)

func TestEachEngineSettlesWhatTheOtherCannot(t *testing.T) {
	for text, want := range map[string]prover.Engine{
		// A forward search (roo) never ends here, and a backward one (tableau) has no move.
		"cnf(a,axiom,~t(i(X,Y)) | ~t(X) | t(Y)). cnf(b,axiom,t(i(i(i(X,Y),Z),i(i(Z,X),i(U,X))))). fof(c,conjecture,q).": prover.Tableau,
		// Here the backward search never ends, and the forward one does.
		"cnf(a,axiom,p(a)). cnf(b,axiom,p(X) | ~p(f(X))). fof(c,conjecture,p(b)). cnf(d,axiom,g(X) = X).": prover.Roo,
	} {
		for _, workers := range []int{1, 2, 4} {
			// With almost no memory roo gives up at once, which must not end the race.
			for _, memory := range map[prover.Engine][]int64{prover.Tableau: {0, 1}, prover.Roo: {0}}[want] {
				o, err := prover.Prove(t.Context(), saved(t, text), prover.Options{Workers: workers, Memory: memory})
				require.NoError(t, err, text)
				assert.Equal(t, prover.CounterSatisfiable, o.Status, text)
				assert.Equal(t, want, o.Engine, text)
			}
		}
	}
}

func TestRooRespectsWhatTheClausesOmit(t *testing.T) {
	for text, want := range map[string]prover.Status{
		"fof(a,axiom,$true).":                      prover.Satisfiable,
		"cnf(a,axiom,$false).":                     prover.Unsatisfiable,
		"fof(a,conjecture,p(1/2) => p(2/4)).":      prover.GaveUp,
		"fof(a,axiom,1 = 2).":                      prover.GaveUp,
		`fof(a,axiom,"a" = "b").`:                  prover.Unsatisfiable,
		`fof(a,conjecture,"a" != "b").`:            prover.Theorem,
		"fof(a,axiom,![X,Y]: X = Y & a != b).":     prover.Unsatisfiable,
		"fof(a,conjecture,a = b => r(a,c)).":       prover.CounterSatisfiable,
		"fof(a,conjecture,?[X]: f(X,a) = f(b,X)).": prover.CounterSatisfiable,
	} {
		o, err := prover.Prove(t.Context(), saved(t, text), prover.Options{Engine: prover.Roo})
		assert.Equal(t, want, o.Status, text)
		assert.Equal(t, want.Settled(), err == nil, "%s: %v", text, err)
	}
}

func TestEveryEngineReadsAQuestionAlike(t *testing.T) {
	for question, want := range map[string]prover.Status{
		"cnf(q,question,p(X)).":           prover.Theorem,
		"cnf(q,question,r(X)).":           prover.CounterSatisfiable,
		"cnf(q,question,~p(X) | X != a).": prover.Theorem,
		"cnf(q,question,~p(X) | ~q(X)).":  prover.CounterSatisfiable,
		"cnf(q,question,~p(X) | q(X)).":   prover.CounterSatisfiable,
		"cnf(q,question,~p(a)).":          prover.CounterSatisfiable,
		"cnf(q,conjecture,p(X)).":         prover.CounterSatisfiable,
		"fof(q,question,![X]: p(X)).":     prover.CounterSatisfiable,
	} {
		path := saved(t, "fof(f,axiom,p(a) & q(b))."+question)
		for _, engine := range []prover.Engine{prover.Auto, prover.Tableau, prover.Roo, prover.SLD} {
			o, err := prover.Prove(t.Context(), path, prover.Options{Engine: engine})
			require.NoError(t, err, "%v: %s", engine, question)
			assert.Equal(t, want, o.Status, "%v: %s", engine, question)
		}
	}
}

func TestRooHasNoWrongStatusOnTheTPTPSample(t *testing.T) {
	settled := 0
	for path, want := range tptpSample(t) {
		ctx, cancel := context.WithCancelCause(t.Context())
		o, err := prover.Prove(ctx, path, prover.Options{Engine: prover.Roo, Library: library, RooProgress: func(c given.Counts) {
			if c.Generated > sized(1500, 200) {
				cancel(errBudget)
			}
		}})
		cancel(nil)
		if err != nil {
			require.ErrorIs(t, err, errBudget, path)
			continue
		}
		assert.Equal(t, want, o.Status, path)
		settled++
	}
	assert.GreaterOrEqual(t, settled, int(sized(40, 20)))
}

const library = "../../../../shared/data/tptp"

// tptpSample returns the status of each problem in the library, or skips the test.
func tptpSample(t *testing.T) map[string]prover.Status {
	t.Helper()
	table, err := os.ReadFile(filepath.Join(library, "expected.tsv"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("no TPTP problems at " + library)
	}
	require.NoError(t, err)
	statuses := map[string]prover.Status{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Fields(strings.ReplaceAll(row, "ContradictoryAxioms", "Theorem"))
		statuses[filepath.Join(library, fields[0])] = prover.Status(fields[1])
	}
	return statuses
}
