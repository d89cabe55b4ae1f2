package roo

// features are bit sets that rule out most subsumption tests quickly. If a clause subsumes another, each of its
// bits is also set in the other's features.
type features struct {
	counts uint64 // for each of 16 classes of signed predicate, whether it has more than 0, 1, 2 and 3 literals
	shapes uint64 // a hash of each signed predicate with the first symbol of each argument, and of each ground literal
}

func (f features) within(g features) bool { return f.counts&^g.counts|f.shapes&^g.shapes == 0 }

func mix(hash uint64, value int) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2^64 divided by the golden ratio
	return (hash ^ hash>>29 + uint64(value) + 1) * golden
}

func (s *signature) featuresOf(literals []flat) (f features) {
	for _, l := range literals {
		head := mix(0, int(l.head()))
		class := head >> 60 * 4
		f.counts |= (f.counts>>class<<1 | 1) & 0xf << class

		whole, ground, position := head, true, 0
		for _, arg := range l.args() {
			if !arg.head().isVar() {
				f.shapes |= 1 << (mix(mix(head, position), int(arg.head())) >> 58)
			}
			if !s.isEquation(l) { // the sides of an equation may be swapped, so they share a position
				position++
			}
			for _, c := range arg {
				whole, ground = whole+mix(uint64(position), int(c.symbol)), ground && !c.symbol.isVar()
			}
		}
		if ground {
			f.shapes |= 1 << (mix(whole, 0) >> 58)
		}
	}
	return f
}
