// Package expression evaluates CWL's parameter references and JavaScript expressions.
//
// A parameter reference, such as $(inputs.reads.path), is resolved in Go. Any other expression runs in a JavaScript
// engine that is made for that one evaluation, and that has no access to files or the network.
package expression

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Template is a text with at least one parameter reference or expression. It is safe for concurrent use.
type Template struct {
	expressions []*expression
	texts       []string // the text before each expression, and then the text after the last
}

// An expression is one $(...) or ${...}.
type expression struct {
	source    string                  // with its dollar sign and brackets
	reference *reference              // nil unless the source is a parameter reference
	script    func() (*script, error) // compiles the source when it is first called
}

// A Context is what an expression can see and use.
type Context struct {
	Inputs, Self, Runtime any
	Library               *Library
	TimeLimit             time.Duration // for each JavaScript expression; zero means that there is none
}

var errNeedsJavaScript = errors.New("it is not a parameter reference, and JavaScript needs InlineJavascriptRequirement")

// Check returns an error if t needs JavaScript and library is nil, or if its JavaScript has a syntax error.
func (t *Template) Check(library *Library) error {
	for _, e := range t.expressions {
		if e.reference != nil {
			continue
		}
		if _, err := e.compile(library); err != nil {
			return fmt.Errorf("the expression %s is not valid: %w", excerpt(e.source), err)
		}
	}
	return nil
}

// Eval returns the value of t, which may share parts with c's values. It does not change those.
func (t *Template) Eval(ctx context.Context, c Context) (any, error) {
	var text strings.Builder
	for i, e := range t.expressions {
		v, err := e.eval(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("the expression %s failed: %w", excerpt(e.source), err)
		} else if len(t.expressions) == 1 && t.texts[0] == "" && t.texts[1] == "" {
			return v, nil
		}
		text.WriteString(t.texts[i])
		text.WriteString(Text(v))
	}
	text.WriteString(t.texts[len(t.expressions)])
	return text.String(), nil
}

func (e *expression) eval(ctx context.Context, c Context) (any, error) {
	if e.reference == nil {
		return e.run(ctx, c)
	}
	v, unresolved := e.reference.resolve(c)
	if unresolved == nil || c.Library == nil {
		return v, unresolved
	}
	// JavaScript knows more properties, such as the length of a string. If it fails too, the first error says more.
	v, err := e.run(ctx, c)
	if err != nil && ctx.Err() == nil && !errors.Is(err, errLibrary) {
		return nil, unresolved
	}
	return v, err
}

func (e *expression) compile(library *Library) (*script, error) {
	if library == nil {
		return nil, errNeedsJavaScript
	}
	return e.script()
}

// run evaluates e as JavaScript.
func (e *expression) run(ctx context.Context, c Context) (any, error) {
	s, err := e.compile(c.Library)
	if err != nil {
		return nil, err
	}
	return runWithinLimits(ctx, s, c)
}

// excerpt returns the start of some code on one line, for a message.
func excerpt(code string) string {
	const longest = 100
	line := strings.Join(strings.Fields(code), " ")
	if start := fmt.Sprintf("%.*s", longest, line); len(start) < len(line) {
		return start + "..."
	}
	return line
}
