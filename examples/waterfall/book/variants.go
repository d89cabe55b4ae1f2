package book

import (
	"strings"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// Macros such as member take a :test, which is eq, eql or equal. In the logic they always call the function that
// uses equal, such as member-equal. The other two tests only add to the guard: they must be able to compare what
// is in at least one of the arguments.

// A compared says which parts of an argument are compared.
type compared uint8

const (
	comparesNothing compared = iota
	comparesWhole
	comparesElements
	comparesKeys
	comparesValues
)

// comparableBy has, for each test, the recognizers of the arguments whose parts it can compare.
var comparableBy = map[string][5]string{
	"eq":  {"", "symbolp", "symbol-listp", "symbol-alistp", "r-symbol-alistp"},
	"eql": {"", "eqlablep", "eqlable-listp", "eqlable-alistp", "r-eqlable-alistp"},
}

// equalityVariants says, for each macro that takes a :test, what it compares in each argument.
var equalityVariants = map[string][]compared{
	"member":            {comparesWhole, comparesElements},
	"remove":            {comparesWhole, comparesElements},
	"remove1":           {comparesWhole, comparesElements},
	"position":          {comparesWhole, comparesElements},
	"add-to-set":        {comparesWhole, comparesElements},
	"assoc":             {comparesWhole, comparesKeys},
	"remove-assoc":      {comparesWhole, comparesKeys},
	"remove1-assoc":     {comparesWhole, comparesKeys},
	"delete-assoc":      {comparesWhole, comparesKeys},
	"rassoc":            {comparesWhole, comparesValues},
	"put-assoc":         {comparesWhole, comparesNothing, comparesKeys},
	"no-duplicatesp":    {comparesElements},
	"remove-duplicates": {comparesElements},
	"subsetp":           {comparesElements, comparesElements},
	"intersectp":        {comparesElements, comparesElements},
	"set-difference$":   {comparesElements, comparesElements},
	"union$":            {comparesElements, comparesElements},
	"intersection$":     {comparesElements, comparesElements},
}

// builtInAliases gives the function that a special form stands for in a theory.
var builtInAliases = map[string]string{"append": "binary-append", "+": "binary-+", "*": "binary-*"}

func addEqualityVariants() {
	for name, parts := range equalityVariants {
		stem := strings.TrimSuffix(name, "$")
		v := variant{stem + "-equal", parts, name == "union$" || name == "intersection$"}
		if name == "delete-assoc" {
			v.function = "remove1-assoc-equal"
		}
		specialForms[name], builtInAliases[name] = v.withOption, v.function
		tests := []string{"eq"}
		if name == "add-to-set" || name == "put-assoc" {
			tests = append(tests, "eql")
		}
		for _, test := range tests {
			builtInAliases[stem+"-"+test] = v.function
			specialForms[stem+"-"+test] = func(tr translator, f lisp.Form) *expr { return v.call(tr, f, test) }
		}
	}
}

type variant struct {
	function   string
	parts      []compared
	isVariadic bool
}

// withOption translates a call that may end with a :test.
func (v variant) withOption(tr translator, f lisp.Form) *expr {
	test, n := "eql", len(f.Items)
	if n > 2 && f.Items[n-2].Name() == ":test" && (v.isVariadic || n == len(v.parts)+3) {
		option := f.Items[n-1]
		if test = ""; option.Head() == "quote" {
			test = arguments(option, 1, 1)[0].Name()
		}
		if test != "eq" && test != "eql" && test != "equal" {
			refuse(option, "a :test is 'eq, 'eql or 'equal")
		}
		f.Items = f.Items[:n-2]
	}
	return v.call(tr, f, test)
}

func (v variant) call(tr translator, f lisp.Form, test string) *expr {
	if !v.isVariadic {
		return v.apply(tr, f, test, tr.operands(f, len(v.parts), len(v.parts))...)
	}
	least := 0
	if v.function == "intersection-equal" {
		least = 1
	}
	join := func(a, b *expr) *expr { return v.apply(tr, f, test, a, b) }
	return nestExprs(f, tr.operands(f, least, many), term.Nil, join)
}

func (v variant) apply(tr translator, at lisp.Form, test string, args ...*expr) *expr {
	if v.function == "remove-duplicates-equal" { // which, unlike the macro, takes no string
		v.function = "%remove-duplicates"
	}
	if test == "equal" || tr.free != nil || tr.inPrelude { // the guard adds nothing, or will not be verified
		return tr.apply(at, v.function, args...)
	}
	return sharing(at, args, func(args ...*expr) *expr {
		var alternatives []*expr
		for i, part := range v.parts {
			if part != comparesNothing {
				alternatives = append(alternatives, tr.apply(at, comparableBy[test][part], args[i]))
			}
			if part == comparesElements && test == "eql" { // the function's own guard says whether it takes a string
				alternatives = append(alternatives, tr.apply(at, "stringp", args[i]))
			}
		}
		return newExpr(assertExpr, at, anyOf(at, alternatives...), tr.apply(at, v.function, args...))
	})
}
