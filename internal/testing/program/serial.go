package program

import "fmt"

// An outcome is how a program ends. Values, errors and panics all carry a code, which is a hash of everything
// that led to them. So a difference anywhere in the program changes the outcome of the root.
type outcome struct {
	how  ending
	code uint64
}

type ending int

const (
	returned ending = iota
	failed
	panicked
	exited
	interrupted // failed with an error that is not the program's own
)

func (o outcome) ok() bool     { return o.how == returned }
func (o outcome) abrupt() bool { return o.how == panicked || o.how == exited }
func (o outcome) truth() bool  { return truth(o.code) }

func (o outcome) String() string {
	return fmt.Sprint([]string{"returned", "failed", "panicked", "exited", "interrupted"}[o.how], " ", o.code)
}

func truth(v uint64) bool { return v>>20&1 == 0 }
func keep(v uint64) bool  { return v>>20%3 != 0 }
func stops(v uint64) bool { return v>>20%4 == 0 }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (n *Node) mix(values ...uint64) uint64 {
	h := uint64(n.id + 1)
	for _, v := range append(values, 1) {
		h = (h ^ h>>29 + v) * 0x9e3779b97f4a7c15
	}
	return h
}

// end is the outcome of n, given how its last child ended and the values before that.
func (n *Node) end(last outcome, values ...uint64) outcome {
	switch last.how {
	case returned:
		return outcome{returned, n.mix(values...)}
	case failed:
		return outcome{failed, n.mix(append(values, last.code)...)}
	}
	return last
}

// serial returns the outcome of n with no concurrency. The outcomes of n's children must be known.
func (n *Node) serial() outcome {
	switch n.kind {
	case succeed:
		return outcome{returned, n.mix()}
	case fail:
		return outcome{failed, n.mix()}
	case panics:
		return outcome{panicked, n.mix()}
	case exits:
		return outcome{how: exited}
	case burst:
		a, b := uint64(0), uint64(1)
		for range n.variant {
			a, b = b, a+b
		}
		return outcome{returned, n.mix(a)}
	case catch:
		if c := n.children[0].want; c.how != exited {
			return outcome{returned, n.mix(uint64(c.how), c.code)}
		}
	case cancelMidway:
		return outcome{returned, n.mix()}
	case let2, args2, keptContext, let3:
		values := make([]uint64, len(n.children))
		for i, c := range n.children {
			if !c.want.ok() {
				return n.end(c.want, values...)
			}
			values[i] = c.want.code
		}
		return n.end(outcome{}, values...)
	case specLet, specLet2, specLetOn:
		switch e, s := n.children[0].want, n.children[1].want; {
		case !e.ok():
			return n.end(e, 0, 0, 0)
		case !keep(e.code):
			return n.end(e, e.code, 0, 0)
		case !s.ok():
			return n.end(s, e.code, 0, 1)
		default:
			return n.end(s, e.code, s.code, 1)
		}
	case readFuture:
		return n.inOrder(n.children[1].want, n.children[0].want)
	case abortFuture, cancelRace:
		return n.children[1].want
	case and, or:
		return n.serialLogic()
	case fold, until, untilOn, first, firstOn, backtrack:
		return n.serialLoop()
	case parFor, parMap, filter, reduce, mapSeq:
		return n.serialPar()
	case plus:
		var got []outcome
		for _, i := range n.gets() {
			got = append(got, n.binding(i))
		}
		return n.inOrder(got...)
	case all, anyOf:
		return n.serialRace()
	}
	return n.children[0].want
}

func (n *Node) inOrder(outcomes ...outcome) outcome {
	var values []uint64
	for _, o := range outcomes {
		if !o.ok() {
			return n.end(o)
		}
		values = append(values, o.code)
	}
	return n.end(outcome{}, values...)
}

func (n *Node) serialLogic() outcome {
	var leftmost outcome
	for _, c := range n.children {
		switch {
		case c.want.abrupt():
			return c.want
		case c.want.ok() && c.want.truth() == (n.kind == or):
			return n.end(outcome{}, bit(n.kind == or))
		case !c.want.ok() && leftmost.ok():
			leftmost = c.want
		}
	}
	return n.end(leftmost, bit(n.kind == and && leftmost.ok()))
}

// gets returns the bindings that the body of a plus gets, in order.
func (n *Node) gets() (indexes []int) {
	for i := len(n.children) - 1; i >= 0; i-- {
		if n.variant>>i&1 == 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// getsPrevious reports whether binding i of a plus first gets the one before it.
func (n *Node) getsPrevious(i int) bool { return i > 0 && n.children[i].variant&1 == 1 }

func (n *Node) binding(i int) outcome {
	if n.getsPrevious(i) {
		return n.inOrder(n.binding(i-1), n.children[i].want)
	}
	return n.children[i].want
}

func (n *Node) serialRace() outcome {
	var values []uint64
	for _, c := range n.children {
		switch {
		case c.want.abrupt(), n.kind == all && !c.want.ok():
			return n.end(c.want)
		case n.kind == anyOf && c.want.ok():
			return n.end(c.want, c.want.code)
		}
		values = append(values, c.want.code)
	}
	if n.kind == anyOf {
		return outcome{failed, n.mix(values...)}
	}
	return n.end(outcome{}, values...)
}
