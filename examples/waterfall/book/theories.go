package book

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
	"github.com/tarai/tarai/examples/waterfall/term"
)

// A theory is the set of rules that a proof may use. It only guides the search, so a theory that cannot be computed
// gets a note, and does not fail the book.

func init() {
	handlers["in-theory"] = (*runner).inTheory
	handlers["deftheory"], handlers["deftheory-static"] = (*runner).defineTheory, (*runner).defineTheory
	for head, change := range map[string]string{"enable-forcing": "enable", "disable-forcing": "disable"} {
		handlers[head] = func(r *runner, ctx context.Context, event lisp.Form, rep *Report) error {
			return r.inTheory(ctx, template(event.Line, "(in-theory ($1 (:e force)))", symbolForm(change)), rep)
		}
	}
	handlers["deflabel"] = (*runner).label
}

func (r *runner) inTheory(ctx context.Context, event lisp.Form, _ *Report) error {
	if theory, ok := r.theory(r.translator(ctx), arguments(event, 1, 1)[0]); ok {
		r.world = r.world.WithTheory(theory)
	}
	return nil
}

func (r *runner) defineTheory(ctx context.Context, event lisp.Form, _ *Report) error {
	args := arguments(event, 2, many)
	mayRepeat := isTrue(optionMap(args[2:], ":redundant-okp"), ":redundant-okp")
	theory, _ := r.theory(r.translator(ctx), args[1])
	old := r.theories.Get(args[0].Name())
	if mayRepeat && old != nil && old.Len() == theory.Len() && old.Minus(theory).Len() == 0 {
		return nil
	}
	name := r.newName(event)
	r.theories, r.labels = r.theories.With(name, &theory), r.labels.With(name, true)
	return nil
}

func (r *runner) label(_ context.Context, event lisp.Form, _ *Report) error {
	arguments(event, 1, 1)
	r.labels = r.labels.With(r.newName(event), true)
	return nil
}

// newName returns the name that an event defines, which must be new.
func (r *runner) newName(event lisp.Form) string {
	name := event.Items[1].Name()
	if !isPlainSymbol(name) {
		refuse(event, "a %s needs a name", event.Head())
	}
	r.checkNewName(event, name)
	return name
}

// theory returns the value of a theory expression, and reports whether it could be computed.
func (r *runner) theory(tr translator, f lisp.Form) (theory prover.Theory, ok bool) {
	t := theoryTranslator{runner: r, tr: tr}
	theory = t.expression(f)
	if t.unknown {
		r.noteUnused(f, "this theory")
	}
	return theory, !t.unknown
}

// A theoryTranslator computes the value of one theory expression.
type theoryTranslator struct {
	*runner
	tr      translator
	depth   int
	unknown bool // a part of the expression cannot be computed
}

func (t *theoryTranslator) expression(f lisp.Form) (theory prover.Theory) {
	t.tr.spend(f, 1)
	if t.depth++; t.depth > maxNesting {
		refuse(f, "this theory is nested more than %d deep", maxNesting)
	}
	defer func() { t.depth-- }()
	switch f.Head() {
	case "enable", "enable*":
		return t.world.Theory().Union(t.listed(f, f.Items[1:]))
	case "disable", "disable*":
		return t.world.Theory().Minus(t.listed(f, f.Items[1:]))
	case "e/d", "e/d*":
		theory = t.world.Theory()
		for i, list := range f.Items[1:] {
			if named := t.listed(f, items(list)); i%2 == 0 {
				theory = theory.Union(named)
			} else {
				theory = theory.Minus(named)
			}
		}
		return theory
	case "union-theories", "append", "binary-append", "union-equal":
		for _, part := range f.Items[1:] {
			theory = theory.Union(t.expression(part))
		}
		return theory
	case "cons":
		args := arguments(f, 2, 2)
		return t.expression(listForm(f.Line, symbolForm("list"), args[0])).Union(t.expression(args[1]))
	case "set-difference-theories", "set-difference-equal":
		args := arguments(f, 2, 2)
		return t.expression(args[0]).Minus(t.expression(args[1]))
	case "intersection-theories", "intersection-equal":
		args := arguments(f, 2, 2)
		return t.expression(args[0]).Intersection(t.expression(args[1]))
	case "current-theory":
		return t.worldAfter(f).Theory()
	case "universal-theory":
		return t.worldAfter(f).Universe()
	case "function-theory":
		w := t.worldAfter(f)
		return w.FunctionRunes().Minus(w.Executables())
	case "executable-counterpart-theory":
		return t.worldAfter(f).Executables()
	case "theory":
		return t.designated([]lisp.Form{t.value(arguments(f, 1, 1)[0])})
	}
	if expansion, ok := t.tr.expandMacro(f); ok {
		return t.expression(expansion)
	}
	return t.designated(items(t.value(t.withRuneLists(f))))
}

// withRuneLists replaces the theories among the arguments of a call with quoted lists of runes, so that a book's own
// function can filter them. Such a list lacks some of ACL2's runes and has another order, which can change only advice.
func (t *theoryTranslator) withRuneLists(f lisp.Form) lisp.Form {
	switch f.Head() {
	case "", "quote":
		return f
	case "current-theory", "universal-theory", "function-theory", "theory", "enable", "disable", "e/d",
		"union-theories", "set-difference-theories", "intersection-theories":
		var runes []lisp.Value
		for _, r := range t.expression(f).Runes() {
			index := lisp.Nil
			if r.Index > 0 {
				index = lisp.Int(int64(r.Index))
			}
			runes = append(runes, lisp.Cons(lisp.Symbol(string(r.Class)), lisp.Cons(lisp.Symbol(r.Name), index)))
		}
		return listForm(f.Line, symbolForm("quote"), lisp.FormOf(lisp.ListOf(runes...), f.Line))
	}
	if t.functions.Get(f.Head()) == nil {
		return f // the arguments of a macro may mean anything
	}
	f.Items = slices.Clone(f.Items)
	for i, arg := range f.Items {
		f.Items[i] = t.withRuneLists(arg)
	}
	return f
}

// value evaluates a form, or returns nil if it cannot.
func (t *theoryTranslator) value(f lisp.Form) lisp.Form {
	if f.Head() == "quote" {
		return arguments(f, 1, 1)[0]
	}
	if name := f.Name(); isPlainSymbol(name) && !isConstantName(name) && name != "world" && !t.isIncluded {
		t.checkPart(func() { refuse(f, "the variable %s is not bound; a theory is like (enable %[1]s)", name) })
	}
	v := lisp.Nil
	if catchRefusal(func() { v = t.tr.evaluateIn(f, worldVariable) }) != nil {
		if t.unknown = true; f.Head() != "" {
			t.checkKnown(f.Items[0])
		}
	}
	return lisp.FormOf(v, f.Line)
}

// worldAfter returns the world just after the event that the argument of a call names.
func (t *theoryTranslator) worldAfter(call lisp.Form) *prover.World {
	name := t.value(arguments(call, 1, 1)[0])
	if w := t.worlds.Get(name.Name()); w != nil {
		return w
	}
	if name.Name() != ":here" {
		if t.unknown = true; isPlainSymbol(name.Name()) {
			t.checkKnown(name)
		}
	}
	return t.world
}

// listed is like designated, for a list in a call such as (enable ...). After enable*, it may name the library's rule
// sets.
func (t *theoryTranslator) listed(call lisp.Form, list []lisp.Form) prover.Theory {
	if strings.HasSuffix(call.Head(), "*") && t.functions.Get("expand-ruleset") != nil {
		list = items(t.value(template(call.Line, "(expand-ruleset '$1 world)", listForm(call.Line, list...))))
	}
	return t.designated(list)
}

// designated returns the runes that a list of runic designators stands for.
func (t *theoryTranslator) designated(designators []lisp.Form) (theory prover.Theory) {
	var runes []prover.Rune
	for _, f := range designators {
		t.tr.spend(f, 1)
		if named, ok := t.namedTheory(f.Name()); ok {
			theory = theory.Union(named)
		} else {
			runes = append(runes, t.runes(f)...)
		}
	}
	return theory.Union(prover.TheoryOf(runes...))
}

// minimalFunctions are the functions whose definitions are in minimal-theory.
var minimalFunctions = []string{
	"double-rewrite", "mv-nth", "iff", "minusp", "plusp", "zerop", "listp", "synp", "case-split", "force", "/=", "=",
	"null", "endp", "atom", "eql", "not", "implies", "eq",
}

func (t *theoryTranslator) namedTheory(name string) (_ prover.Theory, ok bool) {
	switch named := t.theories.Get(name); {
	case named != nil:
		return *named, true
	case name == "ground-zero" && !t.inPrelude:
		return t.worlds.Get(name).Theory(), true
	case name == "minimal-theory" || name == "definition-minimal-theory":
		runes := []prover.Rune{{Class: prover.ClassExecutable, Name: "force"}}
		for _, name := range minimalFunctions {
			runes = append(runes, prover.Rune{Class: prover.ClassDefinition, Name: name})
		}
		for _, f := range term.Primitives {
			runes = append(runes, prover.Rune{Class: prover.ClassExecutable, Name: f.Name})
		}
		return prover.TheoryOf(runes...), true
	}
	return prover.Theory{}, false
}

var classAbbreviations = map[string]prover.Class{
	":d": prover.ClassDefinition, ":e": prover.ClassExecutable,
	":i": prover.ClassInduction, ":t": prover.ClassTypePrescription,
}

// parseRune parses a form such as (:rewrite name), (:rewrite name . 2) or (:e name). It also returns the name's form.
func parseRune(f lisp.Form) (r prover.Rune, name lisp.Form, ok bool) {
	if len(f.Items) < 2 || f.Items[1].Name() == "" {
		return r, f, false
	}
	keyword := f.Items[0].Name()
	r = prover.Rune{Class: cmp.Or(classAbbreviations[keyword], prover.Class(keyword)), Name: f.Items[1].Name()}
	if f.Kind == lisp.Dotted && len(f.Items) == 3 {
		index, isSmall := f.Items[2].Atom.Small()
		r.Index, ok = int(index), isSmall
	} else {
		ok = len(f.Items) == 2
	}
	_, isClass := ruleClassFields[r.Class]
	return r, f.Items[1], ok && (isClass || r.Class == prover.ClassExecutable)
}

// runes returns the runes that one designator stands for: a name, (name), or a rune.
func (r *runner) runes(f lisp.Form) []prover.Rune {
	wanted, name, isRune := parseRune(f)
	if f.Kind == lisp.List && len(f.Items) == 1 {
		wanted, name, isRune = prover.Rune{Class: prover.ClassExecutable}, f.Items[0], true
	}
	if name.Name() == "" {
		r.checkPart(func() { refuse(f, "%s does not name a rule", describe(f)) })
		return nil
	}
	r.checkKnown(name)
	function := r.dealias(name.Name())
	isFunction := r.world.Function(function) != nil
	return slices.DeleteFunc(r.world.Runes(function), func(have prover.Rune) bool {
		if isRune {
			return have.Class != wanted.Class || wanted.Index != 0 && have.Index != wanted.Index
		}
		return isFunction && have.Class != prover.ClassDefinition && have.Class != prover.ClassInduction
	})
}

//go:embed reserved/rules.txt
var rulesText string

var ruleNames = sync.OnceValue(func() map[string]bool { return nameSet(rulesText) })

// checkKnown fails the book if advice names something that neither the book nor ACL2 has tried to define.
func (r *runner) checkKnown(f lisp.Form) {
	if name := f.Name(); !r.isIncluded && !r.isKnown(name) {
		r.checkPart(func() { refuse(f, "the hint names %s, which is not defined", name) })
	}
}

func (s *scope) isKnown(name string) bool {
	return s.isDefined(name) || s.refused.Get(name) || s.skipped.Get(name) != 0 || acl2Names[name] || lispNames[name] ||
		ruleNames()[name] || acl2Functions()[name] || internalNames()[name]
}

// disable disables the runes of a theorem.
func (r *runner) disable(name string) {
	r.disableRunes(r.world.Runes(name)...)
}
