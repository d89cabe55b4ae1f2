package lisp

import (
	"fmt"
	"slices"
)

// A Form is an expression that was read, with the line on which it starts.
type Form struct {
	Line  int
	Kind  Kind
	Atom  Value  // the value of an Atom or a String, or a string that describes an Other
	Items []Form // the items of a List or a Dotted; in a Dotted, the last item follows the dot
}

// A Kind is a kind of Form.
type Kind int

// The kinds. 'x is the List (quote x), and () is the Atom nil.
const (
	Atom Kind = iota // a symbol, a number or a character
	List
	Dotted
	String
	Other // Lisp that has no Value, such as a floating-point number or a symbol of an unknown package

	// The reader uses these two inside a backquote, for ,x and ,@x. Their only item is x.
	comma
	commaAt
)

// Name returns the name of f, as [Symbol] takes it, if f is a symbol, and otherwise "".
func (f Form) Name() string {
	if f.Kind != Atom || !f.Atom.IsSymbol() {
		return ""
	}
	return f.Atom.atom().name
}

// Head returns the name that a list starts with, or "".
func (f Form) Head() string {
	if f.Kind != List {
		return ""
	}
	return f.Items[0].Name()
}

// An Error is an error at one line of a book.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Value returns the value that (quote f) has. It fails if a part of f is an Other.
func (f Form) Value() (Value, *Error) {
	switch f.Kind {
	case Atom, String:
		return f.Atom, nil
	case List, Dotted:
	default:
		return Nil, &Error{f.Line, "unsupported: " + f.Atom.Text()}
	}
	list := Nil
	for i, item := range slices.Backward(f.Items) {
		v, err := item.Value()
		switch {
		case err != nil:
			return Nil, err
		case f.Kind == Dotted && i == len(f.Items)-1:
			list = v
		default:
			list = Cons(v, list)
		}
	}
	return list, nil
}

// maxExpandedNesting limits the nesting of a form that a macro or a backquote produces.
const maxExpandedNesting = 10 * MaxNesting

// FormOf returns v as a form whose parts are all at the given line. A part that is too large, or is nested too
// deeply, becomes an Other.
func FormOf(v Value, line int) Form { return formOf(v, line, 0) }

func formOf(v Value, line, depth int) Form {
	switch {
	case v.IsString():
		return Form{Line: line, Kind: String, Atom: v}
	case !v.IsCons():
		return Form{Line: line, Atom: v}
	case v.Size() > MaxForms:
		return other(line, "a form with more than %d atoms and lists", MaxForms)
	case depth > maxExpandedNesting:
		return other(line, "a form that is nested more than %d deep", maxExpandedNesting)
	}
	f := Form{Line: line, Kind: List, Items: make([]Form, 0, v.Len())}
	for ; v.IsCons(); v = v.cdr() {
		f.Items = append(f.Items, formOf(v.car(), line, depth+1))
	}
	if v != Nil {
		f.Kind, f.Items = Dotted, append(f.Items, formOf(v, line, depth+1))
	}
	return f
}

func other(line int, format string, args ...any) Form {
	return Form{Line: line, Kind: Other, Atom: Str(fmt.Sprintf(format, args...))}
}

// call returns the form (name args...).
func call(line int, name string, args ...Form) Form {
	items := append(make([]Form, 0, 1+len(args)), Form{Line: line, Atom: Symbol(name)})
	return Form{Line: line, Kind: List, Items: append(items, args...)}
}
