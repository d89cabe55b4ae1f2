package term

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// A definition is compiled when it is first run, since most are never run. Goroutines that race to compile it get equal
// programs.
type definition struct {
	body     func(context.Context) *Term
	compiled atomic.Pointer[program]
}

// Define gives f its body.
func (f *Function) Define(body *Term) {
	f.Body = body
	f.DefineLater(func(context.Context) *Term { return body })
}

// DefineLater is like [Function.Define], but calls body only when f is first evaluated, and leaves f.Body nil. body
// must always return the same term, or nil if its context ends.
func (f *Function) DefineLater(body func(context.Context) *Term) {
	f.definition = &definition{body: body}
}

// A program is a term compiled for evaluation. Its stack frame holds the arguments, and then a slot for each
// subterm that is used more than once, such as a value that a let binds.
type program struct {
	root  node
	slots int
}

type node struct {
	op      op
	slot    int32
	pending int // how many operations wait for this node's value, within the body or the shared subterm
	value   lisp.Value
	fn      *Function
	args    []node
}

type op uint8

const (
	opVar op = iota
	opConst
	opShared
	opIf
	opCar
	opCdr
	opConsp
	opNot
	opApply
	opApplyIn
	opCall
	opTailCall
)

// compile returns the program of f, or nil if it has none.
func (f *Function) compile(ctx context.Context) *program {
	body := f.definition.body(ctx)
	if body == nil {
		return nil
	}
	c := compiler{formals: f.Formals, uses: map[*Term]int{}, shared: map[*Term]node{}}
	c.count(body)
	p := &program{root: c.node(body, 0)}
	p.slots = len(f.Formals) + len(c.shared)
	f.definition.compiled.Store(p)
	return p
}

type compiler struct {
	formals []*Term
	uses    map[*Term]int
	shared  map[*Term]node
}

func (c *compiler) count(t *Term) {
	if t.Fn == nil {
		return
	}
	if c.uses[t]++; c.uses[t] == 1 {
		for _, arg := range t.Args {
			c.count(arg)
		}
	}
}

func (c *compiler) node(t *Term, pending int) node {
	switch {
	case t.IsVar():
		return node{op: opVar, slot: int32(slices.IndexFunc(c.formals, t.Equal))}
	case t.IsConst():
		return node{op: opConst, value: t.Value}
	case c.uses[t] == 1:
		return c.call(t, pending)
	}
	n, ok := c.shared[t]
	if !ok {
		n = node{op: opShared, args: []node{c.call(t, 1)}}
		n.slot = int32(len(c.formals) + len(c.shared))
		c.shared[t] = n
	}
	n.pending = pending
	return n
}

func (c *compiler) call(t *Term, pending int) node {
	n := node{op: opOf(t.Fn), pending: pending, fn: t.Fn, args: make([]node, len(t.Args))}
	if n.op == opCall && pending == 0 {
		n.op = opTailCall
	}
	for i, arg := range t.Args {
		if n.op == opIf && i > 0 {
			n.args[i] = c.node(arg, pending)
		} else {
			n.args[i] = c.node(arg, pending+1)
		}
	}
	return n
}

func opOf(f *Function) op {
	switch {
	case f == If:
		return opIf
	case f == Car:
		return opCar
	case f == Cdr:
		return opCdr
	case f == Consp:
		return opConsp
	case f == Not:
		return opNot
	case f.apply != nil:
		return opApply
	case f.applyIn != nil:
		return opApplyIn
	}
	return opCall
}
