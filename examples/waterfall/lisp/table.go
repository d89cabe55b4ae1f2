package lisp

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// A table maps texts to values. It only grows, and is safe for concurrent use. The reader looks up every symbol in
// one, and a sync.Map takes several times as long.
type table [1024]atomic.Pointer[entry]

// An entry is a node of a digital search tree. The next bit of a text's hash chooses the child.
type entry struct {
	text     string
	value    Value
	children [2]atomic.Pointer[entry]
}

var seed = maphash.MakeSeed()

// get returns the value of text. If it has none, it gets the one that create returns for a copy of it.
func (t *table) get(text string, create func(string) Value) Value {
	hash := maphash.String(seed, text)
	link := &t[hash%uint64(len(t))]
	for hash /= uint64(len(t)); ; hash /= 2 {
		if link.Load() == nil {
			own := strings.Clone(text) // text may be a part of a whole book
			link.CompareAndSwap(nil, &entry{text: own, value: create(own)})
		}
		e := link.Load()
		if e.text == text {
			return e.value
		}
		link = &e.children[hash%2]
	}
}
