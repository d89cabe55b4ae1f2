package roo

import (
	"slices"
	"sync/atomic"
)

// A tree is a discrimination tree: a trie of terms. The path of a term is its symbols in written order, with the
// variables renumbered from zero. A path has at most depth symbols, so the tree is only a filter, and the terms
// that it finds must still be matched.
//
// One writer at a time adds to the tree, and readers take no lock. Nothing is ever removed or moved. A node or a
// posting is fully initialized before the one atomic store that links it in, and after that only its links and
// its bounds (newest and longest) change. So a reader finds everything that was added before it began. Of a
// later addition, it may see a path that has no posting yet.
type tree struct {
	root  node
	depth int
}

// maxDepth is the greatest depth of any tree.
const maxDepth = 48

type node struct {
	symbol  symbol
	arity   int32
	newest  int32        // the highest clause ID below this node; only the writer may read it
	longest atomic.Int32 // the most cells in any term below this node; it only grows

	variables atomic.Pointer[node]    // the children that are variables: a list through next[0]
	functions atomic.Pointer[node]    // the other children: a binary tree through next, branching on the symbol's bits
	next      [2]atomic.Pointer[node] // siblings
	postings  atomic.Pointer[posting] // only in a leaf
}

// A position is a literal of a clause, or a subterm of such a literal.
type position struct {
	clause      *clause
	literal, at int32
	oriented    bool // it is in the greater side of an equation, or is not in an equation
}

func (p position) atom() flat { return p.clause.literals[p.literal] }
func (p position) term() flat { return p.atom().at(int(p.at)) }

// inRightSide reports whether p, which must be in an equation, is in the right side.
func (p position) inRightSide() bool { return int(p.at) >= p.atom().sideAt(true) }

// A posting is an entry in a leaf's list of positions. The newest is first.
type posting struct {
	position
	features features // a copy of the clause's features, to avoid loading the clause
	next     *posting
}

// The sizes of a node and a posting on a 64-bit machine.
const nodeBytes, postingBytes = 64, 48

// link returns the pointer that holds the child of n for s, or would hold it.
func (n *node) link(s symbol) *atomic.Pointer[node] {
	link, bits := &n.functions, s.id()
	if s.isVar() {
		link, bits = &n.variables, 0
	}
	for child := link.Load(); child != nil && child.symbol != s; child = link.Load() {
		link, bits = &child.next[bits&1], bits>>1
	}
	return link
}

// child returns the child of n for s, or nil.
func (n *node) child(s symbol) *node {
	child, bits := n.functions.Load(), s.id()
	if s.isVar() {
		child, bits = n.variables.Load(), 0
	}
	for child != nil && child.symbol != s {
		child, bits = child.next[bits&1].Load(), bits>>1
	}
	return child
}

// A pathBuffer holds the path of a term in a tree.
type pathBuffer [maxDepth]symbol

// of writes the path of t, up to depth symbols, and returns it.
func (s *pathBuffer) of(t flat, depth int) []symbol {
	var seen pathBuffer
	vars := seen[:0]
	t = t[:min(len(t), depth)]
	for i, c := range t {
		if s[i] = c.symbol; c.symbol.isVar() {
			n := slices.Index(vars, c.symbol)
			if n < 0 {
				n, vars = len(vars), append(vars, c.symbol)
			}
			s[i] = ^symbol(n)
		}
	}
	return s[:len(t)]
}

// add indexes p under its term, and returns how many bytes it allocated.
func (t *tree) add(p position, sig *signature) (bytes int) {
	var path pathBuffer
	n, size := &t.root, int32(len(p.term()))
	for _, s := range path.of(p.term(), t.depth) {
		link := n.link(s)
		if n = link.Load(); n == nil {
			n = &node{symbol: s, arity: sig.arity(s)}
			link.Store(n)
			bytes += nodeBytes
		}
		n.newest = max(n.newest, int32(p.clause.ID()))
		if size > n.longest.Load() {
			n.longest.Store(size)
		}
	}
	older := n.postings.Load()
	for older != nil && older.clause.Deleted() {
		older = older.next
	}
	n.postings.Store(&posting{p, p.clause.features, older})
	return bytes + postingBytes
}
