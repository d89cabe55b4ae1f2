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
	expansion, _, err := r.expand(template, 0)
	return expansion, err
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

// expand returns the expansion of a template, which will be nested in depth calls. A part with no comma in it is
// constant, and is quoted as one.
func (r *Reader) expand(template Form, depth int) (_ Form, isConstant bool, _ error) {
	if err := r.count(0); err != nil { // each nested backquote multiplies the size
		return Form{}, false, err
	}
	switch {
	case template.Kind == comma:
		return template.Items[0], false, nil
	case template.Kind == commaAt:
		return other(template.Line, ",@ in this place"), false, nil
	case template.Kind != List && template.Kind != Dotted:
		return call(template.Line, "quote", template), true, nil
	case depth+len(template.Items) > maxExpandedNesting:
		return other(template.Line, "a backquote that is nested more than %d deep", maxExpandedNesting), false, nil
	}
	items, tail := template.Items, Form{Line: template.Line, Atom: Nil}
	if last := items[len(items)-1]; template.Kind == Dotted {
		items, tail = items[:len(items)-1], last
	} else if last.Kind == commaAt {
		items, tail = items[:len(items)-1], Form{Kind: comma, Items: last.Items}
	}
	list, isConstant, err := r.expand(tail, depth+len(items))
	for i, item := range slices.Backward(items) {
		if err != nil {
			break
		}
		if item.Kind == commaAt {
			list, isConstant = call(item.Line, "append", item.Items[0], list), false
			continue
		}
		var itemIsConstant bool
		item, itemIsConstant, err = r.expand(item, depth+i+1)
		if isConstant = isConstant && itemIsConstant; isConstant {
			list = call(item.Line, "quote", Form{Line: item.Line, Kind: template.Kind, Items: template.Items[i:]})
		} else {
			list = call(item.Line, "cons", item, list)
		}
	}
	return list, isConstant, err
}
