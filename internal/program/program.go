// Package program makes random programs out of every kind of fork, and checks that
// running one gives what reading it serially does.
package program

import (
	"fmt"
	"strings"
)

type kind int

const (
	// Leaves.
	succeed kind = iota
	fail
	panics
	exits
	burst // a dense tree of forks

	// One child.
	catch // turns an error or panic into a value
	withValue
	withCancel
	withFlag
	withForeign
	detach
	nestedRun
	blocking
	goroutine
	futureOfFuture
	promise

	// Two children.
	let2
	args2
	specLet
	specLet2
	readFuture
	abortFuture
	cancelRace // the first child is cancelled when the second ends

	// Three children.
	let3

	// Any number.
	and
	or
	until
	first
	backtrack
	parFor
	parMap
	filter
	reduce
	mapSeq
	plus
	all
	anyOf

	kinds
)

var kindNames = strings.Fields(`succeed fail panics exits burst catch withValue withCancel withFlag withForeign
	detach nestedRun blocking goroutine futureOfFuture promise let2 args2 specLet specLet2 readFuture abortFuture
	cancelRace let3 and or until first backtrack parFor parMap filter reduce mapSeq plus all anyOf`)

// Node is a program.
type Node struct {
	kind     kind
	id       int
	variant  int // picks among a kind's forms
	work     int // how long it takes before it starts on its children
	children []*Node
	want     outcome
}

// Limits bounds a random program.
type Limits struct {
	Nodes int // roughly
	Burst int // the n of the largest fib(n) in a leaf
}

// Generate makes a program from choices: choose(n) is in [0, n), and smaller choices
// make simpler programs.
func Generate(choose func(n int) int, limits Limits) *Node {
	g := generator{choose: choose, limits: limits}
	return g.node(limits.Nodes)
}

type generator struct {
	choose func(n int) int
	limits Limits
	nodes  int
}

func (g *generator) node(size int) *Node {
	n := &Node{variant: g.choose(1 << 8), work: g.choose(4)}
	if size <= 1 {
		// Mostly successes, or little would be reached.
		n.kind = []kind{succeed, succeed, succeed, succeed, succeed, succeed, succeed, succeed, burst, burst, fail, panics, exits}[g.choose(13)]
		if n.kind == burst {
			n.variant = g.choose(g.limits.Burst + 1)
		}
	} else {
		n.kind = catch + kind(g.choose(int(kinds-catch)))
		var count int
		switch {
		case n.kind < let2:
			count = 1
		case n.kind < let3:
			count = 2
		case n.kind == let3:
			count = 3
		default:
			count = g.choose(min(size, 6) + 1)
		}
		for left := size - 1; count > 0; count-- {
			share := left
			if count > 1 {
				share = g.choose(left + 1)
			}
			n.children, left = append(n.children, g.node(share)), left-share
		}
	}
	n.id = g.nodes
	g.nodes++
	n.dropRaces()
	n.want = n.serial()
	return n
}

// dropRaces removes the children that would let timing choose the outcome.
func (n *Node) dropRaces() {
	var kept []*Node
	decided := false
	for i := len(n.children) - 1; i >= 0; i-- {
		c := n.children[i]
		switch n.kind {
		case and, or:
			if decided && c.want.abrupt() {
				continue
			}
			decided = decided || c.want.ok() && c.want.truth() == (n.kind == or)
		case all, anyOf:
			if decides := c.want.abrupt() || c.want.ok() == (n.kind == anyOf); decides && decided {
				continue
			} else if decides {
				decided = true
			}
		}
		kept = append([]*Node{c}, kept...)
	}
	n.children = kept
}

// String prints the program, as kind#id:variant(children).
func (n *Node) String() string {
	var children []string
	for _, c := range n.children {
		children = append(children, c.String())
	}
	return fmt.Sprintf("%s#%d:%d(%s)", kindNames[n.kind], n.id, n.variant, strings.Join(children, " "))
}

// GoString is String, for a failing test's sake.
func (n *Node) GoString() string { return n.String() }
