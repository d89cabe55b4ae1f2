package proof

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tarai/tarai/examples/logic/term"
)

// maxIndent keeps the printed size of a very deep proof linear in its number of steps.
const maxIndent = 40

// String lists the clauses that p uses, then its steps as an indented tree. The proof must have passed [Check].
func (p Proof) String() string {
	var out strings.Builder
	out.WriteString("Clauses:\n")
	labels := map[*term.Clause]string{}
	for _, step := range p {
		if step.Clause != nil && labels[step.Clause] == "" {
			labels[step.Clause] = "c" + strconv.Itoa(len(labels)+1)
			fmt.Fprintf(&out, "  %-4s%v    [%s]\n", labels[step.Clause]+" ", step.Clause, step.Clause.Source)
		}
	}
	out.WriteString("Every case is impossible:\n")
	width := len(strconv.Itoa(len(p) - 1))
	depths := make([]int, len(p))
	for i, step := range p {
		if i > 0 {
			depths[i] = min(depths[step.Parent]+1, maxIndent)
		}
		fmt.Fprintf(&out, "  %*d  %s%s\n", width, i, strings.Repeat("  ", depths[i]), p.describe(i, labels[step.Clause]))
	}
	return out.String()
}

func (p Proof) describe(i int, clause string) string {
	step := p[i]
	hasCases := i+1 < len(p) && p[i+1].Parent == i
	switch {
	case step.Rule == Reduction:
		return fmt.Sprintf("%v    contradicts %d", step.Goal, step.Target)
	case step.Rule == Lemma:
		return fmt.Sprintf("%v    refuted at %d", step.Goal, step.Target)
	case step.Rule == Start && hasCases:
		return fmt.Sprintf("%s gives:", clause)
	case step.Rule == Start:
		return fmt.Sprintf("%s is false", clause)
	case hasCases:
		return fmt.Sprintf("%v    with %s gives:", step.Goal, clause)
	default:
		return fmt.Sprintf("%v    contradicts %s", step.Goal, clause)
	}
}
