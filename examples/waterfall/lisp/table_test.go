package lisp_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

func TestGoroutinesGetTheSameSymbols(t *testing.T) {
	var got [4][5000]lisp.Value
	var all sync.WaitGroup
	for g := range got {
		all.Go(func() {
			for i := range got[g] {
				got[g][i] = lisp.Symbol(fmt.Sprint("contested-", i))
			}
		})
	}
	all.Wait()
	for i, symbol := range got[0] {
		require.Equal(t, fmt.Sprint("CONTESTED-", i), symbol.SymbolName())
	}
	for g := range got {
		require.True(t, slices.Equal(got[0][:], got[g][:]))
	}
}

// A token in lower case takes a short cut through the reader, unless a tab follows it.
func TestPlainTokensAreReadLikeOthers(t *testing.T) {
	const letters = "adeft*<=>?%&-+/$!012.:"
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		var token strings.Builder
		for range 1 + random.IntN(4) {
			token.WriteByte(letters[random.IntN(len(letters))])
		}
		pkg := []string{"ACL2", "ACL2-USER", "ACL2-PC", "KEYWORD"}[random.IntN(4)]
		forms, err := lisp.Read(fmt.Sprintf("(in-package %q) %s %[2]s\t", pkg, &token))
		require.NoError(t, err)
		require.True(t, forms[1].Kind == forms[2].Kind && forms[1].Atom.Equal(forms[2].Atom), "%s in %s", &token, pkg)
	}
}
