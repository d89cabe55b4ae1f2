package sld

import (
	"github.com/tarai/tarai/examples/logic/term"
	"github.com/tarai/tarai/examples/logic/unify"
)

// A clause says that its head holds if all its goals do.
type clause struct {
	head  *term.Term
	goals []*term.Term
	vars  int
}

// indexedArgs is how many leading arguments are indexed.
const indexedArgs = 4

// A procedure is the clauses of one predicate.
type procedure struct {
	clauses []*clause
	tabled  bool                   // some clause has goals; facts alone cannot loop, so they need no table
	index   map[indexKey][]*clause // the clauses, by the top symbol of each indexed argument
	open    [indexedArgs]bool      // some clause has a variable as this argument, so the index would miss that clause
}

type indexKey struct {
	arg    int
	symbol *term.Symbol
}

func (p *procedure) add(c *clause) {
	p.clauses = append(p.clauses, c)
	p.tabled = p.tabled || len(c.goals) > 0
	if p.index == nil {
		p.index = map[indexKey][]*clause{}
	}
	for i, arg := range c.head.Args[:min(len(c.head.Args), indexedArgs)] {
		if p.open[i] = p.open[i] || arg.IsVar(); !p.open[i] {
			at := indexKey{i, arg.Symbol}
			p.index[at] = append(p.index[at], c)
		}
	}
}

// candidates returns a list that includes every clause whose head unifies with goal, and possibly others.
func (p *procedure) candidates(b *unify.Bindings, goal unify.Ref) []*clause {
	fewest := p.clauses
	for i := range min(len(goal.Term.Args), indexedArgs) {
		if arg := b.Walk(goal.Arg(i)).Term; !p.open[i] && !arg.IsVar() {
			if matching := p.index[indexKey{i, arg.Symbol}]; len(matching) < len(fewest) {
				fewest = matching
			}
		}
	}
	return fewest
}
