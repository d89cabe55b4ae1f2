package prover

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheoriesAreSets(t *testing.T) {
	runes, random := make([]Rune, 300), rand.New(rand.NewPCG(1, 1))
	for i := range runes {
		runes[i] = Rune{Class: ClassRewrite, Name: fmt.Sprint("member-of-a-theory-", i/3), Index: i % 3}
	}
	some := func() (theory Theory, has map[Rune]bool) {
		has = map[Rune]bool{}
		for range random.IntN(40) {
			r := runes[random.IntN(1+random.IntN(len(runes)))]
			theory, has[r] = theory.with(r.id()), true
		}
		return theory, has
	}
	for range 100 {
		a, inA := some()
		b, inB := some()
		union, difference, intersection := a.Union(b), a.Minus(b), a.Intersection(b)
		require.Len(t, inA, a.Len())
		for _, r := range runes {
			want := [...]bool{inA[r], inA[r] || inB[r], inA[r] && !inB[r], inA[r] && inB[r], inA[r]}
			named := TheoryOf(a.named(r.Name)...)
			got := [...]bool{a.Has(r), union.Has(r), difference.Has(r), intersection.Has(r), named.Has(r)}
			require.Equal(t, want, got, r)
		}
	}
}
