package prover

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
)

// A Class is a kind of rule. Its text is ACL2's keyword.
type Class string

// The classes of rules.
const (
	ClassRewrite            Class = ":rewrite"
	ClassDefinition         Class = ":definition"
	ClassExecutable         Class = ":executable-counterpart"
	ClassTypePrescription   Class = ":type-prescription"
	ClassInduction          Class = ":induction"
	ClassLinear             Class = ":linear"
	ClassCompoundRecognizer Class = ":compound-recognizer"
	ClassForwardChaining    Class = ":forward-chaining"
	ClassEquivalence        Class = ":equivalence"
	ClassCongruence         Class = ":congruence"
	ClassRefinement         Class = ":refinement"
	ClassElim               Class = ":elim"
	ClassGeneralize         Class = ":generalize"
)

// A Rune names a rule, so that a theory can enable it.
type Rune struct {
	Class Class
	Name  string
	Index int // counts from 1 if a theorem has several rules of one class, and is otherwise 0
}

// A runeID is the position of a rune in the bit set of a theory. It may differ between runs, so nothing is ordered
// by it.
type runeID uint32

// knownRunes has the runes of all worlds, by name. A world's universe says which of them it has.
var knownRunes = struct {
	sync.Mutex
	named map[string][]knownRune
	count runeID
}{named: map[string][]knownRune{}}

type knownRune struct {
	Rune
	id runeID
}

func (r Rune) id() runeID {
	knownRunes.Lock()
	defer knownRunes.Unlock()
	namesakes := knownRunes.named[r.Name]
	for _, known := range namesakes {
		if known.Rune == r {
			return known.id
		}
	}
	knownRunes.named[r.Name] = append(namesakes, knownRune{r, knownRunes.count})
	knownRunes.count++
	return knownRunes.count - 1
}

// named returns the runes in t that have the given name, in no fixed order.
func (t Theory) named(name string) (runes []Rune) {
	knownRunes.Lock()
	defer knownRunes.Unlock()
	for _, known := range knownRunes.named[name] {
		if t.has(known.id) {
			runes = append(runes, known.Rune)
		}
	}
	return runes
}

// Runes returns the runes in t, in the order of their names, classes and indices.
func (t Theory) Runes() (runes []Rune) {
	knownRunes.Lock()
	for _, namesakes := range knownRunes.named {
		for _, known := range namesakes {
			if t.has(known.id) {
				runes = append(runes, known.Rune)
			}
		}
	}
	knownRunes.Unlock()
	slices.SortFunc(runes, func(r, s Rune) int {
		return cmp.Or(cmp.Compare(r.Name, s.Name), cmp.Compare(r.Class, s.Class), r.Index-s.Index)
	})
	return runes
}

// A Theory is an immutable set of runes. The zero Theory is empty.
//
// It is a bit set. The last word is apart from the others, so that adding the newest rune seldom copies anything.
type Theory struct {
	words []uint64
	last  uint64
}

// TheoryOf returns the theory of the given runes.
func TheoryOf(runes ...Rune) Theory {
	words := []uint64{0}
	for _, r := range runes {
		id := r.id()
		words = append(words, make([]uint64, max(0, int(id/64)+1-len(words)))...)
		words[id/64] |= 1 << (id % 64)
	}
	return theoryOfWords(words)
}

func theoryOfWords(words []uint64) Theory { return Theory{words[:len(words)-1], words[len(words)-1]} }

// allWords returns a copy of the words of t, and pads it to at least n+1 words.
func (t Theory) allWords(n int) []uint64 {
	words := make([]uint64, max(len(t.words), n)+1)
	words[copy(words, t.words)] = t.last
	return words
}

// Has reports whether r is in t.
func (t Theory) Has(r Rune) bool { return t.has(r.id()) }

// Len returns the number of runes in t.
func (t Theory) Len() int {
	n := bits.OnesCount64(t.last)
	for _, word := range t.words {
		n += bits.OnesCount64(word)
	}
	return n
}

// Union returns the runes that are in t or in other.
func (t Theory) Union(other Theory) Theory {
	words := t.allWords(len(other.words))
	for i, word := range other.words {
		words[i] |= word
	}
	words[len(other.words)] |= other.last
	return theoryOfWords(words)
}

// Minus returns the runes that are in t but not in other.
func (t Theory) Minus(other Theory) Theory {
	words := t.allWords(len(other.words))
	for i, word := range other.words {
		words[i] &^= word
	}
	words[len(other.words)] &^= other.last
	return theoryOfWords(words)
}

// Intersection returns the runes that are in both t and other.
func (t Theory) Intersection(other Theory) Theory { return t.Minus(t.Minus(other)) }

func (t Theory) has(id runeID) bool {
	if int(id/64) < len(t.words) {
		return t.words[id/64]>>(id%64)&1 != 0
	}
	return int(id/64) == len(t.words) && t.last>>(id%64)&1 != 0
}

func (t Theory) with(id runeID) Theory {
	if int(id/64) == len(t.words) {
		t.last |= 1 << (id % 64)
		return t
	}
	words := t.allWords(int(id / 64))
	words[id/64] |= 1 << (id % 64)
	return theoryOfWords(words)
}
