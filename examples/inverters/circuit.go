package main

import (
	"fmt"
	"slices"
	"strings"
)

var inputNames, outputNames = []string{"a", "b", "c"}, []string{"not_a", "not_b", "not_c"}

// netlist formats the gates that the outputs depend on, one to a line. Each gate comes after its operands.
func netlist(outputs []*wire) string {
	var out strings.Builder
	names := map[*wire]string{}
	var name func(w *wire) string
	name = func(w *wire) string {
		if w.gate == "" {
			return inputNames[slices.Index(inputs[:], w.table)]
		}
		if names[w] == "" {
			operands := name(w.operands[0])
			if w.gate != not {
				operands += " " + name(w.operands[1])
			}
			names[w] = fmt.Sprint("w", len(names)+1)
			if i := slices.Index(outputs, w); i >= 0 {
				names[w] = outputNames[i]
			}
			fmt.Fprintf(&out, "%-5s = %-3s %s\n", names[w], w.gate, operands)
		}
		return names[w]
	}
	for _, w := range outputs {
		name(w)
	}
	return out.String()
}
