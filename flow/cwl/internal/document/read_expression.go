package document

import (
	"math"

	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// An expressionSet holds the expressions of a process, a step or a requirement. Whether they may use JavaScript is
// known only where that is used.
type expressionSet struct {
	certain     []*Expression
	conditional []*Expression // a run may never evaluate these, so a mistake in one is only a warning
	// Each of the two outcomes is found only once, however often the set is used.
	checkedWith, checkedWithout bool
}

// makeConditional moves all but the first n of the certain expressions to the conditional ones.
func (set *expressionSet) makeConditional(n int) {
	set.certain, set.conditional = set.certain[:n], append(set.conditional, set.certain[n:]...)
}

// checkExpressions reports syntax errors, and JavaScript that is used although library is nil.
func (l *loader) checkExpressions(set *expressionSet, library *expression.Library) {
	checked := &set.checkedWith
	if library == nil {
		checked = &set.checkedWithout
	}
	if *checked {
		return
	}
	*checked = true
	for i, group := range [][]*Expression{set.certain, set.conditional} {
		for _, e := range group {
			if err := e.Template.Check(library); err != nil {
				l.failOrWarnf(i == 0, e.At, "%w", err)
			}
		}
	}
}

// expression reads a string that may contain expressions.
func (r reader) expression(f field) *Expression { return r.parseExpression(f, r.string(f), false) }

func (r reader) parseExpression(f field, text string, keepSpace bool) *Expression {
	if f.absent() {
		return nil
	}
	syntax := expression.Syntax{OldEscapes: r.version < V12, KeepSpace: keepSpace}
	template, constant, err := expression.Parse(text, syntax)
	if err != nil {
		r.failf(f.at, "%w", err)
		return &Expression{At: f.at}
	} else if template == nil {
		return &Expression{At: f.at, Constant: constant}
	}
	e := &Expression{At: f.at, Template: template}
	r.expressions.certain = append(r.expressions.certain, e)
	return e
}

// expressionList reads a string or a list of strings, which may contain expressions.
func (r reader) expressionList(f field) (list []*Expression) {
	for item := range f.oneOrMore() {
		if !item.absent() {
			list = append(list, r.expression(item))
		}
	}
	return list
}

// expressionOr reads a field that is an expression, or a constant for which accept is true.
func (r reader) expressionOr(f field, wanted string, accept func(any) bool) *Expression {
	if f.absent() {
		return nil
	} else if accept(f.scalar) {
		return &Expression{At: f.at, Constant: f.scalar}
	}
	e := r.parseExpression(f, f.text(), false)
	if e.Constant != nil {
		r.wrong(f, wanted)
	}
	return e
}

// computed reads a field that must contain an expression.
func (r reader) computed(f field) *Expression {
	return r.expressionOr(f, "an expression", func(any) bool { return false })
}

func (r reader) boolExpression(f field) *Expression {
	return r.expressionOr(f, "true, false or an expression", is[bool])
}

// amount reads a number that is not negative, or an expression.
func (r reader) amount(f field) *Expression {
	return r.expressionOr(f, "a number that is not negative, or an expression", func(v any) bool {
		x, ok := value.Number(v)
		return ok && x >= 0 && !math.IsInf(x, 0)
	})
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}
