package main

import (
	"errors"
	"fmt"
	"strings"
)

// verify evaluates a printed circuit on all eight inputs, and returns its truth table. It reads only the text,
// so a bug in the search cannot affect it.
func verify(circuit string, nots int) (string, error) {
	if n := strings.Count(circuit, "NOT"); n > nots {
		return "", fmt.Errorf("it has %d NOT gates", n)
	}
	var out strings.Builder
	out.WriteString("a b c   not_a not_b not_c\n")
	for n := range 8 {
		a, b, c := n>>2, n>>1&1, n&1
		values := map[string]int{"a": a, "b": b, "c": c}
		for line := range strings.Lines(circuit) {
			if err := evaluate(strings.Fields(line), values); err != nil {
				return "", fmt.Errorf("%q: %w", strings.TrimSpace(line), err)
			}
		}
		for i, name := range outputNames {
			if value, driven := values[name]; !driven || value == values[inputNames[i]] {
				return "", fmt.Errorf("%s is wrong for the inputs %03b", name, n)
			}
		}
		fmt.Fprintf(&out, "%d %d %d   %5d %5d %5d\n", a, b, c, values["not_a"], values["not_b"], values["not_c"])
	}
	return out.String(), nil
}

// evaluate adds to values the result of a line such as "w3 = AND a w2".
func evaluate(words []string, values map[string]int) error {
	if len(words) < 4 || words[1] != "=" {
		return errNotAGate
	}
	if _, driven := values[words[0]]; driven {
		return fmt.Errorf("%s is driven twice", words[0])
	}
	var operands []int
	for _, name := range words[3:] {
		value, driven := values[name]
		if !driven {
			return fmt.Errorf("%s has no value yet", name)
		}
		operands = append(operands, value)
	}
	switch g := gate(words[2]); {
	case g == and && len(operands) == 2:
		values[words[0]] = operands[0] & operands[1]
	case g == or && len(operands) == 2:
		values[words[0]] = operands[0] | operands[1]
	case g == not && len(operands) == 1:
		values[words[0]] = 1 - operands[0]
	default:
		return errNotAGate
	}
	return nil
}

var errNotAGate = errors.New("not a gate")
