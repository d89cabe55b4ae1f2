package prover

import (
	"slices"

	"github.com/tarai/tarai/examples/waterfall/immutable"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A World is the definitions and rules so far, and the theory that says which of them are enabled. It is immutable:
// each method that extends a world returns a new one.
type World struct {
	functions    immutable.Map[string, *term.Function]
	entries      immutable.Vector[*entry] // by the rank of the function
	generalizers []*rule
	refinements  []relations // for each equivalence relation, itself and those that refine it

	theory, universe Theory
	functionRunes    Theory // the runes that came with definitions
	executables      Theory
	algebra          Theory // the rules that do the work of the built-in arithmetic
	keepProofs       bool
}

// An entry is all that a world knows about one function. Its lists of rules have the oldest first.
type entry struct {
	function  *term.Function
	recursion *recursion // nil unless the function is recursive
	inference *inference // nil unless the function has a definition
	body      *term.Term // without abbreviations
	role      role
	relation  relations // its own bit, if it is an equivalence relation

	mayNotEvaluate bool // it has no body, or calls a function of which this is true
	isSought       bool // it is recursive, and occurs in a rule

	definitionID, executableID, inductionID runeID

	rewrites      []*rule // by the function on the left
	linear        []*rule // by the function of the trigger term
	elims         []*rule // by the destructor
	inductions    []*rule // by the function of the pattern
	forward       []*rule // by the function of the trigger term
	prescriptions []*rule // by the function of the typed term
	recognizers   []recognizer
	congruences   []congruence
}

var noEntry entry

// NewWorld returns a world of the primitives alone. Recursive definitions need acl2-count
// to be defined first, and measures that are not numbers need o-p and o<.
func NewWorld() *World {
	w := &World{refinements: []relations{iffRelation}}
	for _, f := range term.Primitives {
		w = w.Add(Definition{function: f})
	}
	return w
}

// Function returns the function with the given name, or nil.
func (w *World) Function(name string) *term.Function { return w.functions.Get(name) }

// Functions yields the functions of w in the order of their ranks.
func (w *World) Functions(yield func(*term.Function) bool) {
	for e := range w.entries.All {
		if e != nil && !yield(e.function) {
			return
		}
	}
}

// Add returns w with a definition, whose runes are enabled. No other function of w may have the same rank.
func (w *World) Add(d Definition) *World {
	f := d.function
	if w.Function(f.Name) == f {
		return w
	}
	w = new(*w)
	w.functions = w.functions.With(f.Name, f)
	add := func(class Class) runeID {
		id := w.addRune(Rune{Class: class, Name: f.Name})
		w.functionRunes = w.functionRunes.with(id)
		return id
	}
	e := w.edit(f)
	e.recursion, e.inference = d.recursion, d.inference
	e.definitionID, e.executableID = add(ClassDefinition), add(ClassExecutable)
	w.executables = w.executables.with(e.executableID)
	if e.role = roleOf(f); e.role == roleIff {
		e.relation = iffRelation
	}
	if e.mayNotEvaluate = f.Body == nil && f.Rank > len(term.Primitives); f.Body != nil {
		e.body = w.unabbreviated(f.Body)
		clique := []*term.Function{f}
		if d.recursion != nil {
			clique = d.recursion.clique
		}
		for _, g := range clique {
			for t := range g.Body.Subterms {
				e.mayNotEvaluate = e.mayNotEvaluate || w.entryOf(t.Fn).mayNotEvaluate
			}
		}
	}
	if add(ClassTypePrescription); d.recursion != nil {
		e.inductionID = add(ClassInduction)
	}
	return w
}

// Constrain returns w with f, which has no body. The caller adds the constraints on f as rules.
func (w *World) Constrain(f *term.Function) *World { return w.Add(Definition{function: f}) }

// Theory returns the runes that are enabled.
func (w *World) Theory() Theory { return w.theory }

// WithTheory returns w with exactly the runes of t enabled.
func (w *World) WithTheory(t Theory) *World {
	w = new(*w)
	w.theory = t
	return w
}

// Universe returns all the runes of w.
func (w *World) Universe() Theory { return w.universe }

// FunctionRunes returns the runes that came with the functions of w.
func (w *World) FunctionRunes() Theory { return w.functionRunes }

// Executables returns the runes of the executable counterparts in w.
func (w *World) Executables() Theory { return w.executables }

// Runes returns the runes of the function or theorem with the given name, in no fixed order.
func (w *World) Runes(name string) []Rune { return w.universe.named(name) }

// KeepingProofs returns w set to fill in Goal.Subgoals, or not to.
func (w *World) KeepingProofs(keep bool) *World {
	w = new(*w)
	w.keepProofs = keep
	return w
}

// entryOf returns the entry of f, which may be nil, or a function that w lacks. The caller must not change it.
func (w *World) entryOf(f *term.Function) *entry {
	if f != nil {
		if e := w.entries.Get(f.Rank); e != nil && e.function == f {
			return e
		}
	}
	return &noEntry
}

func (w *World) recursionOf(f *term.Function) *recursion { return w.entryOf(f).recursion }

func (w *World) enabled(id runeID) bool { return w.theory.has(id) }

// edit gives f a copy of its entry, which the caller may change. No proof may have seen w yet.
func (w *World) edit(f *term.Function) *entry {
	e := new(*w.entryOf(f))
	e.function, w.entries = f, w.entries.With(f.Rank, e)
	return e
}

// addRune adds r, and enables it. No proof may have seen w yet.
func (w *World) addRune(r Rune) runeID {
	id := r.id()
	w.theory, w.universe = w.theory.with(id), w.universe.with(id)
	return id
}

// extended is like append, but leaves the memory of list alone, because older worlds share it.
func extended[T any](list []T, item T) []T { return append(slices.Clip(list), item) }
