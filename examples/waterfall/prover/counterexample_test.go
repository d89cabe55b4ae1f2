package prover

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// Whether equal subterms are one object depends on what a worker has built before.
func TestARandomTestDoesNotDependOnWhichSubtermsAreShared(t *testing.T) {
	n := term.Var("n")
	down := &term.Function{Name: "down", Formals: []*term.Term{n}, Rank: len(term.Primitives) + 1}
	down.Define(term.If.Of(term.Equal.Of(n, term.Zero), term.Nil, down.Of(term.Plus.Of(term.Int(-1), n))))
	call, copied := down.Of(term.Int(1000)), down.Of(term.Int(1000)) // a trial has fuel for only one of them
	for _, second := range []*term.Term{call, copied} {
		assert.NotNil(t, counterexample(t.Context(), term.If.Of(call, term.T, second), 100))
	}
}
