package roo

import (
	"slices"
	"sync/atomic"
)

// A tree is a discrimination tree: a trie of terms, spelled as symbols in written order with their variables numbered
// afresh. It is only a filter, since it spells no more than depth symbols: what it finds must still be matched.
//
// One writer at a time adds to it, and readers take no lock. Nothing is ever removed or moved. A node or a posting is
// complete before the one atomic store that links it in, and after that only its links and bounds change. So a reader finds all
// that was added before it began; of later additions it may see a path with nothing at its end yet.
type tree struct {
	root  node
	depth int
}

// maxDepth is the most symbols that any tree spells.
const maxDepth = 48

type node struct {
	symbol  symbol
	arity   int32
	newest  int32        // the highest ID below; only the writer may read it
	longest atomic.Int32 // the most cells in a term below, which only grows

	variables atomic.Pointer[node]    // the children that are variables: a list through next[0]
	functions atomic.Pointer[node]    // the others: a search tree through next, which branches on the symbol's bits
	next      [2]atomic.Pointer[node] // siblings
	postings  atomic.Pointer[posting] // only in a leaf
}

// A place is a literal of a clause, or a subterm of one.
type place struct {
	clause      *clause
	literal, at int32
	oriented    bool // it is within the greater side of an equation, or not in an equation
}

func (p place) atom() flat { return p.clause.literals[p.literal] }
func (p place) term() flat { return p.atom().at(int(p.at)) }

// inRightSide reports, of a place in an equation, which side it is in.
func (p place) inRightSide() bool { return int(p.at) >= p.atom().sideAt(true) }

// A posting is a place in a leaf's list, which has the newest first.
type posting struct {
	place
	features features // the clause's, which save fetching it
	next     *posting
}

// What these take on a 64-bit machine.
const nodeBytes, postingBytes = 64, 48

// link returns where the child of n for s is, or would be.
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

// A spelling is the path of a term.
type spelling [maxDepth]symbol

func (s *spelling) of(t flat, depth int) []symbol {
	var seen spelling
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

// add files p under its term, and returns the bytes that this took.
func (t *tree) add(p place, sig *signature) (bytes int) {
	var path spelling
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
