package sld

import (
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/examples/logic/term"
)

const (
	maxAnswerBytes = 1 << 20
	maxBlock       = 512
)

// An answerList sorts answers as they arrive, because sorting millions of them after a time-out would delay the
// end of the search.
type answerList struct {
	mu     sync.Mutex
	blocks [][]string // sorted, within and between blocks; no block is empty
}

func (l *answerList) add(answer string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocks == nil {
		l.blocks = [][]string{{answer}}
		return
	}
	// The last block takes whatever belongs in no earlier one.
	i, _ := slices.BinarySearchFunc(l.blocks[:len(l.blocks)-1], answer, func(block []string, answer string) int {
		return strings.Compare(block[len(block)-1], answer)
	})
	at, _ := slices.BinarySearch(l.blocks[i], answer)
	block := slices.Insert(l.blocks[i], at, answer)
	if len(block) > maxBlock {
		l.blocks = slices.Insert(l.blocks, i+1, slices.Clone(block[maxBlock/2:]))
		block = block[:maxBlock/2]
	}
	l.blocks[i] = block
}

// all returns the sorted answers. It may be called only after the search has ended.
func (l *answerList) all() []string { return slices.Concat(l.blocks...) }

// tuple formats the arguments of atom, and reports false if the text exceeds limit bytes. It does not use
// Term.String, which truncates long terms and so could make different answers look the same.
func tuple(atom *term.Term, limit int) (string, bool) {
	var out strings.Builder
	printArgs(&out, atom.Args, "[", "]", limit)
	return out.String(), out.Len() <= limit
}

func printArgs(out *strings.Builder, args []*term.Term, before, after string, limit int) {
	for _, arg := range args {
		if out.Len() > limit {
			return
		}
		out.WriteString(before)
		before = ","
		if arg.IsVar() {
			out.WriteString(arg.String())
			continue
		}
		out.WriteString(arg.Symbol.Name)
		if len(arg.Args) > 0 {
			printArgs(out, arg.Args, "(", ")", limit)
		}
	}
	out.WriteString(after)
}
