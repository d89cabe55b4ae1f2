package prover

import (
	"context"
	"math"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// caches are hash tables in which a new item evicts an old one. They pass from one attempt to the next, but serial
// numbers go on rising, so an attempt finds only its own memos and types. So what it finds is the same on every run.
type caches struct {
	memos [memoCount]memo
	types [memoCount]knownTypes
	terms term.Cache
}

var attempts = sync.Pool{New: func() any { return &attempt{simplifier: simplifier{caches: new(caches)}} }}

// reusedAttempt returns an attempt at g that has the memory of an earlier attempt. The caller should recycle it.
func (w *World) reusedAttempt(ctx context.Context, g *Goal) *attempt {
	a := attempts.Get().(*attempt)
	if a.World, a.ctx, a.goal, a.terms = w, ctx, g, &a.caches.terms; g.hints.Theory != nil {
		a.World = w.WithTheory(*g.hints.Theory)
	}
	a.serial++
	a.firstSerial = a.serial
	return a
}

func (a *attempt) recycle() {
	if a.serial < math.MaxUint32/2 {
		a.forget()
		*a = attempt{facts: a.facts, monomials: a.monomials[:0], simplifier: a.simplifier, linearState: a.linearState}
		attempts.Put(a)
	}
}

// forget drops the facts, and the state of a rewrite that has been cut short.
func (a *attempt) forget() {
	a.facts = a.facts[:0]
	a.simplifier = simplifier{
		applying: a.applying[:0], opening: a.opening[:0], backchain: a.backchain[:0], typing: a.typing[:0],
		bindings: a.bindings[:0], serial: a.serial, firstSerial: a.firstSerial, caches: a.caches,
	}
	a.linearState = linearState{spareSystems: a.spareSystems, instances: a.instances[:0], matrix: a.matrix}
}

// reserve gives a new polynomial room for a few monomials. No polynomial outlasts its attempt, so the next attempt uses
// the same room again.
func (a *attempt) reserve(p *polynomial) {
	const few, block = 4, 4096
	if p.monomials != nil {
		return
	}
	if len(a.monomials)+few > cap(a.monomials) {
		a.monomials = make([]monomial, 0, min(2*cap(a.monomials)+few, block))
	}
	n := len(a.monomials)
	p.monomials, a.monomials = a.monomials[n:n:n+few], a.monomials[:n+few]
}

// knownTypes is a result of typesOf.
type knownTypes struct {
	term   *term.Term
	serial uint32 // of the last fact
	depth  uint8  // the length of attempt.typing; a deeper search finds less
	types  term.Types
}

// A memo is the result of rewriting a subterm. A let is written out by sharing its value among its uses, so without
// memos, nested lets would take exponential time.
type memo struct {
	term, result *term.Term
	under        relations
	frame        uint32 // the call of rewriteWithin
	facts        int    // how many facts there were
	serial       uint32 // of the last of them
}

const memoCount, minMemoSize = 256, 10

func (a *attempt) lastSerial(facts int) uint32 {
	if facts == 0 {
		return a.firstSerial
	}
	return a.facts[facts-1].serial
}
