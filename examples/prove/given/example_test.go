package given_test

import (
	"context"
	"fmt"
	"log"
	"sync/atomic"

	"github.com/tarai/tarai/examples/prove/given"
)

// A residue is a clause: a number modulo 1000.
type residue struct {
	given.Entry
	n int
}

// residues is what the workers share.
type residues struct {
	seeds  []int
	kept   [1000]atomic.Bool
	active given.Log[*residue]
}

// sums is a calculus whose one rule is addition.
type sums struct {
	*residues
	desk *given.Desk[*residue]
}

func (r *residues) calculus(desk *given.Desk[*residue]) given.Calculus[*residue] {
	return sums{r, desk}
}

func (s sums) Seed() {
	for _, n := range s.seeds {
		s.desk.Offer(&residue{n: n}, n, 24)
	}
}

func (s sums) Infer(r *residue) {
	for _, other := range s.active.All()[:r.Turn()] {
		s.desk.Generated()
		if n := (r.n + other.n) % len(s.kept); !s.kept[n].Load() && s.desk.Fits(n) {
			s.desk.Offer(&residue{n: n}, n, 24)
		}
	}
}

func (s sums) Recheck(r *residue, _ int) bool { return !s.kept[r.n].Load() }
func (s sums) Keep(r *residue) bool           { s.kept[r.n].Store(true); return false }
func (s sums) Activate(r *residue)            { s.active.Append(r) }
func (s sums) BackSubsume(*residue)           {}
func (s sums) BackRewrite(*residue)           {}

// The sums of 12 and 20, modulo 1000, are the multiples of 4.
func Example() {
	shared := &residues{seeds: []int{12, 20}}
	outcome, err := given.Run(context.Background(), shared.calculus, given.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome.Saturated, outcome.Kept)
	// Output: true 250
}
