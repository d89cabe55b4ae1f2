package roo

import "github.com/tarai/tarai/examples/prove/given"

// A visitor is called on each posting that may match a query. If it reports true, the walk ends and reports
// true. The visitor must check for itself whether the clause is deleted.
type visitor func(*posting) (done bool)

// A walker searches discrimination trees. Only a walk for unifiable terms may be nested within another walk.
type walker struct {
	meter *given.Meter

	// since, if it is not zero, restricts generalizations to the clauses with a higher ID. Only the writer may
	// set it.
	since int32

	query  flat
	values [maxDepth]struct{ from, to int32 } // the values of the variables bound so far, as ranges of query or of path
	uses   [maxDepth]int32                    // how often each variable occurs in the query, in a walk for instances
	path   pathBuffer                         // from the root to the present node, in a walk for instances
}

func (w *walker) visitLeaf(p *posting, visit visitor) bool {
	for ; p != nil && (w.since == 0 || p.clause.ID() > int(w.since)) && w.meter.Spend(2); p = p.next {
		if visit(p) {
			return true
		}
	}
	return false
}

// generalizations visits the terms of which query may be an instance, with head in place of the query's first
// symbol. head must not be a variable, and indexed terms that are variables are not found.
func (w *walker) generalizations(t *tree, head symbol, query flat, visit visitor) bool {
	w.query = query
	return w.generalize(t.root.child(head), 1, 0, visit)
}

func (w *walker) generalize(n *node, at int32, bound int, visit visitor) bool {
	for query := w.query; n != nil && (w.since == 0 || n.newest > w.since); at++ {
		if p := n.postings.Load(); p != nil {
			return w.visitLeaf(p, visit)
		}
		if int(at) == len(query) {
			break
		}
		here := query[at]
		end := at + here.size
		for v := n.variables.Load(); v != nil; v = v.next[0].Load() {
			value, nowBound := &w.values[v.symbol.variable()], bound
			if v.symbol.variable() == bound {
				value.from, value.to, nowBound = at, end, bound+1
			} else if query[value.from] != here || here.size > 1 && !w.same(query[value.from:value.to], query[at:end]) {
				continue
			}
			if w.meter.Spend(4) && w.generalize(v, end, nowBound, visit) {
				return true
			}
		}
		if here.symbol.isVar() {
			break
		}
		n = n.child(here.symbol)
	}
	return false
}

func (w *walker) same(a, b flat) bool { return w.meter.Spend(len(a)) && a.equal(b) }

// unifiable visits the terms below n that may unify with the rest of a query. It first skips skip whole terms in
// the tree.
func (w *walker) unifiable(n *node, query flat, skip int32, visit visitor) bool {
	if n == nil || !w.meter.Spend(4) {
		return false
	}
	if p := n.postings.Load(); p != nil {
		return w.visitLeaf(p, visit)
	}
	if skip == 0 && len(query) == 0 {
		return false
	}
	if skip == 0 && query.head().isVar() {
		query, skip = query[1:], 1
	}
	if skip > 0 {
		return w.skipEach(n.variables.Load(), query, skip, visit) || w.skipEach(n.functions.Load(), query, skip, visit)
	}
	return w.skipEach(n.variables.Load(), query[query[0].size:], 1, visit) ||
		w.unifiable(n.child(query.head()), query[1:], 0, visit)
}

// skipEach continues the walk through n and through each of its siblings, each as the first symbol of a term to
// skip.
func (w *walker) skipEach(n *node, query flat, skip int32, visit visitor) bool {
	for ; n != nil; n = n.next[0].Load() {
		if w.unifiable(n, query, skip-1+n.arity, visit) || w.skipEach(n.next[1].Load(), query, skip, visit) {
			return true
		}
	}
	return false
}

// instances visits the terms that may be instances of query, with head in place of the query's first symbol.
func (w *walker) instances(t *tree, head symbol, query flat, visit func(*posting)) {
	var spelled pathBuffer
	key := spelled.of(query, t.depth)
	clear(w.uses[:])
	for _, s := range key {
		if s.isVar() {
			w.uses[s.variable()]++
		}
	}
	w.instantiate(t.root.child(head), key[1:], descent{depth: 1, least: int32(len(query))}, visit)
}

// A descent is the progress of a walk for instances.
type descent struct {
	depth int32 // how many symbols are on the path
	bound int32 // how many variables are bound
	least int32 // the fewest cells in an instance with those bindings; few terms are long, so this prunes most paths
}

// instantiate follows key from n. Each symbol of the key consumes at least one symbol of the path, so even a
// truncated key is long enough to reach a leaf.
func (w *walker) instantiate(n *node, key []symbol, d descent, visit func(*posting)) {
	var next []symbol // the symbols with which the path must continue
	for ; n != nil && n.longest.Load() >= d.least && w.meter.Spend(4); d.depth++ {
		if p := n.postings.Load(); p != nil {
			for ; p != nil && w.meter.Spend(2); p = p.next {
				visit(p)
			}
			return
		}
		switch {
		case len(next) > 0:
		case len(key) == 0:
			return
		case !key[0].isVar():
			next, key = key[:1], key[1:]
		case key[0].variable() < int(d.bound):
			value := w.values[key[0].variable()]
			next, key = w.path[value.from:value.to], key[1:]
		default:
			w.values[d.bound].from = d.depth
			w.bindEach(n.variables.Load(), 1, key[1:], d, visit)
			w.bindEach(n.functions.Load(), 1, key[1:], d, visit)
			return
		}
		w.path[d.depth] = next[0]
		n, next = n.child(next[0]), next[1:]
	}
}

// bindEach tries n and each of its siblings as the next symbol of a variable's value. lacks is how many more
// terms the value needs to be complete.
func (w *walker) bindEach(n *node, lacks int32, key []symbol, d descent, visit func(*posting)) {
	for ; n != nil && w.meter.Spend(4); n = n.next[0].Load() {
		below := descent{d.depth + 1, d.bound, d.least + n.arity*w.uses[d.bound]}
		w.path[d.depth] = n.symbol
		switch left := lacks - 1 + n.arity; {
		case n.longest.Load() < below.least:
		case left == 0 || n.postings.Load() != nil:
			w.values[d.bound].to = below.depth
			below.bound++
			w.instantiate(n, key, below, visit)
		default:
			w.bindEach(n.variables.Load(), left, key, below, visit)
			w.bindEach(n.functions.Load(), left, key, below, visit)
		}
		if sibling := n.next[1].Load(); sibling != nil {
			w.bindEach(sibling, lacks, key, d, visit)
		}
	}
}
