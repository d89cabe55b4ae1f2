package par

import (
	"cmp"
	"slices"
)

// ordered is the order of <, for slices with no NaNs. Comparing is then so cheap that a
// mispredicted branch would be most of the cost, so its loops have none.
type ordered[E cmp.Ordered] struct{}

func (ordered[E]) less(a, b E) bool { return a < b }
func (ordered[E]) fallBack(s []E)   { slices.Sort(s) }

// partition swaps every element to the boundary, and only then decides whether to pass it.
func (ordered[E]) partition(s []E, pivot E, orEqual bool) (n int) {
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

func (ordered[E]) finish(s []E) bool {
	if len(s) > shortSlice {
		return false
	}
	// Counting the elements that go before each gives its place.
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

// settleOrdered reports whether s was in order, or in reverse order and now is in order.
// Any NaN makes it give up.
func settleOrdered[E cmp.Ordered](s []E) bool {
	i := 1
	if s[0] <= s[len(s)-1] {
		for i < len(s) && s[i-1] <= s[i] {
			i++
		}
		return i == len(s)
	}
	for i < len(s) && s[i-1] >= s[i] {
		i++
	}
	if i == len(s) {
		slices.Reverse(s)
	}
	return i == len(s)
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

// byFunc is the order of a function. Elements move only by swaps, since it may panic.
type byFunc[E any] func(a, b E) int

func (compare byFunc[E]) less(a, b E) bool { return compare(a, b) < 0 }
func (compare byFunc[E]) fallBack(s []E)   { slices.SortFunc(s, compare) }

func (compare byFunc[E]) finish(s []E) bool {
	if len(s) > worthForking {
		return compare.settle(s)
	}
	slices.SortFunc(s, compare)
	return true
}

// partition leaves alone what is on the right side already, so nearly sorted input stays so.
func (compare byFunc[E]) partition(s []E, pivot E, orEqual bool) int {
	bound := bit(orEqual)
	for i, j := 0, len(s)-1; ; i, j = i+1, j-1 {
		for i <= j && compare(s[i], pivot) < bound {
			i++
		}
		for i < j && compare(s[j], pivot) >= bound {
			j--
		}
		if i >= j {
			return i
		}
		s[i], s[j] = s[j], s[i]
	}
}

// settle is settleOrdered.
func (compare byFunc[E]) settle(s []E) bool {
	if compare(s[0], s[len(s)-1]) <= 0 {
		return slices.IsSortedFunc(s, compare)
	}
	for i := 1; i < len(s); i++ {
		if compare(s[i-1], s[i]) < 0 {
			return false
		}
	}
	slices.Reverse(s)
	return true
}
