package tptp

import (
	"slices"

	"github.com/tarai/tarai/examples/logic/term"
)

// pairConnectives are the connectives that join exactly two formulas.
var pairConnectives = map[string]func(a, b *Formula) *Formula{
	"=>":  func(a, b *Formula) *Formula { return Combine(Or, Combine(Not, a), b) },
	"<=":  func(a, b *Formula) *Formula { return Combine(Or, a, Combine(Not, b)) },
	"<=>": func(a, b *Formula) *Formula { return Combine(Iff, a, b) },
	"<~>": func(a, b *Formula) *Formula { return Combine(Not, Combine(Iff, a, b)) },
	"~|":  func(a, b *Formula) *Formula { return Combine(Not, Combine(Or, a, b)) },
	"~&":  func(a, b *Formula) *Formula { return Combine(Not, Combine(And, a, b)) },
}

// chainConnectives are the connectives that may be repeated without brackets.
var chainConnectives = map[string]Op{"&": And, "|": Or}

// clause reads the body of a cnf statement and quantifies its variables.
func (p *parser) clause() *Formula {
	start := p.token.offset
	body := p.formula()
	if !p.isClause(body) {
		p.fail(start, ErrSyntax, `cnf takes only literals joined by "|"; write this statement as fof`)
	}
	f := Combine(ForAll, body)
	for v := range p.vars {
		f.Vars = append(f.Vars, v)
	}
	return f
}

func (p *parser) isClause(f *Formula) bool {
	if f.Op == Or {
		return !slices.ContainsFunc(f.Operands, func(operand *Formula) bool { return !p.isClause(operand) })
	}
	for f.Op == Not {
		f = f.Operands[0]
	}
	return len(f.Operands) == 0 || p.distincts[f]
}

func (p *parser) formula() *Formula {
	f := p.unit()
	connective := p.token
	if op, ok := chainConnectives[connective.text]; ok {
		f = Combine(op, f)
		for p.accept(connective.text) {
			f.Operands = append(f.Operands, p.unit())
		}
	} else if join, ok := pairConnectives[connective.text]; ok {
		p.next()
		f = join(f, p.unit())
	}
	if _, chains := chainConnectives[p.token.text]; chains || pairConnectives[p.token.text] != nil {
		p.fail(p.token.offset, ErrSyntax, "%v after %v needs brackets to show which binds first", p.token, connective)
	}
	return f
}

// unit reads a formula that has no binary connective outside brackets.
func (p *parser) unit() *Formula {
	p.checkNesting(p.nesting)
	p.nesting++
	defer func() { p.nesting-- }()
	switch {
	case p.accept("("):
		f := p.formula()
		p.expect(")")
		return f
	case p.accept("~"):
		return Combine(Not, p.unit())
	case p.accept("!"):
		return p.quantified(ForAll)
	case p.accept("?"):
		return p.quantified(Exists)
	case p.accept("$true"):
		return Combine(And)
	case p.accept("$false"):
		return Combine(Or)
	case p.token.text == "$distinct":
		return p.distinct()
	default:
		return p.atom()
	}
}

func (p *parser) quantified(op Op) *Formula {
	f := Combine(op)
	p.expect("[")
	for more := true; more; more = p.accept(",") {
		if p.token.kind != variable {
			p.failExpecting("a variable, which begins with a capital letter")
		}
		name := p.next().text
		if outer, shadows := p.scope[name]; shadows {
			defer func() { p.scope[name] = outer }()
		} else {
			defer delete(p.scope, name)
		}
		f.Vars = append(f.Vars, p.declare(name))
	}
	if p.token.text == ":" {
		p.failExpecting(`"]" (variables have no types in fof)`)
	}
	p.expect("]")
	p.expect(":")
	f.Operands = []*Formula{p.unit()}
	return f
}

func (p *parser) declare(name string) int {
	p.scope[name] = p.vars
	p.vars++
	return p.scope[name]
}

// atom reads a predicate with its arguments, an equation or a disequation.
func (p *parser) atom() *Formula {
	// Only the token after the arguments shows whether the first word is a predicate or a function.
	head, args := p.application("a formula")
	if p.token.text != "=" && p.token.text != "!=" {
		if head.kind != word {
			p.fail(head.offset, ErrSyntax, "%v is a term, not a formula; a predicate begins with a lower-case letter", head)
		}
		return &Formula{Atom: p.apply(head.text, term.Predicate, args)}
	}
	left := p.makeTerm(head, args)
	negated := p.next().text == "!="
	f := &Formula{Atom: term.New(p.reader.signature.Equality(), left, p.term())}
	if negated {
		return Combine(Not, f)
	}
	return f
}

func (p *parser) term() *term.Term {
	p.checkNesting(p.nesting)
	p.nesting++
	defer func() { p.nesting-- }()
	return p.makeTerm(p.application("a term"))
}

// application reads a name and the arguments that follow it, if any.
func (p *parser) application(expected string) (head token, args []*term.Term) {
	switch p.token.kind {
	case definedWord:
		p.fail(p.token.offset, ErrUnsupported, "%v: of the $ words, only the formulas $true, $false and $distinct are known", p.token)
	case punctuation, endOfFile:
		p.failExpecting(expected)
	default:
	}
	head = p.next()
	if head.kind == word && p.accept("(") {
		args = p.arguments()
	}
	return head, args
}

// arguments reads the terms that follow an opening bracket, and the closing bracket.
func (p *parser) arguments() (args []*term.Term) {
	for more := true; more; more = p.accept(",") {
		args = append(args, p.term())
	}
	p.expect(")")
	return args
}

func (p *parser) makeTerm(head token, args []*term.Term) *term.Term {
	switch head.kind {
	case variable:
		index, bound := p.scope[head.text]
		if !bound {
			if !p.inClause {
				p.fail(head.offset, ErrSyntax, "no quantifier binds the variable %v; check the brackets", head)
			}
			index = p.declare(head.text)
		}
		return term.Var(index)
	case object:
		return p.apply(head.text, term.Object, nil)
	case number:
		return p.apply(head.text, term.Number, nil)
	default:
		return p.apply(head.text, term.Function, args)
	}
}

func (p *parser) apply(name string, kind term.Kind, args []*term.Term) *term.Term {
	return term.New(p.reader.signature.Symbol(name, len(args), kind), args...)
}
