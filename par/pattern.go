package par

import (
	"slices"
	"sort"
)

// This file detects input that is nearly sorted or reversed, by sampling it.
const (
	samples = 32
	few     = 8 // up to this many misplaced elements are cheaper to move one by one
)

// trends samples triples of adjacent elements. It returns how many of the triples never fall, and how many
// never rise.
func trends[E any](o order[E], s []E) (up, down int) {
	for k := range samples {
		i := (len(s) - 3) / samples * k
		up += bit(!o.less(s[i+1], s[i]) && !o.less(s[i+2], s[i+1]))
		down += bit(!o.less(s[i], s[i+1]) && !o.less(s[i+1], s[i+2]))
	}
	return up, down
}

// falls samples evenly spaced elements, and returns how many are less than the previous sample.
func falls[E any](o order[E], s []E) (n int) {
	step := len(s) / (samples + 2)
	for k := 1; k <= samples; k++ {
		n += bit(o.less(s[(k+1)*step-1], s[k*step-1]))
	}
	return n
}

// seemsShuffled reports whether s has no trend, either among adjacent elements or from end to end.
func seemsShuffled[E any](o order[E], s []E) bool {
	up, down := trends(o, s)
	return up+down < samples*7/8 && falls(o, s) > samples/8
}

// reverseIfDescending reverses s if it seems to descend, and reports whether it then seems to ascend.
func reverseIfDescending[E any](o order[E], s []E) bool {
	up, down := trends(o, s)
	if down >= samples-2 && o.less(s[len(s)/8*7], s[len(s)/8]) {
		slices.Reverse(s)
		return true
	}
	return up >= samples-2
}

// sortIfNearlySorted sorts s and reports true, if s or its reverse has only a few elements out of order.
func sortIfNearlySorted[E any](o order[E], s []E) bool {
	if !reverseIfDescending(o, s) || falls(o, s) > 0 {
		return false
	}
	for i, moved := o.ascending(s), 0; i < len(s); i += o.ascending(s[i-1:]) - 1 {
		if moved++; moved > few {
			return false
		}
		// Either s[i] is too small for its place or s[i-1] is too large, so both are moved.
		large := s[i-1]
		insert(o, s, i)
		if rest := s[i+1:]; len(rest) > 0 && o.less(rest[0], large) {
			n := sort.Search(o.ascending(rest), func(k int) bool { return !o.less(rest[k], large) })
			first := s[i]
			copy(s[i:], rest[:n])
			s[i+n] = first
		}
	}
	return true
}

// insert moves s[i] to its place in the sorted s[:i], after its equals.
func insert[E any](o order[E], s []E, i int) {
	x := s[i]
	to := sort.Search(i, func(k int) bool { return o.less(x, s[k]) })
	copy(s[to+1:i+1], s[to:i])
	s[to] = x
}
