package book

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/lisp/lisptest"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func TestThePreludeIsProved(t *testing.T) {
	theorems := 0
	loadPrelude(false, func(file string, rep Report) {
		theorems++
		assert.False(t, rep.Failed || rep.Message != "", "%s:%d: %s %s", file, rep.Line, rep.Theorem, rep.Message)
	})
	assert.Positive(t, theorems)
}

// tryOnRandomValues calls check with arguments for f, and f's value on them if it has one.
func tryOnRandomValues(f *term.Function, trials int, check func(args []lisp.Value, result lisp.Value)) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range trials {
		args := lisptest.Arguments(rng, len(f.Formals))
		if result, ok := f.Call(context.Background(), 10_000, args...); ok {
			check(args, result)
		}
	}
}

func functionOf(formals []*term.Term, body *term.Term) *term.Function {
	f := &term.Function{Formals: formals}
	f.Define(body)
	return f
}

func TestEachAxiomHoldsOnRandomValues(t *testing.T) {
	for _, events := range preludeEvents {
		for _, event := range events {
			if event.Head() != "defaxiom" {
				continue
			}
			name := event.Items[1].Name()
			formula, evaluated := prelude().theorems.Get(name).formula, 0
			claim := functionOf(term.Vars(formula), formula)
			tryOnRandomValues(claim, 2000, func(args []lisp.Value, result lisp.Value) {
				if evaluated++; result == lisp.Nil {
					require.Fail(t, "an axiom is false", "%s, on %v", name, args)
				}
			})
			if !formula.Calls(term.BadAtomLE) { // no value is a bad atom
				assert.Greater(t, evaluated, 1000, name)
			}
		}
	}
}

func TestNativeFunctionsSatisfyTheirDefinitions(t *testing.T) {
	natives := 0
	for f := range prelude().world.Functions {
		if !new(*f).UseNative() {
			continue
		}
		natives++
		tryOnRandomValues(functionOf(f.Formals, f.Body), 2000, func(args []lisp.Value, want lisp.Value) {
			if got, _ := f.Call(context.Background(), 1, args...); !got.Equal(want) {
				require.Fail(t, "wrong value", "%s of %v is %v, not %v", f.Name, args, got, want)
			}
		})
	}
	assert.Positive(t, natives)
}

func BenchmarkLoadPrelude(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		loadPrelude(true, func(string, Report) {})
	}
}

// An axiom of the class :built-in makes no rule, so the prover must be able to do without one.
func TestTheProverKnowsTheBuiltInAxioms(t *testing.T) {
	for _, events := range preludeEvents {
		for _, event := range events {
			if event.Items[len(event.Items)-1].Name() == ":built-in" {
				name := event.Items[1].Name()
				proof, err := prelude().world.Prove(t.Context(), prelude().theorems.Get(name).formula, prover.Hints{})
				require.NoError(t, err)
				assert.True(t, proof.Stuck == nil, name)
			}
		}
	}
}
