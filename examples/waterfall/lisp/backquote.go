package lisp

import "slices"

// backquote reads the form after a backquote, and returns the calls of cons, append and quote that build it. They
// are the same calls as in ACL2, since a theorem may contain them. An inner backquote is expanded first.
func (r *Reader) backquote(depth int) (Form, error) {
	r.backquotes++
	template, err := r.form(depth + 1)
	if r.backquotes--; err != nil {
		return Form{}, err
	}
	return r.expand(template, 0)
}

var strayComma = Str("a comma in this place")

func (r *Reader) comma(kind Kind, depth int) (Form, error) {
	line := r.line
	r.backquotes--
	f, err := r.form(depth + 1)
	if r.backquotes++; r.backquotes <= 0 {
		return other(line, "a comma outside a backquote"), err
	}
	return Form{Line: line, Kind: kind, Atom: strayComma, Items: []Form{f}}, err
}

// expand returns the expansion of a template, which will be nested in depth calls.
func (r *Reader) expand(template Form, depth int) (Form, error) {
	if err := r.count(0); err != nil { // each nested backquote multiplies the size
		return Form{}, err
	}
	switch {
	case template.Kind == comma:
		return template.Items[0], nil
	case template.Kind == commaAt:
		return other(template.Line, ",@ in this place"), nil
	case !hasComma(template):
		return call(template.Line, "quote", template), nil
	case depth+len(template.Items) > maxExpandedNesting:
		return other(template.Line, "a backquote that is nested more than %d deep", maxExpandedNesting), nil
	}
	items, tail := template.Items, Form{Line: template.Line, Atom: Nil}
	if last := items[len(items)-1]; template.Kind == Dotted {
		items, tail = items[:len(items)-1], last
	} else if last.Kind == commaAt {
		items, tail = items[:len(items)-1], Form{Kind: comma, Items: last.Items}
	}
	if n := len(items); !hasComma(tail) { // all that follows the last comma is quoted as one
		for !hasComma(items[n-1]) {
			n--
		}
		if n < len(items) {
			items, tail = items[:n], Form{Line: items[n].Line, Kind: template.Kind, Items: template.Items[n:]}
		}
	}
	list, err := r.expand(tail, depth+len(items))
	for i, item := range slices.Backward(items) {
		if err != nil {
			break
		}
		if item.Kind == commaAt {
			list = call(item.Line, "append", item.Items[0], list)
		} else {
			item, err = r.expand(item, depth+i+1)
			list = call(item.Line, "cons", item, list)
		}
	}
	return list, err
}

func hasComma(f Form) bool {
	return f.Kind == comma || f.Kind == commaAt || slices.ContainsFunc(f.Items, hasComma)
}
