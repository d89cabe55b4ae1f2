package par

import (
	"slices"
	"sort"
)

const samples = 32

// trends returns how many of some triples of neighbours never fall, and how many never rise.
func trends[E any](o order[E], s []E) (up, down int) {
	for k := range samples {
		i := (len(s) - 3) / samples * k
		up += bit(!o.less(s[i+1], s[i]) && !o.less(s[i+2], s[i+1]))
		down += bit(!o.less(s[i], s[i+1]) && !o.less(s[i+1], s[i+2]))
	}
	return up, down
}

// turn reverses s if it seems to descend, and reports whether it then seems to ascend.
func turn[E any](o order[E], s []E) bool {
	up, down := trends(o, s)
	if down >= samples-2 && o.less(s[len(s)/8*7], s[len(s)/8]) {
		slices.Reverse(s)
		return true
	}
	return up >= samples-2
}

// mend sorts s, and reports true, if it or its reverse has only a few elements out of place.
func mend[E any](o order[E], s []E) bool {
	if !turn(o, s) {
		return false
	}
	const few = 8
	for i, mended := o.ascending(s), 0; i < len(s); i += o.ascending(s[i-1:]) - 1 {
		if mended++; mended > few {
			return false
		}
		// Either s[i] is too small for its place or s[i-1] is too large, so both are moved.
		small, large := s[i], s[i-1]
		to := sort.Search(i, func(k int) bool { return o.less(small, s[k]) })
		copy(s[to+1:i+1], s[to:i])
		s[to] = small
		if rest := s[i+1:]; len(rest) > 0 && o.less(rest[0], large) {
			n := sort.Search(o.ascending(rest), func(k int) bool { return !o.less(rest[k], large) })
			first := s[i]
			copy(s[i:], rest[:n])
			s[i+n] = first
		}
	}
	return true
}
