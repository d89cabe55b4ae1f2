package roo

import (
	"context"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/prove/derivation"
)

// derive lists the steps that lead to last, each after its premises.
func derive(ctx context.Context, sig *signature, last *step) (derivation.Derivation, error) {
	var d derivation.Derivation
	numbers := map[*step]int{}
	var number func(s *step) int
	number = func(s *step) int {
		if n, listed := numbers[s]; listed || s == nil || abort.Requested(ctx) {
			return n
		}
		out := derivation.Step{Rule: s.rule, Input: s.input, Main: number(s.main)}
		for _, l := range s.links {
			out.Links = append(out.Links, derivation.Link{
				Target: int(l.target), At: int(l.at), Premise: number(l.premise), Literal: int(l.literal), Flipped: l.flipped,
			})
		}
		if !abort.Requested(ctx) {
			out.Clause = sig.unflatten(s.row)
		}
		numbers[s], d = len(d), append(d, out)
		return numbers[s]
	}
	number(last)
	if err := abort.Check(ctx); err != nil {
		return nil, err
	}
	return d, nil
}
