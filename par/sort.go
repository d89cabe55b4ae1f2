package par

import (
	"cmp"
	"context"
	"math/bits"
	"reflect"
	"slices"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/plet"
)

// Sort sorts s in place, perhaps in parallel, in the order of [slices.Sort]: NaNs come first. It fails only if
// ctx ends, and then leaves s as a permutation of its original elements. A slice of up to 2,048 elements is
// sorted serially, and that is not interrupted.
func Sort[S ~[]E, E cmp.Ordered](ctx context.Context, s S) error {
	misuse.Check("par.Sort", ctx, false)
	if err := core.Check(ctx); err != nil {
		return err
	}
	switch {
	case len(s) <= shortSlice/2: // an inline insertion sort, to make up for the cost of the check
		for i := 1; i < len(s); i++ {
			x, j := s[i], i
			for ; j > 0 && cmp.Less(x, s[j-1]); j-- {
				s[j] = s[j-1]
			}
			s[j] = x
		}
	case len(s) <= worthForking:
		slices.Sort(s)
	default:
		return sortLong(ctx, s)
	}
	return nil
}

func sortLong[E cmp.Ordered](ctx context.Context, s []E) error {
	var o ordered[E]
	if reverseIfDescending(o, s); o.ascending(s) == len(s) {
		return nil
	}
	if s = pastNaNs(s); len(s) > worthForking && reflect.TypeFor[E]().Kind() != reflect.String && seemsShuffled(o, s) {
		return quicksort(ctx, s, shuffled[E]{})
	}
	return quicksort(ctx, s, o)
}

// SortFunc is [Sort] in the order of compare, which is as for [slices.SortFunc]. compare may be called from
// many goroutines at once. The order of equal elements depends only on the input. If compare panics, s is left
// as a permutation too.
func SortFunc[S ~[]E, E any](ctx context.Context, s S, compare func(a, b E) int) error {
	misuse.Check("par.SortFunc", ctx, compare == nil)
	if err := core.Check(ctx); err != nil {
		return err
	}
	if len(s) <= worthForking {
		slices.SortFunc(s, compare)
		return nil
	}
	return quicksort(ctx, s, byFunc[E](compare))
}

// These are lengths of slices.
const (
	shortSlice   = 24      // up to this, insertion beats partitioning
	worthForking = 2048    // beyond this, sorting takes several times as long as starting a worker
	longSlice    = 1 << 20 // beyond this, partitioning takes a millisecond or more
)

// part is a slice that is still to be sorted.
type part[E any] struct {
	s      []E
	floor  *E  // an element that is in its final place, and not greater than any of s
	budget int // how many more partitions are allowed before the pivots count as bad
}

type sorter[E any] struct{ order[E] }

// quicksort does O(n log n) work. Its critical path is O(log² n) partitions of a longSlice.
func quicksort[E any](ctx context.Context, s []E, o order[E]) error {
	_, err := sorter[E]{o}.sort(ctx, part[E]{s: s, budget: 2 * bits.Len(uint(len(s)))})
	return err
}

func (q sorter[E]) sort(ctx context.Context, p part[E]) (_ struct{}, err error) {
	for err == nil && !q.finish(p.s) {
		if p.budget == 0 {
			q.serially(p.s)
			break
		}
		var left, right part[E]
		if left, right, err = q.split(ctx, p); err != nil {
			break
		}
		if len(p.s) > worthForking {
			_, _, err = plet.Args2(ctx, q.sort, left, right)
			break
		}
		_, err = q.sort(ctx, left)
		p = right
	}
	return struct{}{}, err
}

// split puts a pivot in its final place, and returns what is left to sort on each side.
func (q sorter[E]) split(ctx context.Context, p part[E]) (left, right part[E], err error) {
	s := p.s
	at := q.pivot(s, len(s)/16*3, len(s)/16*7, len(s)/16*11, len(s)/8)
	s[0], s[at] = s[at], s[0]
	// A pivot that equals the floor is the least element. One partition then puts all its equals in their final
	// places.
	least := p.floor != nil && !q.less(*p.floor, s[0])
	n, err := q.divide(ctx, s[1:], s[0], least)
	s[0], s[n] = s[n], s[0]
	if !least {
		left = part[E]{s[:n], p.floor, p.budget - 1}
	}
	return left, part[E]{s[n+1:], &s[n], p.budget - 1}, err
}

// pivot returns the index of a median of medians, from three stretches of n elements.
func (q sorter[E]) pivot(s []E, a, b, c, n int) int {
	if n >= 8 {
		n /= 8
		a, b, c = q.pivot(s, a, a+4*n, a+7*n, n), q.pivot(s, b, b+4*n, b+7*n, n), q.pivot(s, c, c+4*n, c+7*n, n)
	}
	switch ab := q.less(s[a], s[b]); {
	case ab != q.less(s[a], s[c]):
		return a
	case ab == q.less(s[b], s[c]):
		return b
	}
	return c
}

// divide is partition, in parallel if s is long.
func (q sorter[E]) divide(ctx context.Context, s []E, pivot E, orEqual bool) (int, error) {
	if len(s) <= longSlice {
		return q.partition(s, pivot, orEqual), nil
	}
	mid := len(s) / 2
	a, b, err := plet.Args2(ctx, func(ctx context.Context, half []E) (int, error) {
		return q.divide(ctx, half, pivot, orEqual)
	}, s[:mid], s[mid:])
	if err != nil {
		return 0, err
	}
	// The first half's upper part and the second half's lower part change places.
	n := min(mid-a, b)
	upper, lower := s[a:a+n], s[mid+b-n:mid+b]
	const block = 1 << 15
	_, err = core.Each(ctx, (n+block-1)/block, func(_ context.Context, i int) error {
		x, y := upper[i*block:min((i+1)*block, n)], lower[i*block:]
		for k := range x {
			x[k], y[k] = y[k], x[k]
		}
		return nil
	})
	return a + b, err
}
