package term_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// countdown returns a function of n that is 0 if n is, and otherwise what step makes of its call on n - 1.
func countdown(step func(call *term.Term) *term.Term) *term.Function {
	n := term.Var("n")
	f := &term.Function{Name: "countdown", Formals: []*term.Term{n}}
	f.Define(term.If.Of(term.Equal.Of(n, term.Zero), term.Zero, step(f.Of(term.Plus.Of(n, term.Int(-1))))))
	return f
}

func TestLimitsOfEvaluation(t *testing.T) {
	tail := countdown(func(call *term.Term) *term.Term { return call })
	nested := countdown(func(call *term.Term) *term.Term { return term.Plus.Of(term.Int(1), call) })
	shared := countdown(func(call *term.Term) *term.Term { return term.Times.Of(call, call) })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	succeeds := func(ctx context.Context, f *term.Function, fuel, n int64) bool {
		_, ok := f.Call(ctx, fuel, lisp.Int(n))
		return ok
	}
	assert.True(t, succeeds(t.Context(), tail, math.MaxInt64, 300_000), "a tail call leaves nothing pending")
	assert.True(t, succeeds(t.Context(), nested, math.MaxInt64, 200_000))
	assert.False(t, succeeds(t.Context(), nested, math.MaxInt64, 200_001))
	assert.False(t, succeeds(t.Context(), shared, math.MaxInt64, 200_001))
	assert.True(t, succeeds(t.Context(), shared, 101, 100), "a shared subterm is evaluated once")
	assert.False(t, succeeds(t.Context(), shared, 100, 100))
	assert.False(t, succeeds(ended, tail, math.MaxInt64, -1))
}

func TestUnionTellsApartValuesWithOneHash(t *testing.T) {
	union, one, twin := &term.Function{Name: "union-equal"}, lisp.Int(1), lisp.Int(1<<32)
	union.UseNative()
	v, _ := union.Call(t.Context(), 1, lisp.ListOf(one, twin), lisp.ListOf(twin))
	assert.Equal(t, "(1 4294967296)", v.String())
	v, _ = union.Call(t.Context(), 1, lisp.ListOf(one), lisp.ListOf(one, twin))
	assert.Equal(t, "(1 4294967296)", v.String())
}
