package profile

import (
	"cmp"
	"slices"
)

// foldHeap returns the allocations of a graph in which each strand i is merged into group[i]. Of the
// allocations that begin and end within one group, it keeps only enough to preserve the group's peak in serial
// order.
func foldHeap(heap []Allocation, group []int) []Allocation {
	// inUse has the bytes in use at each strand. crossing has, for each group, the bytes that are also in use
	// in another group. Both hold differences between neighbours until the running sums are taken below.
	inUse, crossing := make([]int64, len(group)+1), make([]int64, len(group)+1)
	var inner []Allocation
	folded := foldedHeap{group: group, index: map[[3]int]int{}}
	for _, a := range heap {
		first, last := a.lifetime()
		inUse[first] += a.Bytes
		inUse[last+1] -= a.Bytes
		if group[first] == group[last] {
			inner = append(inner, a)
		} else {
			crossing[group[first]] += a.Bytes
			crossing[group[last]+1] -= a.Bytes
			folded.add(a)
		}
	}
	peakAt := make([]int, len(group))
	for i := 1; i < len(group); i++ {
		inUse[i] += inUse[i-1]
		crossing[i] += crossing[i-1]
		if g := group[i]; g != group[i-1] || inUse[i] > inUse[peakAt[g]] {
			peakAt[g] = i
		}
	}
	for _, a := range inner {
		first, last := a.lifetime()
		g := group[first]
		if peak := peakAt[g]; first <= peak && peak <= last && crossing[g] < inUse[peak] {
			a.Bytes = min(a.Bytes, inUse[peak]-crossing[g])
			crossing[g] += a.Bytes
			folded.add(a)
		}
	}
	slices.SortStableFunc(folded.heap, func(a, b Allocation) int { return cmp.Compare(a.By, b.By) })
	return folded.heap
}

// A foldedHeap merges the allocations that have the same site and lifetime.
type foldedHeap struct {
	heap  []Allocation
	group []int
	index map[[3]int]int
}

func (f *foldedHeap) add(a Allocation) {
	by := f.group[a.By]
	var users []int
	for _, u := range a.Users {
		if f.group[u] != by {
			users = append(users, f.group[u])
		}
	}
	slices.Sort(users)
	if users = slices.Compact(users); len(users) <= 1 {
		key := [3]int{a.Site, by, by}
		copy(key[2:], users)
		if at, ok := f.index[key]; ok {
			f.heap[at].Bytes += a.Bytes
			return
		}
		f.index[key] = len(f.heap)
	}
	f.heap = append(f.heap, Allocation{Bytes: a.Bytes, Site: a.Site, By: by, Users: users})
}

// lifetime returns the first and the last strand, in serial order, that can use a.
func (a Allocation) lifetime() (first, last int) {
	first, last = a.By, a.By
	for _, u := range a.Users {
		first, last = min(first, u), max(last, u)
	}
	return first, last
}
