package prover

import (
	"sync"

	"github.com/tarai/tarai/examples/waterfall/term"
)

// caches are hash tables in which a new item evicts an old one. An attempt starts with empty tables, so what it finds
// there is the same on every run.
type caches struct {
	memos [memoCount]memo
	types [memoCount]knownTypes
}

var cachePool = sync.Pool{New: func() any { return new(caches) }}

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
		return 0
	}
	return a.facts[facts-1].serial
}
