package book

import (
	"slices"
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
)

// This file builds the forms of events that stand for other events.

func symbolForm(name string) lisp.Form { return lisp.Form{Atom: lisp.Symbol(name)} }

func listForm(line int, items ...lisp.Form) lisp.Form {
	if len(items) == 0 {
		return lisp.Form{Line: line, Atom: lisp.Nil}
	}
	return lisp.Form{Line: line, Kind: lisp.List, Items: items}
}

// template reads the one form of a text, and replaces each symbol $1 to $9 in it with that one of the parts.
func template(line int, text string, parts ...lisp.Form) lisp.Form {
	forms := mustRead(text)
	var fill func(*lisp.Form)
	fill = func(f *lisp.Form) {
		if name := f.Name(); len(name) == 2 && name[0] == '$' {
			*f = parts[name[1]-'1']
		} else {
			for i := range f.Items {
				fill(&f.Items[i])
			}
		}
		f.Line = line
	}
	fill(&forms[0])
	return forms[0]
}

// joinedSymbol returns the symbol whose name is that of the parts, in the given package. A part that is a symbol
// gives its own name, and any other part gives its printed form.
func (s *scope) joinedSymbol(pkg string, parts ...lisp.Form) lisp.Form {
	var name strings.Builder
	for _, part := range parts {
		if part.Name() != "" {
			name.WriteString(part.Atom.SymbolName())
		} else {
			name.WriteString(part.Atom.String())
		}
	}
	symbol, _ := s.packages.Intern(name.String(), pkg)
	return lisp.Form{Line: parts[0].Line, Atom: symbol}
}

// optionMap returns the values in a list of alternating keywords and values, each of which must be allowed.
func optionMap(forms []lisp.Form, allowed ...string) map[string]lisp.Form {
	values := map[string]lisp.Form{}
	for key, value := range options(forms) {
		if !slices.Contains(allowed, key.Name()) {
			unsupported(key, "the option "+key.Name())
		}
		values[key.Name()] = value
	}
	return values
}

// isTrue reports whether an option is given, and is not nil.
func isTrue(options map[string]lisp.Form, key string) bool {
	value, ok := options[key]
	return ok && value.Name() != "nil"
}
