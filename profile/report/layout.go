package report

import (
	"slices"

	"github.com/tarai/tarai/profile"
)

// A layout puts each strand in the row below all the strands that it depends on, and chooses columns as for a
// tidy tree. A strand's parent in that tree is the previous strand of its function, or else the strand that
// forked it. Forked children are packed side by side under their parent. The function continues straight below,
// so that a join is under its fork.
type layout struct {
	strands []profile.Strand
	row     []int
	column  []float64 // the leftmost is zero
	rows    int
	width   float64 // the rightmost column

	parent   []int   // -1 for a root
	next     []int   // the child that continues its function, or zero
	branches [][]int // the other children
	tail     []int   // the last row through which the strand's edge to a join runs straight down
}

func newLayout(strands []profile.Strand) *layout {
	n := len(strands)
	l := &layout{
		strands: strands, row: make([]int, n), column: make([]float64, n),
		parent: make([]int, n), next: make([]int, n), branches: make([][]int, n), tail: make([]int, n),
	}
	var roots []int
	for i := range strands {
		if l.attach(i); l.parent[i] < 0 {
			roots = append(roots, i)
		}
	}
	whole := l.pack(roots)
	left, right := whole.bounds()
	l.width = right - left
	for i, parent := range l.parent { // make the columns absolute; each was relative to its parent's
		if parent < 0 {
			l.column[i] -= left
		} else {
			l.column[i] += l.column[parent]
		}
	}
	return l
}

// attach gives strand i its row and its parent.
func (l *layout) attach(i int) {
	after := l.strands[i].After
	for _, e := range after {
		l.row[i] = max(l.row[i], l.row[e.From]+1)
	}
	l.rows, l.tail[i], l.parent[i] = max(l.rows, l.row[i]+1), l.row[i], -1
	if len(after) == 0 {
		return
	}
	best := after[0]
	for _, e := range after {
		if e.Kind < best.Kind || e.Kind == best.Kind && l.row[e.From] > l.row[best.From] {
			best = e
		}
		if e.Kind == profile.JoinEdge {
			l.tail[e.From] = max(l.tail[e.From], l.row[i]-1)
		}
	}
	if l.parent[i] = best.From; best.Kind == profile.NextEdge && l.next[best.From] == 0 {
		l.next[best.From] = i
	} else {
		l.branches[best.From] = append(l.branches[best.From], i)
	}
}

// implied reports whether e only leads from a fork to its join, which the operands already connect.
func (l *layout) implied(e profile.Edge, to int) bool {
	return e.Kind == profile.NextEdge && slices.ContainsFunc(l.strands[to].After, func(join profile.Edge) bool {
		i := join.From
		for i > e.From {
			i = l.parent[i]
		}
		return join.Kind == profile.JoinEdge && join.From != e.From && i == e.From
	})
}

// layOut sets the columns of the descendants of strand i. It returns the outline of i's subtree, with i at
// column zero.
func (l *layout) layOut(i int) outline {
	top := l.row[i]
	if p := l.parent[i]; p >= 0 && !l.implied(profile.Edge{From: p}, i) {
		top = l.row[p] + 1 // leave room for the edge from it
	}
	own := outline{}
	for row := top; row <= l.tail[i]; row++ {
		own[row] = extent{}
	}
	if next := l.next[i]; next != 0 {
		own.add(l.layOut(next), 0)
	}
	branches := l.pack(l.branches[i])
	var aside float64
	if own.clearance(branches) > 0 && branches.clearance(own) > 0 { // a future, or waste that outlasts the join
		aside = own.clearance(branches)
	}
	for _, b := range l.branches[i] {
		l.column[b] += aside
	}
	own.add(branches, aside)
	return own
}

// pack lays out siblings from left to right, centred on column zero.
func (l *layout) pack(siblings []int) outline {
	packed, last := outline{}, -1.0
	for _, s := range siblings {
		o := l.layOut(s)
		last = max(packed.clearance(o), last+1)
		l.column[s] = last
		packed.add(o, last)
	}
	for _, s := range siblings {
		l.column[s] -= last / 2
	}
	centred := outline{}
	centred.add(packed, -last/2)
	return centred
}

// An outline is the columns that part of a drawing takes in each row.
type outline map[int]extent

type extent struct{ left, right float64 }

// clearance returns how far other must move to be wholly to the right of o.
func (o outline) clearance(other outline) (shift float64) {
	for row, e := range other {
		if own, ok := o[row]; ok {
			shift = max(shift, own.right+1-e.left)
		}
	}
	return shift
}

func (o outline) add(other outline, shift float64) {
	for row, e := range other {
		e = extent{e.left + shift, e.right + shift}
		if own, ok := o[row]; ok {
			e = extent{min(e.left, own.left), max(e.right, own.right)}
		}
		o[row] = e
	}
}

func (o outline) bounds() (left, right float64) {
	for _, e := range o {
		left, right = min(left, e.left), max(right, e.right)
	}
	return left, right
}
