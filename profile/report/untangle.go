package report

import (
	"math/big"
	"slices"

	"github.com/tarai/tarai/profile"
)

// untangle removes edges from a graph that has more than forks and joins would make, such as a collapsed graph
// with many futures. It removes each edge whose ends are also connected by a longer path, unless the edge is on
// the critical path, and reports whether it removed any.
func untangle(strands []profile.Strand, critical []int) (_ []profile.Strand, thinned bool) {
	edges := 0
	for _, s := range strands {
		edges += len(s.After)
	}
	if edges <= 2*len(strands) {
		return strands, false
	}
	strands = slices.Clone(strands)
	ancestors := make([]big.Int, len(strands)) // sets of strands
	for i, s := range strands {
		var distant big.Int
		for _, e := range s.After {
			distant.Or(&distant, &ancestors[e.From])
			ancestors[i].SetBit(&ancestors[i], e.From, 1)
		}
		ancestors[i].Or(&ancestors[i], &distant)
		if step := slices.Index(critical, i); step > 0 {
			distant.SetBit(&distant, critical[step-1], 0)
		}
		strands[i].After = slices.DeleteFunc(slices.Clone(s.After), func(e profile.Edge) bool { return distant.Bit(e.From) == 1 })
		thinned = thinned || len(strands[i].After) < len(s.After)
	}
	return strands, thinned
}
