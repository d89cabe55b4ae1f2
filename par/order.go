package par

import (
	"cmp"
	"slices"
)

// An order supplies the inner loops of a quicksort. There is an implementation for each way to compare, so that
// comparing numbers takes an instruction and not a call.
type order[E any] interface {
	less(a, b E) bool
	// ascending returns the length of the longest prefix of s that is in order. s is not empty.
	ascending(s []E) int
	// partition moves to the front the elements that are less than pivot, or with orEqual
	// those that are not greater, and returns their number.
	partition(s []E, pivot E, orEqual bool) int
	// finish sorts s and reports true, if that is faster than partitioning s. Otherwise it reports false.
	finish(s []E) bool
	// serially sorts s in O(n log n) time, whatever is in it.
	serially(s []E)
}

// ordered is the order of <, for slices with no NaNs.
type ordered[E cmp.Ordered] struct{}

func (ordered[E]) less(a, b E) bool    { return a < b }
func (ordered[E]) serially(s []E)      { slices.Sort(s) }
func (o ordered[E]) finish(s []E) bool { return finishSerially(o, s) }

func (ordered[E]) ascending(s []E) int {
	last := s[0]
	for i, x := range s[1:] {
		if !(last <= x) { //nolint:staticcheck // so that a NaN stops it too
			return i + 1
		}
		last = x
	}
	return len(s)
}

// partition does not move elements that are already on the correct side, so nearly sorted input stays nearly
// sorted.
func (ordered[E]) partition(s []E, pivot E, orEqual bool) int {
	for i, j := 0, len(s)-1; ; i, j = i+1, j-1 {
		for i <= j && (s[i] < pivot || orEqual && s[i] == pivot) {
			i++
		}
		for i < j && (s[j] > pivot || !orEqual && s[j] == pivot) {
			j--
		}
		if i >= j {
			return i
		}
		s[i], s[j] = s[j], s[i]
	}
}

// shuffled is ordered for numbers in random order. Comparing them is so cheap that mispredicted branches would
// be most of the cost, so these loops do not branch on a comparison.
type shuffled[E cmp.Ordered] struct{ ordered[E] }

// partition swaps every element to the boundary, and only then decides whether to pass it.
func (shuffled[E]) partition(s []E, pivot E, orEqual bool) (n int) {
	if orEqual {
		for i, x := range s {
			s[i], s[n] = s[n], x
			n += bit(x <= pivot)
		}
		return n
	}
	for i, x := range s {
		s[i], s[n] = s[n], x
		n += bit(x < pivot)
	}
	return n
}

func (shuffled[E]) finish(s []E) bool {
	if len(s) > shortSlice {
		return false
	}
	// An element's index is the number of elements that go before it.
	var sorted [shortSlice]E
	for i, x := range s {
		place := 0
		for _, y := range s[:i] {
			place += bit(y <= x)
		}
		for _, y := range s[i+1:] {
			place += bit(y < x)
		}
		sorted[place] = x
	}
	copy(s, sorted[:])
	return true
}

// pastNaNs moves the NaNs of s to its front, and returns the rest.
func pastNaNs[E cmp.Ordered](s []E) []E {
	n := 0
	for i, x := range s {
		if x != x { //nolint:gocritic // true of a NaN, and compiled away for other types
			s[i], s[n] = s[n], x
			n++
		}
	}
	return s[n:]
}

// byFunc is the order of a comparison function. Like package slices, it tests only whether a result is
// negative. The function may panic, so every element is in the slice during each call.
type byFunc[E any] func(a, b E) int

func (compare byFunc[E]) less(a, b E) bool  { return compare(a, b) < 0 }
func (compare byFunc[E]) serially(s []E)    { slices.SortFunc(s, compare) }
func (compare byFunc[E]) finish(s []E) bool { return finishSerially(compare, s) }

func (compare byFunc[E]) ascending(s []E) int {
	i := 1
	for i < len(s) && compare(s[i], s[i-1]) >= 0 {
		i++
	}
	return i
}

func (compare byFunc[E]) partition(s []E, pivot E, orEqual bool) int {
	for i, j := 0, len(s)-1; ; i, j = i+1, j-1 {
		if orEqual {
			for i <= j && compare(pivot, s[i]) >= 0 {
				i++
			}
			for i < j && compare(pivot, s[j]) < 0 {
				j--
			}
		} else {
			for i <= j && compare(s[i], pivot) < 0 {
				i++
			}
			for i < j && compare(s[j], pivot) >= 0 {
				j--
			}
		}
		if i >= j {
			return i
		}
		s[i], s[j] = s[j], s[i]
	}
}

func finishSerially[E any](o order[E], s []E) bool {
	if len(s) > worthForking {
		return sortIfNearlySorted(o, s)
	}
	o.serially(s)
	return true
}
