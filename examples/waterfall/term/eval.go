package term

import (
	"context"
	"slices"
	"sync"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// A program is a term compiled for evaluation. Its stack frame holds the arguments, and then a slot for each
// subterm that is used more than once, such as a value that a let binds.
type program struct {
	root  *node
	slots int
}

type node struct {
	op    op
	slot  int
	value lisp.Value
	fn    *Function
	args  []*node
}

type op uint8

const (
	opConst op = iota
	opVar
	opShared
	opIf
	opApply
	opApplyIn
	opCall
)

var unset = lisp.Symbol("") // marks an empty slot; the reader never produces this symbol

// Define gives f its body.
func (f *Function) Define(body *Term) {
	p, uses, nodes := &program{slots: len(f.Formals)}, map[*Term]int{}, map[*Term]*node{}
	var count func(*Term)
	count = func(t *Term) {
		if uses[t]++; uses[t] == 1 {
			for _, arg := range t.Args {
				count(arg)
			}
		}
	}
	var compile func(*Term) *node
	compile = func(t *Term) *node {
		n := nodes[t]
		switch {
		case n != nil:
			return n
		case t.IsVar():
			return &node{op: opVar, slot: slices.IndexFunc(f.Formals, t.Equal)}
		case t.IsConst():
			return &node{op: opConst, value: t.Value}
		case t.Fn == If:
			n = &node{op: opIf}
		case t.Fn.apply != nil:
			n = &node{op: opApply, fn: t.Fn}
		case t.Fn.applyIn != nil:
			n = &node{op: opApplyIn, fn: t.Fn}
		default:
			n = &node{op: opCall, fn: t.Fn}
		}
		for _, arg := range t.Args {
			n.args = append(n.args, compile(arg))
		}
		if uses[t] > 1 {
			n = &node{op: opShared, slot: p.slots, args: []*node{n}}
			p.slots++
		}
		nodes[t] = n
		return n
	}
	count(body)
	p.root = compile(body)
	f.Body, f.program = body, p
}

// Call returns the value of f on args. It reports false if the evaluation needs more than fuel calls, recurses
// too deeply, builds too large a value, or calls a function with no definition, or if ctx ends.
func (f *Function) Call(ctx context.Context, fuel int64, args ...lisp.Value) (_ lisp.Value, ok bool) {
	if f.apply != nil {
		v := f.apply(args[0], args[len(args)-1])
		return v, v.Size() < lisp.MaxSize
	}
	if f.applyIn != nil {
		return f.applyIn(ctx, args[0], args[len(args)-1])
	}
	stack := stacks.Get().(*[smallStack]lisp.Value)
	defer stacks.Put(stack)
	m := machine{ctx: ctx, fuel: fuel, stack: append(stack[:0], args...)}
	v := m.eval(m.enter(f, 0), 0, true)
	return v, !m.failed
}

type packagesKey struct{}

// WithPackages returns a context in which evaluation knows the packages p, and not only the built-in ones.
func WithPackages(ctx context.Context, p *lisp.Packages) context.Context {
	return context.WithValue(ctx, packagesKey{}, p)
}

func packagesOf(ctx context.Context) *lisp.Packages {
	if p, ok := ctx.Value(packagesKey{}).(*lisp.Packages); ok {
		return p
	}
	return lisp.BuiltInPackages()
}

const smallStack = 256

// stacks reuses evaluation stacks. The simplifier evaluates very many small calls, and their stacks would
// otherwise be most of its garbage.
var stacks = sync.Pool{New: func() any { return new([smallStack]lisp.Value) }}

type machine struct {
	ctx    context.Context
	stack  []lisp.Value
	fuel   int64
	depth  int
	failed bool
}

const maxDepth = 200_000

// largeValue is the size beyond which one primitive may take long enough to be worth a check for abort.
const largeValue = 1 << 12

// enter completes the frame at base, which has f's arguments, and returns f's body.
func (m *machine) enter(f *Function, base int) *node {
	p := f.program
	if p == nil && !m.failed {
		p = f.compileLater(m.ctx)
	}
	// Evaluation can run for long without forking, so it must check for abort itself.
	if m.fuel--; m.fuel < 0 || m.depth > maxDepth || p == nil || abort.Requested(m.ctx) {
		m.failed = true
		return nil
	}
	for len(m.stack) < base+p.slots {
		m.stack = append(m.stack, unset)
	}
	return p.root
}

// operand is like eval, for a node that is not in tail position.
func (m *machine) operand(n *node, base int) lisp.Value {
	switch n.op {
	case opConst:
		return n.value
	case opVar:
		return m.stack[base+n.slot]
	}
	top := len(m.stack)
	m.depth++
	v := m.eval(n, base, false)
	m.depth--
	m.stack = m.stack[:top]
	return v
}

// eval evaluates n in the frame at base. If owner is true, n is in tail position, so a call may reuse that
// frame.
func (m *machine) eval(n *node, base int, owner bool) (v lisp.Value) {
	for !m.failed {
		switch n.op {
		case opConst, opVar:
			return m.operand(n, base)
		case opShared:
			if v = m.stack[base+n.slot]; v == unset {
				v = m.operand(n.args[0], base)
				m.stack[base+n.slot] = v
			}
			return v
		case opIf:
			if m.operand(n.args[0], base) != lisp.Nil {
				n = n.args[1]
			} else {
				n = n.args[2]
			}
		case opApply:
			var second lisp.Value
			if v = m.operand(n.args[0], base); len(n.args) > 1 {
				second = m.operand(n.args[1], base)
			}
			if m.failed = m.failed || inspectsOpaque(n.fn, v, second); !m.failed {
				// Go code is slow only if its result or an argument is large.
				size := max(v.Size(), second.Size())
				if v = n.fn.apply(v, second); max(size, v.Size()) > largeValue {
					m.failed = v.Size() >= lisp.MaxSize || abort.Requested(m.ctx)
				}
			}
			return v
		case opApplyIn:
			args := [2]lisp.Value{}
			for i, arg := range n.args {
				args[i] = m.operand(arg, base)
			}
			if !m.failed {
				var ok bool
				v, ok = n.fn.applyIn(m.ctx, args[0], args[1])
				m.failed = !ok
			}
			return v
		case opCall:
			top := len(m.stack)
			for _, arg := range n.args {
				v = m.operand(arg, base)
				m.stack = append(m.stack, v)
			}
			if owner {
				m.stack = append(m.stack[:base], m.stack[top:]...)
			} else {
				base, owner = top, true
			}
			n = m.enter(n.fn, base)
		}
	}
	return v
}
