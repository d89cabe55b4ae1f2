package cwl

import (
	"context"
	"fmt"
	"math"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A scope evaluates the expressions of one run of a process or a step. It belongs to one task.
type scope struct {
	*run
	ctx             context.Context
	requirements    *document.Requirements
	inputs, runtime value.Object
}

func (r *run) newScope(ctx context.Context, requirements *document.Requirements, inputs value.Object) *scope {
	return &scope{run: r, ctx: ctx, requirements: requirements, inputs: inputs, runtime: value.Object{}}
}

// eval returns the value of a field, which is nil if the field is absent.
func (s *scope) eval(e *document.Expression, self any) (any, error) {
	if e == nil {
		return nil, nil
	} else if e.Template == nil {
		return e.Constant, nil
	}
	v, err := e.Template.Eval(s.ctx, expression.Context{
		Inputs: s.inputs, Self: self, Runtime: s.runtime, Library: s.requirements.JavaScript, TimeLimit: s.ExpressionLimit,
	})
	if err != nil {
		return nil, e.At.Errorf("%w", err)
	}
	return v, nil
}

// evalAs returns the value of a field, which must be a T. It returns ifAbsent if the field is absent.
func evalAs[T any](s *scope, e *document.Expression, self any, ifAbsent T) (T, error) {
	v, err := s.eval(e, self)
	if e == nil || err != nil {
		return ifAbsent, err
	}
	typed, ok := v.(T)
	if !ok {
		return ifAbsent, wrongResult(e, v, value.Kind(ifAbsent))
	}
	return typed, nil
}

// evalAmount returns the value of a field that must be a number and not negative, rounded up. It returns -1 if the
// field is absent or null.
func (s *scope) evalAmount(e *document.Expression) (int64, error) {
	v, err := s.eval(e, nil)
	if v == nil || err != nil {
		return -1, err
	}
	const largest = 1 << 32 // so that neither mebibytes as bytes nor seconds as a Duration overflow
	x, ok := value.Number(v)
	if !ok || x < 0 {
		return -1, wrongResult(e, v, "a number that is not negative")
	}
	return int64(math.Ceil(min(x, largest))), nil
}

// evalStrings returns the values of fields, each of which must be a string, a list of strings or null.
func (s *scope) evalStrings(fields []*document.Expression, self any) (texts []string, err error) {
	for _, e := range fields {
		v, err := s.eval(e, self)
		if err != nil {
			return nil, err
		}
		for _, item := range value.List(v) {
			if text, ok := item.(string); ok {
				texts = append(texts, text)
			} else if item != nil {
				return nil, wrongResult(e, v, "a string or a list of strings")
			}
		}
	}
	return texts, nil
}

func wrongResult(e *document.Expression, v any, wanted string) error {
	return e.At.Errorf("it must be %s, but it is %s", wanted, brief(v))
}

// brief describes a value for a message.
func brief(v any) string {
	const longest = 80
	if text, ok := v.(string); ok {
		return fmt.Sprintf("%.*q", longest, text)
	} else if text := expression.Text(v); len(text) <= longest {
		return text
	}
	return value.Kind(v)
}
