package main

import (
	"fmt"
	"iter"
	"math"
	"sync"

	"golang.org/x/sync/errgroup"
)

// cutAt names the errgroup variant of a search whose tree is cut into subproblems at the given level.
func cutAt(level int) string { return fmt.Sprint(errGroup, ", cut at ", level) }

// A subproblem searches one subtree below the cut. It returns an answer, or 0 if the subtree has none.
type subproblem func(rank) int

// A rank is a subproblem's position in serial order.
type rank struct {
	index  int
	solved *atomicBound // the index of the leftmost subproblem that is known to have an answer
}

// beaten reports whether a subproblem further left has an answer, so that this one may stop.
func (r rank) beaten() bool { return r.solved.get() < r.index }

// firstInOrder is the fastest way to find the leftmost solution with errgroup. It makes the subproblems only as
// they are needed, starts them from the left, and stops those to the right of a solution.
func firstInOrder(workers int, subproblems iter.Seq[subproblem]) (first int) {
	var (
		g  errgroup.Group
		mu sync.Mutex
	)
	g.SetLimit(workers)
	next := rank{solved: newAtomicBound(math.MaxInt)}
	for search := range subproblems {
		if next.beaten() {
			break
		}
		r := next
		next.index++
		g.Go(func() error {
			if answer := search(r); answer != 0 {
				mu.Lock()
				defer mu.Unlock()
				if r.solved.lower(r.index) == r.index {
					first = answer
				}
			}
			return nil
		})
	}
	_ = g.Wait() // nothing fails
	return first
}
