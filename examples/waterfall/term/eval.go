package term

import (
	"context"
	"sync"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/examples/waterfall/lisp"
)

var unset = lisp.Symbol("") // marks an empty slot; the reader never produces this symbol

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
	v := m.eval(m.enter(f, 0), 0)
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

// callsPerCheck is how often evaluation checks for abort. It can run for long without forking, so it must check.
const callsPerCheck = 32

// failure is the body of a call that has failed. Evaluation then finishes the bodies that it is in, but enters no more.
var failure = &node{op: opConst}

// enter completes the frame at base, which has f's arguments, and returns f's body.
func (m *machine) enter(f *Function, base int) *node {
	var p *program
	if !m.failed && f.definition != nil {
		if p = f.definition.compiled.Load(); p == nil {
			p = f.compile(m.ctx)
		}
	}
	if m.fuel--; m.fuel < 0 || m.depth > maxDepth || p == nil || m.fuel%callsPerCheck == 0 && abort.Requested(m.ctx) {
		m.failed = true
		return failure
	}
	for len(m.stack) < base+p.slots {
		m.stack = append(m.stack, unset)
	}
	return &p.root
}

// eval evaluates n in the frame at base.
func (m *machine) eval(n *node, base int) lisp.Value {
	for {
		switch n.op {
		case opVar:
			return m.stack[base+int(n.slot)]
		case opConst:
			return n.value
		case opShared:
			return m.shared(n, base)
		case opIf:
			if m.eval(&n.args[0], base) != lisp.Nil {
				n = &n.args[1]
			} else {
				n = &n.args[2]
			}
		case opCar:
			return m.inspect(m.eval(&n.args[0], base)).Car()
		case opCdr:
			return m.inspect(m.eval(&n.args[0], base)).Cdr()
		case opConsp:
			return lisp.Bool(m.inspect(m.eval(&n.args[0], base)).IsCons())
		case opNot:
			return lisp.Bool(m.eval(&n.args[0], base) == lisp.Nil)
		case opApply, opApplyIn:
			return m.apply(n, base)
		case opCall:
			top := m.pushArguments(n, base)
			m.depth += n.pending
			v := m.eval(m.enter(n.fn, top), top)
			m.depth, m.stack = m.depth-n.pending, m.stack[:top]
			return v
		case opTailCall:
			top := m.pushArguments(n, base)
			for i, v := range m.stack[top:] {
				m.stack[base+i] = v
			}
			m.stack = m.stack[:base+len(n.args)]
			n = m.enter(n.fn, base)
		}
	}
}

// pushArguments starts a frame with the values of the arguments of n, and returns its base.
func (m *machine) pushArguments(n *node, base int) int {
	for i := range n.args {
		v := m.eval(&n.args[i], base)
		m.stack = append(m.stack, v)
	}
	return len(m.stack) - len(n.args)
}

func (m *machine) shared(n *node, base int) lisp.Value {
	v := m.stack[base+int(n.slot)]
	if v == unset {
		m.depth += n.pending
		v = m.eval(&n.args[0], base)
		m.depth, m.stack[base+int(n.slot)] = m.depth-n.pending, v
	}
	return v
}

// inspect returns v, and makes the evaluation fail if v is opaque.
func (m *machine) inspect(v lisp.Value) lisp.Value {
	if v == Opaque {
		m.failed = true
	}
	return v
}

// apply evaluates a call of Go code.
func (m *machine) apply(n *node, base int) (v lisp.Value) {
	first, second := m.eval(&n.args[0], base), lisp.Value{}
	if len(n.args) > 1 {
		second = m.eval(&n.args[1], base)
	}
	switch {
	case m.failed:
	case n.op == opApplyIn:
		var ok bool
		v, ok = n.fn.applyIn(m.ctx, first, second)
		m.failed = !ok
	case inspectsOpaque(n.fn, first, second):
		m.failed = true
	default:
		// Go code is slow only if its result or an argument is large.
		if v = n.fn.apply(first, second); max(first.Size(), second.Size(), v.Size()) > largeValue {
			m.failed = v.Size() >= lisp.MaxSize || n.fn != Cons && abort.Requested(m.ctx)
		}
	}
	return v
}
