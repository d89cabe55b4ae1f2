package term_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/lisp/lisptest"
	"github.com/tarai/tarai/examples/waterfall/term"
)

func TestAPrimitiveReturnsOneOfItsTypes(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, f := range term.Primitives {
		for range 20_000 {
			values := lisptest.Arguments(rng, len(f.Formals))
			result, ok := f.Call(context.Background(), 1, values...)
			if !ok {
				continue
			}
			var args []*term.Term
			for _, v := range values {
				args = append(args, term.Const(v))
			}
			others := term.Types(rng.Uint32()&rng.Uint32()&rng.Uint32()) & term.TypeAny
			ts := f.TypesOf(args, f.Result, func(arg *term.Term) term.Types { return term.TypeOf(arg.Value) | others })
			if !term.TypeOf(result).Within(ts & f.Result.Types) {
				require.Fail(t, "wrong types", "%v is %v, which is not in %b", f.Of(args...), result, ts)
			}
		}
	}
}

func TestInternNeedsThePackage(t *testing.T) {
	packages, err := lisp.BuiltInPackages().With("P", []lisp.Value{lisp.Symbol("car")})
	require.NoError(t, err)
	intern := func(ctx context.Context, name string) string {
		if v, ok := term.Intern.Call(ctx, 1, lisp.Str(name), lisp.Symbol("p::x")); ok {
			return v.String()
		}
		return "no value"
	}
	known := term.WithPackages(t.Context(), packages)
	assert.Equal(t, []string{"car", "p::cdr", "no value"},
		[]string{intern(known, "CAR"), intern(known, "CDR"), intern(t.Context(), "CAR")})
}

func TestAPowerThatIsTooLargeHasNoValue(t *testing.T) {
	expt := &term.Function{Name: "expt"}
	require.True(t, expt.UseNative())
	_, ok := expt.Call(t.Context(), 1, lisp.Int(2), lisp.Int(1<<40))
	assert.False(t, ok)
}
