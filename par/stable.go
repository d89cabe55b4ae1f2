package par

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/plet"
)

// SortStableFunc is [SortFunc], except that equal elements keep their order, as with
// [slices.SortStableFunc]. Unless s is short or nearly sorted, it allocates a second slice as long.
func SortStableFunc[S ~[]E, E any](ctx context.Context, s S, compare func(a, b E) int) error {
	misuse.Check("par.SortStableFunc", ctx, compare == nil)
	if err := core.Check(ctx); err != nil {
		return err
	}
	if len(s) <= 4*shortSlice {
		slices.SortStableFunc(s, compare)
		return nil
	}
	o := byFunc[E](compare)
	sorted := o.ascending(s)
	if len(s)-sorted <= few {
		for i := sorted; i < len(s); i++ {
			insert(o, s, i)
		}
		return nil
	}
	m := &mergeSorter[E]{o, s, sorted, sync.OnceValue(func() []E { return make([]E, len(s)) })}
	_, err := m.sort(ctx, bounds{0, len(s)})
	return err
}

// insertionBlock is the longest slice that package slices sorts stably by insertion alone.
const insertionBlock = 20

// A mergeSorter merges into a buffer, and copies back only a finished merge. So s is a permutation of the input
// whenever an abort or a panic can happen. The work is O(n log n).
type mergeSorter[E any] struct {
	compare byFunc[E]
	s       []E
	sorted  int // the length of a prefix that was in order from the start
	buffer  func() []E
}

type bounds struct{ lo, hi int }

func (m *mergeSorter[E]) sort(ctx context.Context, part bounds) (none struct{}, err error) {
	s, compare, lo, hi := m.s, m.compare, part.lo, part.hi
	if hi <= m.sorted {
		return none, nil
	}
	if hi-lo <= insertionBlock {
		slices.SortStableFunc(s[lo:hi], compare)
		return none, nil
	}
	mid := max(lo+(hi-lo)/2, m.sorted)
	if hi-lo <= worthForking {
		_, _ = m.sort(ctx, bounds{lo, mid}) // only a fork can fail
		_, _ = m.sort(ctx, bounds{mid, hi})
	} else {
		_, _, err = plet.Args2(ctx, m.sort, bounds{lo, mid}, bounds{mid, hi})
	}
	if err != nil || compare(s[mid], s[mid-1]) >= 0 {
		return none, err
	}
	// In nearly sorted input, the far ends of the halves are in place already.
	for mid-lo > 1 && compare(s[mid], s[lo+(mid-lo)/2]) >= 0 {
		lo += (mid - lo) / 2
	}
	for hi-mid > 1 && compare(s[hi-(hi-mid)/2], s[mid-1]) >= 0 {
		hi -= (hi - mid) / 2
	}
	if hi-lo <= insertionBlock/2 {
		slices.SortStableFunc(s[lo:hi], compare)
		return none, nil
	}
	to := m.buffer()[lo:hi]
	if _, err = compare.merge(ctx, runs[E]{s[lo:mid], s[mid:hi], to}); err == nil {
		copy(s[lo:], to)
	}
	return none, err
}

// runs is two sorted slices, and room for all their elements.
type runs[E any] struct{ a, b, to []E }

// merge writes the sorted r.a and r.b to r.to, with those of r.a first among equals.
func (compare byFunc[E]) merge(ctx context.Context, r runs[E]) (none struct{}, err error) {
	a, b, to := r.a, r.b, r.to
	if len(to) > 2*worthForking {
		// The first half of the result is i elements of a and the rest from b.
		half := len(to) / 2
		least := max(0, half-len(b))
		i := least + sort.Search(min(half, len(a))-least, func(k int) bool { return compare(b[half-least-k-1], a[least+k]) < 0 })
		_, _, err = plet.Args2(ctx, compare.merge, runs[E]{a[:i], b[:half-i], to[:half]}, runs[E]{a[i:], b[half-i:], to[half:]})
		return none, err
	}
	// Once many elements in a row have come from one run, a search finds how many more do.
	const longStreak = 7
	i, j, streak := 0, 0, 0 // streak is negative while elements come from b
	for i < len(a) && j < len(b) {
		if compare(b[j], a[i]) < 0 {
			to[i+j] = b[j]
			j++
			if streak = min(streak, 0) - 1; streak < -longStreak {
				n := gallop(len(b)-j, func(k int) bool { return compare(b[j+k], a[i]) >= 0 })
				j, streak = j+copy(to[i+j:], b[j:j+n]), 0
			}
		} else {
			to[i+j] = a[i]
			i++
			if streak = max(streak, 0) + 1; streak > longStreak {
				n := gallop(len(a)-i, func(k int) bool { return compare(b[j], a[i+k]) < 0 })
				i, streak = i+copy(to[i+j:], a[i:i+n]), 0
			}
		}
	}
	copy(to[i+j:], a[i:])
	copy(to[len(a)+j:], b[j:])
	return none, nil
}

// gallop is [sort.Search], in a time that grows with the answer rather than with n.
func gallop(n int, found func(int) bool) int {
	lo, hi := 0, 1
	for hi <= n/2 && !found(hi-1) {
		lo, hi = hi, 2*hi
	}
	if hi > n/2 {
		hi = n
	}
	return lo + sort.Search(hi-lo, func(k int) bool { return found(lo + k) })
}
