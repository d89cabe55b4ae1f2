package book

import (
	"fmt"
	"slices"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// refuse rejects the current event. It panics, and the runner of the event recovers.
func refuse(f lisp.Form, format string, args ...any) {
	panic(&lisp.Error{Line: f.Line, Message: fmt.Sprintf(format, args...)})
}

func unsupported(f lisp.Form, what string) { refuse(f, "unsupported: %s", what) }

// An interruption is the panic that ends a translation when its context ends.
type interruption struct{ cause error }

// catch must be deferred. It recovers a panic of type T, and passes the value to handle.
func catch[T any](handle func(T)) {
	switch v := recover().(type) {
	case nil:
	case T:
		handle(v)
	default:
		panic(v)
	}
}

// catchRefusal calls fn, and returns the error with which fn called refuse, or nil.
func catchRefusal(fn func()) (refusal *lisp.Error) {
	defer catch(func(e *lisp.Error) { refusal = e })
	fn()
	return nil
}

// describe names a form in a message.
func describe(f lisp.Form) string {
	switch {
	case f.Kind == lisp.Atom:
		return f.Atom.String()
	case f.Kind == lisp.String:
		return "a string"
	case f.Kind == lisp.Other:
		return f.Atom.Text()
	case f.Head() != "":
		return f.Head()
	}
	return "this list"
}

// arguments returns the forms after the head of f. It refuses f unless their number is from least to most.
func arguments(f lisp.Form, least, most int) []lisp.Form {
	args := f.Items[1:]
	if len(args) < least || len(args) > most {
		refuse(f, "%s cannot take %d arguments", f.Head(), len(args))
	}
	return args
}

const many, maxVariables = 100_000, 1000

// items returns the items of a list, which may be nil.
func items(f lisp.Form) []lisp.Form {
	if f.Kind != lisp.List && f.Name() != "nil" {
		refuse(f, "a list is wanted, not %s", describe(f))
	}
	return f.Items
}

// options yields the pairs in a list of alternating keywords and values.
func options(forms []lisp.Form) func(func(key, value lisp.Form) bool) {
	return func(yield func(key, value lisp.Form) bool) {
		seen := map[string]bool{}
		for pair := range slices.Chunk(forms, 2) {
			if name := pair[0].Name(); len(pair) < 2 || name == "" || name[0] != ':' {
				refuse(pair[0], "a keyword and a value are wanted, not %s", describe(pair[0]))
			}
			if seen[pair[0].Name()] {
				refuse(pair[0], "%s is given twice", pair[0].Name())
			}
			seen[pair[0].Name()] = true
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// quoted returns the value of the quotation of f.
func quoted(f lisp.Form) lisp.Value {
	v, err := f.Value()
	if err != nil {
		panic(err)
	}
	return v
}

// symbolName returns the name of a symbol as Lisp has it, such as "CAR". It returns "" for any other form.
func symbolName(f lisp.Form) string {
	if f.Name() == "" {
		return ""
	}
	return f.Atom.SymbolName()
}

// flag returns the value of an option that is t or nil.
func flag(key, value lisp.Form) bool {
	if value.Name() != "t" && value.Name() != "nil" {
		refuse(value, "%s takes t or nil", describe(key))
	}
	return value.Name() == "t"
}

// mustRead returns the forms of a text that is part of this program.
func mustRead(text string) []lisp.Form {
	forms, err := lisp.Read(text)
	if err != nil {
		panic(err)
	}
	return forms
}
