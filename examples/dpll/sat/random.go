package sat

// clausesPer100Variables is the threshold at which half of all random 3-SAT formulas are
// satisfiable, and at which they are hardest.
const clausesPer100Variables = 426

// Random returns a random 3-SAT formula at the satisfiability threshold. The same seed always gives the same
// formula. There must be at least three variables.
func Random(variables int, seed uint64) *Formula {
	var clauses [][]Literal
	random := splitMix(seed)
	for len(clauses) < variables*clausesPer100Variables/100 {
		c := make([]Literal, 3)
		for i := range c {
			c[i] = Literal(random.next() % uint64(2*variables))
		}
		if c[0]/2 != c[1]/2 && c[0]/2 != c[2]/2 && c[1]/2 != c[2]/2 {
			clauses = append(clauses, c)
		}
	}
	return newFormula(variables, clauses)
}

// An Instance is a random formula, with the result of the serial search on it.
type Instance struct {
	*Formula
	Seed  uint64
	Model Model // the leftmost solution, if there is one
	Nodes int   // how many nodes the search visited
}

// Satisfiable returns the first count satisfiable formulas that [Random] generates for the seeds from firstSeed
// up.
func Satisfiable(variables, count int, firstSeed uint64) []Instance {
	return instancesOfKind(true, variables, count, firstSeed)
}

// Unsatisfiable is like [Satisfiable], but returns unsatisfiable formulas.
func Unsatisfiable(variables, count int, firstSeed uint64) []Instance {
	return instancesOfKind(false, variables, count, firstSeed)
}

func instancesOfKind(satisfiable bool, variables, count int, firstSeed uint64) (instances []Instance) {
	for seed := firstSeed; len(instances) < count; seed++ {
		f, nodes := Random(variables, seed), 0
		if model, found := NewSolver(f, func() { nodes++ }).Serial(); found == satisfiable {
			instances = append(instances, Instance{f, seed, model, nodes})
		}
	}
	return instances
}

// splitMix is the SplitMix64 generator. It is simple enough for a benchmark in another language to generate the
// same formulas.
type splitMix uint64

func (s *splitMix) next() uint64 {
	*s += 0x9e3779b97f4a7c15
	z := uint64(*s)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
