package par

import (
	"context"
	"slices"
	"sort"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/plet"
)

// SortStableFunc is [SortFunc], except that equal elements keep their order, as with
// [slices.SortStableFunc]. Unless s is short or sorted, it allocates a second slice as long.
func SortStableFunc[S ~[]E, E any](ctx context.Context, s S, compare func(a, b E) int) error {
	misuse.Check("par.SortStableFunc", ctx, compare == nil)
	if err := core.Check(ctx); err != nil {
		return err
	}
	if len(s) <= 4*shortSlice {
		slices.SortStableFunc(s, compare)
		return nil
	}
	if slices.IsSortedFunc(s, compare) {
		return nil
	}
	_, err := byFunc[E](compare).mergeSort(ctx, runs[E]{a: s, to: make([]E, len(s))})
	return err
}

// runs is one slice to sort or two to merge, and room for all their elements.
type runs[E any] struct{ a, b, to []E }

// mergeSort sorts r.a. It merges into r.to and copies back only a finished merge, so that
// r.a is a permutation whenever an abort or a panic can come. The work is O(n log n).
func (compare byFunc[E]) mergeSort(ctx context.Context, r runs[E]) (none struct{}, err error) {
	s, mid := r.a, len(r.a)/2
	if len(s) <= shortSlice/2 {
		slices.SortStableFunc(s, compare)
		return none, nil
	}
	left, right := runs[E]{a: s[:mid], to: r.to[:mid]}, runs[E]{a: s[mid:], to: r.to[mid:]}
	if len(s) <= worthForking {
		_, _ = compare.mergeSort(ctx, left) // only a fork can fail
		_, _ = compare.mergeSort(ctx, right)
	} else {
		_, _, err = plet.Args2(ctx, compare.mergeSort, left, right)
	}
	if err != nil || compare(s[mid], s[mid-1]) >= 0 {
		return none, err
	}
	if _, err = compare.merge(ctx, runs[E]{s[:mid], s[mid:], r.to}); err == nil {
		copy(s, r.to)
	}
	return none, err
}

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
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		if compare(b[j], a[i]) < 0 {
			to[i+j] = b[j]
			j++
		} else {
			to[i+j] = a[i]
			i++
		}
	}
	copy(to[i+j:], a[i:])
	copy(to[len(a)+j:], b[j:])
	return none, nil
}
