package lisp

import (
	"slices"
	"strconv"
	"strings"
)

// sharp reads what follows a #, other than a comment or a feature test.
func (r *Reader) sharp(depth int) (Form, error) {
	line := r.line
	switch {
	case r.accept("'"):
		return r.wrapped("function", depth)
	case r.rest != `\` && r.accept(`\`):
		return r.character(), nil
	case r.accept("."):
		return r.constant(depth)
	case r.accept(`{"""`):
		return r.rawString(), nil
	case r.accept("!"):
		return r.inPackage(depth)
	case r.accept("c") || r.accept("C"):
		parts, err := r.form(depth + 1)
		if parts.Kind != List || len(parts.Items) != 2 || !parts.Items[0].isRational() || !parts.Items[1].isRational() {
			return other(line, "#c without two rationals"), err
		}
		return Form{Line: line, Atom: Complex(parts.Items[0].Atom, parts.Items[1].Atom)}, err
	}
	t, text, err := r.token()
	if v, ok := parseWithRadix(t.name); ok && !t.isEscaped && t.colons == 0 {
		return Form{Line: line, Atom: v}, err
	}
	return other(line, "the token #%s", visible(text)), err
}

// rawString reads the rest of a string that is written #{"""so"""}.
func (r *Reader) rawString() Form {
	line := r.line
	text, rest, isClosed := strings.Cut(r.rest, `"""}`)
	r.rest, r.line = rest, line+strings.Count(text, "\n")
	if !isClosed || strings.Contains(text, `"""\`) {
		return other(line, `this #{""" string`)
	}
	return Form{Line: line, Kind: String, Atom: Str(text)}
}

func (f Form) isRational() bool { return f.Kind == Atom && f.Atom.IsRational() }

// parseWithRadix returns the value of a number such as X1F or 3R12. After U, underscores are ignored.
func parseWithRadix(text string) (_ Value, ok bool) {
	if rest, ok := strings.CutPrefix(text, "U"); ok {
		if text = strings.ReplaceAll(rest, "_", ""); looksNumeric(text) {
			return parseRational(text, 10)
		}
	}
	for prefix, base := range map[string]int{"B": 2, "O": 8, "X": 16} {
		if digits, ok := strings.CutPrefix(text, prefix); ok {
			return parseRational(digits, base)
		}
	}
	radix, digits, _ := strings.Cut(text, "R")
	if base, err := strconv.Atoi(radix); err == nil && isDigits(radix) && 2 <= base && base <= 36 {
		return parseRational(digits, base)
	}
	return Nil, false
}

func (r *Reader) character() Form {
	line := r.line
	name := r.take(1) + r.takeUntil(endsToken) // the first character may be a parenthesis
	if len(name) == 1 {
		return Form{Line: line, Atom: Char(name[0])}
	}
	for _, c := range characterNames {
		if upperASCII(name) == upperASCII(c.name) {
			return Form{Line: line, Atom: Char(c.code)}
		}
	}
	return other(line, `the character #\%.40s`, visible(name))
}

// constant reads the name after #., and returns the value of that constant.
func (r *Reader) constant(depth int) (Form, error) {
	name, err := r.form(depth + 1)
	if r.Constant != nil && name.Name() != "" {
		if v, ok := r.Constant(name.Name()); ok {
			if r.forms += min(v.Size(), MaxForms); r.forms > MaxForms {
				return Form{}, r.count(depth)
			}
			return FormOf(v, name.Line), err
		}
	}
	return other(name.Line, "#. before anything but a defined constant"), err
}

// inPackage reads the name of a package after #!, and then a form in that package.
func (r *Reader) inPackage(depth int) (Form, error) {
	outer := r.Package
	defer func() { r.Package = outer }()
	name, err := r.form(depth + 1)
	if err != nil {
		return Form{}, err
	}
	if r.Package = name.Atom.SymbolName(); name.Kind == String {
		r.Package = name.Atom.Text()
	}
	return r.form(depth + 1)
}

// skipUnless reads a feature expression, and skips the next form unless the expression has the wanted truth value.
func (r *Reader) skipUnless(wanted bool, depth int) error {
	test, err := r.form(depth)
	if err != nil {
		return err
	}
	holds, ok := hasFeature(test)
	if !ok {
		return &Error{test.Line, "#+ and #- need a feature, or an and, or or not of features"}
	}
	if r.Portable && namesHost(test) {
		return &Error{test.Line, "unsupported: a feature that depends on the Lisp or the machine under ACL2"}
	}
	if holds != wanted {
		_, err = r.form(depth)
	}
	return err
}

// features are those of a standard ACL2, whichever Lisp it runs on.
var features = []string{"ACL2", "HONS", "COMMON-LISP", "ANSI-CL", "CLTL2", "UNIX"}

// hostFeatures are the features that only some Lisps and machines have.
var hostFeatures = []string{
	"GCL", "AKCL", "KCL", "SBCL", "CCL", "CLOZURE", "OPENMCL", "CMU", "CMUCL", "ALLEGRO", "LISPWORKS", "CLISP",
	"LINUX", "DARWIN", "MSWINDOWS", "X86-64", "X86_64", "64-BIT",
}

func namesHost(test Form) bool {
	return slices.Contains(hostFeatures, test.Atom.SymbolName()) || slices.ContainsFunc(test.Items, namesHost)
}

// hasFeature evaluates a feature expression. It reports false for ok if the expression is not valid.
func hasFeature(test Form) (holds, ok bool) {
	if test.Kind != List {
		return slices.Contains(features, test.Atom.SymbolName()), test.Name() != ""
	}
	operands, holding := test.Items[1:], 0
	for _, operand := range operands {
		if holds, ok = hasFeature(operand); !ok {
			return false, false
		} else if holds {
			holding++
		}
	}
	switch test.Items[0].Atom.SymbolName() {
	case "AND":
		return holding == len(operands), true
	case "OR":
		return holding > 0, true
	case "NOT":
		return holding == 0, len(operands) == 1
	}
	return false, false
}
