package roo

import "slices"

// eligible returns the literals of c on which inferences are made. These are some selected negative literals or,
// if none is selected, the maximal literals, which are then all positive. The calculus is complete whichever
// negative literals are selected.
func (w *worker) eligible(c *clause) []int32 {
	var positive, negative []int32
	for i, l := range c.literals {
		if l.head().negated() {
			negative = append(negative, int32(i))
		} else {
			positive = append(positive, int32(i))
		}
	}
	exceeded := func(i int32) bool {
		return slices.ContainsFunc(positive, func(j int32) bool {
			return !w.desk.Spend(1) || j != i && w.exceeds(c.literals[j], c.literals[i])
		})
	}
	mayBeMaximal := func(i int32) bool { return !exceeded(i) }
	if len(negative) == 0 || w.rules == OrderedResolution && !slices.ContainsFunc(negative, mayBeMaximal) {
		return slices.DeleteFunc(slices.Clone(positive), exceeded)
	}
	if w.rules == Hyperresolution {
		atoms := slices.DeleteFunc(slices.Clone(negative), func(i int32) bool { return w.isEquation(c.literals[i]) })
		if len(atoms) > 0 {
			return atoms
		}
	}
	best, most := negative[0], -1
	for _, i := range negative {
		if merit := w.selectionScore(c.literals[i]); merit > most {
			best, most = i, merit
		}
	}
	return []int32{best}
}

// selectionScore is higher for a negative literal that is likely to have fewer partners.
func (w *worker) selectionScore(l flat) int {
	functions := functionsIn(l)
	if functions == len(l) || w.isEquation(l) && functions == 1 {
		return maxCells + functions
	}
	return functions + len(l)
}
