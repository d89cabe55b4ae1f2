package book

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"sync"

	"github.com/tarai/tarai/examples/waterfall/lisp"
	"github.com/tarai/tarai/examples/waterfall/prover"
)

// In the logic, a single-threaded object (stobj) is a list of its fields. Nothing is updated in place here, but
// threading.go checks the rules that let ACL2 do so.

//go:embed stobj.lisp
var stobjText string

var stobjTemplates = sync.OnceValue(func() map[string][]lisp.Form {
	templates := map[string][]lisp.Form{}
	for _, entry := range mustRead(stobjText) {
		templates[entry.Head()] = entry.Items[1:]
	}
	return templates
})

func init() { handlers["defstobj"] = (*runner).defstobj }

// A stobj is a single-threaded object.
type stobj struct {
	event               lisp.Form
	recognizer, creator lisp.Form
	family              string      // the name of the first stobj that it is congruent to, which may be its own
	shape               []lisp.Form // what congruent stobjs have in common
}

// newStobj returns the stobj that an event defines. congruentTo is the value of that option, which need not be given.
func (s *scope) newStobj(event, recognizer, creator, congruentTo lisp.Form, shape []lisp.Form) *stobj {
	object := &stobj{event, recognizer, creator, event.Items[1].Name(), shape}
	if isGiven(congruentTo) && congruentTo.Name() != "nil" {
		other := s.stobjs.Get(congruentTo.Name())
		if other == nil || !quoted(listForm(1, shape...)).Equal(quoted(listForm(1, other.shape...))) {
			refuse(congruentTo, "%s is not a single-threaded object of the same shape", describe(congruentTo))
		}
		object.family = other.family
	}
	return object
}

// blanks gives the forms that replace the symbols of a template.
type blanks map[string]lisp.Form

func (b blanks) fill(template lisp.Form, line int) lisp.Form {
	if replacement, ok := b[template.Name()]; ok {
		return replacement
	}
	template.Line, template.Items = line, slices.Clone(template.Items)
	for i, item := range template.Items {
		template.Items[i] = b.fill(item, line)
	}
	return template
}

func (b blanks) events(name string, at lisp.Form) (events []lisp.Form) {
	for _, template := range stobjTemplates()[name] {
		events = append(events, b.fill(template, at.Line))
	}
	return events
}

// A stobjBuilder collects the definitions of one defstobj.
type stobjBuilder struct {
	translator
	renaming               blanks
	common                 blanks
	recognizers, accessors []lisp.Form // events
	tests, initials        []lisp.Form // for each field
	checks                 []lisp.Form // that each initial value has its field's type
	constants              []lisp.Form
	shape                  []lisp.Form
	congruentTo            lisp.Form
	updaters               []string // the functions that return the object
	children               []child
}

// A child is a field whose values are stobjs.
type child struct {
	stobj, accessor, updater string
}

func (r *runner) defstobj(ctx context.Context, event lisp.Form, rep *Report) error {
	args := arguments(event, 1, many)
	name := args[0]
	if r.repeatsStobj(event) {
		return nil
	}
	fields := args[1:]
	if i := slices.IndexFunc(fields, func(f lisp.Form) bool { return f.Atom.IsKeyword() }); i >= 0 {
		fields = fields[:i]
	}
	b := newStobjBuilder(r.translator(ctx), name, args[1+len(fields):])
	for i, field := range fields {
		b.addField(i, field)
	}
	b.common["$fields"] = number(len(fields), event)
	b.common["$tests"] = withHead("and", event, b.tests...)
	b.common["$initials"] = withHead("list", event, b.initials...)
	object := r.newStobj(event, b.named(name, "", "P"), b.named(name, "CREATE-", ""), b.congruentTo, b.shape)
	b.common["$stp"], b.common["$create"] = object.recognizer, object.creator

	inner := *r
	inner.defaults = defaults{}
	if err := inner.defineAll(ctx, b.recognizers, rep); err != nil {
		return err
	}
	for _, check := range b.checks {
		if inner.translator(ctx).evaluate(check) == lisp.Nil {
			refuse(check, "the initial value of this field does not have its type")
		}
	}
	inner.skipProofs = true // the rest are not recursive, and keep to their guards whatever the fields are
	inner.stobjs = inner.stobjs.With(name.Name(), object)
	rest := slices.Concat(b.common.events("object", event), b.accessors, b.constants)
	if err := inner.defineAll(ctx, rest, rep); err != nil {
		return err
	}
	for _, updater := range b.updaters {
		inner.amend(updater, func(f *functionInfo) { f.outputs = []string{name.Name()} })
	}
	for _, c := range b.children {
		inner.amend(c.accessor, func(f *functionInfo) { f.outputs = []string{c.stobj} })
		inner.amend(c.updater, func(f *functionInfo) { f.inputs[len(f.inputs)-2] = anyStobj })
	}
	r.addStobj(inner.scope, object)
	return nil
}

// repeatsStobj reports whether an event repeats the definition of a stobj. If not, it checks that the name is new.
func (s *scope) repeatsStobj(event lisp.Form) bool {
	name := event.Items[1]
	if old := s.stobjs.Get(name.Name()); old != nil && quoted(old.event).Equal(quoted(event)) {
		return true
	}
	if variable(name).Value == stateSymbol {
		refuse(name, "state is already defined")
	}
	s.checkNewDefinition(event, name.Name())
	return false
}

// addStobj goes on with the scope in which the functions of an object were defined. The object's creator is not
// evaluated in proofs, since its value may be huge.
func (s *scope) addStobj(defined scope, object *stobj) {
	defined.defaults = s.defaults
	*s = defined
	s.stobjs = s.stobjs.With(object.event.Items[1].Name(), object)
	s.amend(object.recognizer.Name(), func(f *functionInfo) { f.inputs = []string{anyStobj} })
	s.amend(object.creator.Name(), func(f *functionInfo) { f.outputs = []string{object.event.Items[1].Name()} })
	s.disableRunes(prover.Rune{Class: prover.ClassExecutable, Name: object.creator.Name()})
}

// amend changes a copy of what is known about the named function.
func (s *scope) amend(name string, change func(*functionInfo)) {
	f := *s.functionNamed(name)
	f.inputs, f.outputs = slices.Clone(f.inputs), slices.Clone(f.outputs)
	change(&f)
	s.declare(&f)
}

// defineAll processes defuns and defconsts as parts of the current event.
func (r *runner) defineAll(ctx context.Context, events []lisp.Form, rep *Report) error {
	for _, event := range events {
		if name := event.Items[1].Name(); r.isDefined(name) && event.Head() == "defun" {
			refuse(event, "%s is already defined", name)
		}
		if err := handlers[event.Head()](r, ctx, event, rep); err != nil {
			return err
		}
	}
	return nil
}

func number(n int, at lisp.Form) lisp.Form { return lisp.FormOf(lisp.Int(int64(n)), at.Line) }

func symbol(name string, at lisp.Form) lisp.Form { return lisp.FormOf(lisp.Symbol(name), at.Line) }

func newStobjBuilder(tr translator, name lisp.Form, settings []lisp.Form) *stobjBuilder {
	b := &stobjBuilder{translator: tr, renaming: blanks{}, common: blanks{"$st": name}}
	for _, formal := range []string{"i", "k", "v"} {
		if b.common["$"+formal] = symbol(formal, name); formal == name.Name() {
			b.common["$"+formal] = symbol(formal+"1", name)
		}
	}
	for key, value := range options(settings) {
		switch key.Name() {
		case ":renaming":
			for _, pair := range items(value) {
				if len(items(pair)) != 2 || pair.Head() == "" || pair.Items[1].Name() == "" {
					refuse(pair, "a renaming needs two names")
				}
				b.renaming[pair.Head()] = pair.Items[1]
			}
		case ":congruent-to":
			b.congruentTo = value
		case ":inline", ":non-memoizable", ":non-executable":
		default:
			unsupported(key, "the option "+key.Name())
		}
	}
	return b
}

// named returns the name of one of the object's functions.
func (b *stobjBuilder) named(stem lisp.Form, prefix, suffix string) lisp.Form {
	own, _ := b.packages.Intern(prefix+symbolName(stem)+suffix, stem.Atom.PackageName())
	if renamed, ok := b.renaming[own.String()]; ok { // ACL2 makes the name even in the package COMMON-LISP
		return renamed
	}
	return b.renaming.fill(b.affixed(stem, prefix, suffix), stem.Line)
}

// A field is one field of a defstobj.
type field struct {
	name, spec, initially lisp.Form
	isResizable           bool
}

func readField(form lisp.Form) field {
	f := field{name: form, spec: symbol("t", form), initially: symbol("nil", form)}
	if form.Kind == lisp.List {
		f.name = form.Items[0]
		for key, value := range options(form.Items[1:]) {
			switch key.Name() {
			case ":type":
				f.spec = value
			case ":initially":
				f.initially = value
			case ":resizable":
				f.isResizable = flag(key, value)
			default:
				unsupported(key, "the option "+key.Name())
			}
		}
	}
	if !isPlainSymbol(f.name.Name()) {
		refuse(form, "%s cannot be a field", describe(f.name))
	}
	return f
}

func (b *stobjBuilder) addField(index int, form lisp.Form) {
	f, with := readField(form), maps.Clone(b.common)
	with["$index"], with["$fieldp"] = number(index, form), b.named(f.name, "", "P")
	value := withHead("nth", form, with["$index"], with["$st"])
	b.tests = append(b.tests, listForm(form.Line, with["$fieldp"], value))
	kind, initial := "scalar", symbol("nil", form)
	switch f.spec.Head() {
	case "array":
		with["$field"], with["$update"] = b.named(f.name, "", "I"), b.named(f.name, "UPDATE-", "I")
		kind, initial = "array", b.addArray(f, with, value)
	case "hash-table":
		with["$field"], kind = b.named(f.name, "", "-GET"), "table"
		b.addTable(f, with)
	default:
		with["$field"], with["$update"] = b.named(f.name, "", ""), b.named(f.name, "UPDATE-", "")
		b.setType(f, f.spec, with)
		initial = with["$initial"]
	}
	for _, blank := range []string{"$update", "$resize", "$rem", "$clear", "$init"} {
		if updater, ok := with[blank]; ok {
			b.updaters = append(b.updaters, updater.Name())
		}
	}
	if name, ok := with["$child"]; ok {
		b.children = append(b.children, child{name.Name(), with["$field"].Name(), with["$update"].Name()})
	}
	if f.isResizable && kind != "array" {
		refuse(form, "only an array can be resizable")
	}
	b.shape = append(b.shape, f.spec, f.initially, lisp.FormOf(lisp.Bool(f.isResizable), form.Line))
	recognizer := kind + "-recognizer"
	if kind == "table" && with["$type"].Name() == "t" {
		recognizer = "scalar-recognizer"
	}
	b.initials = append(b.initials, initial)
	b.recognizers = append(b.recognizers, with.events(recognizer, form)...)
	b.accessors = append(b.accessors, with.events(kind, form)...)
	b.constants = append(b.constants, withHead("defconst", form, b.affixed(with["$field"], "*", "*"), with["$index"]))
}

// setType fills in the type and the initial value of a scalar field, or of the elements of an array.
func (b *stobjBuilder) setType(f field, spec lisp.Form, with blanks) {
	if child := b.stobjs.Get(spec.Name()); child != nil {
		with["$child"], with["$type"] = spec, withHead("satisfies", spec, child.recognizer)
		with["$v"], with["$initial"] = spec, withHead(child.creator.Name(), spec)
		return
	}
	with["$type"], with["$initial"] = spec, withHead("quote", spec, f.initially)
	b.checks = append(b.checks, withHead("%typep", f.name, with["$initial"], spec))
}

// addArray adds what only an array has, and returns its initial value. value is the term for the field.
func (b *stobjBuilder) addArray(f field, with blanks, value lisp.Form) lisp.Form {
	args := arguments(f.spec, 2, 2)
	if len(items(args[1])) != 1 {
		refuse(args[1], "an array has one dimension")
	}
	size := b.evaluate(args[1].Items[0])
	if !size.IsInteger() || size.Sign() < 0 {
		refuse(args[1], "the size of an array is a natural number")
	}
	b.setType(f, args[0], with)
	with["$size"] = lisp.FormOf(size, f.spec.Line)
	with["$length"], with["$resize"] = b.named(f.name, "", "-LENGTH"), b.named(f.name, "RESIZE-", "")
	template := "resizable"
	if !f.isResizable {
		template = "fixed-size"
		b.tests = append(b.tests, withHead("equal", f.spec, withHead("len", f.spec, value), with["$size"]))
	}
	b.accessors = append(b.accessors, with.events(template, f.spec)...)
	return withHead("make-list-ac", f.spec, with["$size"], with["$initial"], symbol("nil", f.spec))
}

func (b *stobjBuilder) addTable(f field, with blanks) {
	args := append(slices.Clip(arguments(f.spec, 1, 3)), lisp.Form{}, lisp.Form{})
	b.setType(f, givenOr(args[2], symbol("t", f.spec)), with)
	lookup := "table-lookup"
	if f.initially.Name() == "nil" && !isGiven(with["$child"]) {
		lookup = "table-lookup-or-nil"
	}
	switch test := args[0]; test.Name() {
	case "eq":
		with["$key"] = symbol("symbol", test)
	case "eql":
		with["$key"] = withHead("satisfies", test, symbol("eqlablep", test))
	case "equal", "hons-equal":
		with["$key"] = symbol("t", test)
	default:
		refuse(test, "the test of a hash table is eq, eql, equal or hons-equal")
	}
	b.accessors = append(b.accessors, with.events(lookup, f.spec)...)
	for blank, suffix := range map[string]string{
		"$update": "-PUT", "$boundp": "-BOUNDP", "$get?": "-GET?", "$rem": "-REM", "$count": "-COUNT",
		"$clear": "-CLEAR", "$init": "-INIT",
	} {
		with[blank] = b.named(f.name, "", suffix)
	}
}

// typep translates (%typep value type), which the templates use.
func (tr translator) typep(f lisp.Form) *expr {
	args := arguments(f, 2, 2)
	return sharing(f, tr.exprs(args[:1]), func(value ...*expr) *expr { return tr.typeTest(args[1], value[0]) })
}
