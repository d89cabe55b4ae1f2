package lisp_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

func TestIntegersNearTheWordSizeDoNotOverflow(t *testing.T) {
	var numbers []*big.Int
	for _, bits := range []uint{0, 1, 31, 32, 61, 62, 63, 64} {
		for offset := range int64(3) {
			n := new(big.Int).Add(new(big.Int).Lsh(big.NewInt(1), bits), big.NewInt(offset-1))
			numbers = append(numbers, n, new(big.Int).Neg(n))
		}
	}
	for _, x := range numbers {
		for _, y := range numbers {
			check := func(want *big.Int, operation func(a, b lisp.Value) lisp.Value) {
				require.True(t, lisp.FromBig(want).Equal(operation(lisp.FromBig(x), lisp.FromBig(y))), "%v, %v", x, y)
			}
			check(new(big.Int).Add(x, y), lisp.Add)
			check(new(big.Int).Mul(x, y), lisp.Multiply)
			check(new(big.Int).GCD(nil, nil, x, y), lisp.GCD)
			if y.Sign() > 0 {
				check(new(big.Int).Div(x, y), lisp.Floor)
			}
		}
	}
}
