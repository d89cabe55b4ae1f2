// Package program generates random programs from every kind of fork, and checks that running a program in
// parallel gives its serial result.
//
// A program is a tree of [Node] values. It ends with an outcome: a value, an error, a panic or a Goexit. Two
// interpreters compute that outcome. Node.serial (serial.go) uses no concurrency, and gives the expected
// outcome. runner.eval (parallel.go) calls the library. [Node.Check] compares the two, and also checks that no
// node ran twice or outlived its join.
//
// A worker elides forks only after it has seen many fine-grained ones. So the generator adds bursts (recursive
// Fibonacci), pads loops with trivial items, and rehearses parts: it runs them several times before the run
// that counts.
package program

import (
	"fmt"
	"strings"
)

// A kind says which construct a node uses. The order matters: childCount and others test ranges of kinds.
type kind int

const (
	// Leaves.
	succeed kind = iota
	fail
	panics
	exits
	burst // a tree of fine-grained forks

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
	rehearsed    // the child runs several times, so that its forks are elided
	cancelMidway // like rehearsed, but in the last run one of the child's nodes cancels it

	// Two children.
	let2
	args2
	specLet
	specLet2
	specLetOn
	keptContext // a let2 whose operands use its caller's context
	readFuture
	abortFuture
	cancelRace // the first child is cancelled when the second ends

	// Three children.
	let3

	// Any number of children.
	and
	or
	fold
	until
	untilOn
	first
	firstOn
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
	detach nestedRun blocking goroutine futureOfFuture promise rehearsed cancelMidway let2 args2 specLet specLet2
	specLetOn keptContext readFuture abortFuture cancelRace let3 and or fold until untilOn first firstOn backtrack
	parFor parMap filter reduce mapSeq plus all anyOf`)

// A Node is a program, or a part of one.
type Node struct {
	kind     kind
	id       int
	firstID  int // the descendants have the ids from firstID up to id
	padding  int // how many trivial items a loop has before each child, or how many rehearsals there are
	variant  int // picks among a kind's forms
	work     int // what the node does before it runs its children; see perturb
	children []*Node
	want     outcome // the serial outcome
}

// Limits bounds a random program.
type Limits struct {
	Nodes int // the approximate number of nodes
	Burst int // the n of the largest fib(n) in a leaf

	Errors     int // how much likelier than usual a leaf is to fail
	Padding    int // the most trivial items between two children of a Fold or of a loop of specmv
	Rehearsals int // the most times that a part is run beforehand
}

// Generate makes a program from a sequence of choices. choose(n) must return a number in [0, n). Smaller
// choices make simpler programs, which lets a property test shrink a failure.
func Generate(choose func(n int) int, limits Limits) *Node {
	g := generator{choose: choose, limits: limits}
	if limits.Rehearsals > 0 && choose(2) == 1 { // without rehearsals, few forks would be elided
		return g.nodeOf(rehearsed, limits.Nodes)
	}
	return g.node(limits.Nodes)
}

type generator struct {
	choose func(n int) int
	limits Limits
	nodes  int
}

func (g *generator) node(size int) *Node {
	if size <= 1 {
		// Most leaves succeed. Otherwise an early failure would keep most of the program from running.
		leaves := []kind{succeed, succeed, succeed, succeed, succeed, succeed, succeed, succeed, burst, burst, panics, exits, fail}
		return g.nodeOf(leaves[min(g.choose(len(leaves)+g.limits.Errors), len(leaves)-1)], size)
	}
	return g.nodeOf(catch+kind(g.choose(int(kinds-catch))), size)
}

func (g *generator) nodeOf(k kind, size int) *Node {
	n := &Node{kind: k, firstID: g.nodes, variant: g.choose(1 << 8), work: g.choose(17)}
	switch k {
	case burst:
		n.variant = g.choose(g.limits.Burst + 1)
	case rehearsed, cancelMidway:
		n.padding = g.choose(g.limits.Rehearsals + 1)
		// What is repeated must be short.
		defer func(outer Limits) { g.limits = outer }(g.limits)
		g.limits = Limits{Burst: min(g.limits.Burst, 8), Errors: g.limits.Errors, Padding: min(g.limits.Padding, 8)}
	case fold, until, untilOn, first, firstOn, backtrack:
		n.padding = g.choose(g.limits.Padding+1) >> g.choose(24)
	}
	for left, count := size-1, g.childCount(k, size); count > 0; count-- {
		share := left
		if count > 1 {
			share = g.choose(left + 1)
		}
		n.children, left = append(n.children, g.node(share)), left-share
	}
	n.id = g.nodes
	g.nodes++
	n.dropRaces()
	n.want = n.serial()
	return n
}

func (g *generator) childCount(k kind, size int) int {
	switch {
	case k < catch:
		return 0
	case k < let2:
		return 1
	case k < let3:
		return 2
	case k == let3:
		return 3
	}
	return g.choose(min(size, 6) + 1)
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

// String prints the program, as kind#id:variant:padding(children).
func (n *Node) String() string {
	var children []string
	for _, c := range n.children {
		children = append(children, c.String())
	}
	return fmt.Sprintf("%s#%d:%d:%d(%s)", kindNames[n.kind], n.id, n.variant, n.padding, strings.Join(children, " "))
}

// GoString returns String, for the report of a failing test.
func (n *Node) GoString() string { return n.String() }
