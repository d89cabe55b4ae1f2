package lisp_test

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

func ExampleRead() {
	forms, err := lisp.Read("; a comment\n(DEFTHM a #| another |# t)\n(car")
	fmt.Println(forms[0].Head(), forms[0].Line, err)
	// Output: defthm 2 line 3: this ( is never closed
}

func integer(t *testing.T, n *big.Int) lisp.Value {
	t.Helper()
	forms, err := lisp.Read(n.String())
	require.NoError(t, err)
	return forms[0].Atom
}

func TestArithmeticAgreesWithBigAtEveryBoundary(t *testing.T) {
	var edges []*big.Int
	for _, n := range []int64{0, 2, 7, math.MaxInt32, math.MaxInt64} {
		for d := range int64(3) {
			edge := new(big.Int).Add(big.NewInt(n), big.NewInt(d))
			edges = append(edges, edge, new(big.Int).Neg(edge))
		}
	}
	for _, x := range edges {
		for _, y := range edges {
			a, b := integer(t, x), integer(t, y)
			expect := func(got lisp.Value, want *big.Int) {
				assert.True(t, got.Equal(integer(t, want)), "from %v and %v: %v, not %v", x, y, got, want)
			}
			expect(lisp.Add(a, b), new(big.Int).Add(x, y))
			expect(lisp.Multiply(a, b), new(big.Int).Mul(x, y))
			expect(lisp.GCD(a, b), new(big.Int).GCD(nil, nil, x, y))
			assert.Equal(t, []any{x.Cmp(y), x.Cmp(y) == 0}, []any{lisp.Compare(a, b), a.Equal(b)})
			if y.Sign() != 0 {
				q := new(big.Rat).SetFrac(x, y)
				expect(lisp.Floor(a, b), new(big.Int).Div(q.Num(), q.Denom()))
			}
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\n(b\n(c)":                "line 2: this ( is never closed",
		"a\r\n\r\n)":                "line 3: this ) closes nothing",
		"a\r#| #| |#":               "line 2: this #| comment is never closed",
		"\"a\nb\" \"c\\\"":          "line 2: this \" is never closed",
		"\n'":                       "line 2: the file ends after a quote mark",
		"a\x1b[0m":                  "not text",
		strings.Repeat("(", 1002):   "nested more than 1000 deep",
		strings.Repeat("9", 20_000): "longer than",
		"\n'(" + strings.Repeat("nil ", lisp.MaxForms): "line 2: the file has more than 1000000 atoms and lists",
		strings.Repeat(" ", 1<<24+1):                   "larger than 16 MiB",
	} {
		_, err := lisp.Read(text)
		assert.ErrorContains(t, err, want)
	}
}
