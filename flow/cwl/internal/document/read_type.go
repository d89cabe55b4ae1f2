package document

import (
	"maps"
	"slices"
	"strings"
)

// A direction tells inputs from outputs, whose types and parameters have different fields.
type direction bool

const (
	input  direction = false
	output direction = true
)

// A namedType is a record, an enum or an array type that has a name.
type namedType struct {
	*Type
	file *file
	id   string // as it is written
}

// A typeUse is the use of a type by its name. Its Type is filled in later, because the type may not be declared yet.
type typeUse struct {
	*Type
	field
	name string
}

// unresolved holds the uses of named types, and the inputs and fields whose types may contain those.
type unresolved struct {
	uses   []typeUse
	inputs []*Parameter
}

var primitives = []Kind{Null, Boolean, Int, Long, Float, Double, String, File, Directory, Any}

// typeOf never returns nil. A type that is missing or wrong is read as one that any value has, which causes no
// further messages.
func (r reader) typeOf(f field, dir direction) *Type {
	switch {
	case f.node == nil:
		return anyOrNull()
	case f.isNull():
		return &Type{Kind: Null}
	case f.kind == mappingNode:
		return r.schema(r.object(f), dir)
	case f.kind == listNode && len(f.members) > 0:
		var alternatives []*Type
		for item := range f.oneOrMore() {
			alternatives = append(alternatives, r.typeOf(item, dir))
		}
		return unionOf(alternatives...)
	case f.text() == "":
		r.wrong(f, "a type")
	case strings.Count(f.text(), "[]")+strings.Count(f.text(), "?") > maxDepth:
		r.failf(f.at, "the type is nested deeper than the limit of %d levels", maxDepth)
	default:
		return r.typeNamed(f, f.text())
	}
	return anyOrNull()
}

// typeNamed reads a name, which may end in "[]" and "?".
func (r reader) typeNamed(f field, name string) *Type {
	if inner, ok := strings.CutSuffix(name, "?"); ok {
		return optional(r.typeNamed(f, inner))
	} else if inner, ok := strings.CutSuffix(name, "[]"); ok {
		return arrayOf(r.typeNamed(f, inner))
	} else if kind := Kind(r.term(f.file, name)); slices.Contains(primitives, kind) {
		return &Type{Kind: kind}
	}
	t := &Type{Kind: Any}
	r.unresolved.uses = append(r.unresolved.uses, typeUse{t, f, name})
	return t
}

// schema reads a type that is written as a mapping.
func (r reader) schema(o *object, dir direction) *Type {
	defer r.expressions.makeConditional(len(r.expressions.certain)) // the type may have no values in a run
	t := &Type{Kind: choice(r, o.require("type"), Array, Record, Enum)}
	switch t.Kind {
	case Array:
		t.Items = r.typeOf(o.require("items"), dir)
	case Record:
		for name, entry := range r.namedEntries(o.get("fields"), "name", "type") {
			t.Fields = append(t.Fields, r.recordField(name, entry, dir))
		}
	case Enum:
		for item := range r.list(o.require("symbols")) {
			symbol := r.string(item)
			if _, fragment, _ := strings.Cut(symbol, "#"); fragment != "" && (symbol[0] == '#' || hasScheme(symbol)) {
				symbol = shortName(symbol)
			}
			t.Symbols = append(t.Symbols, symbol)
		}
	default:
		return anyOrNull()
	}
	if dir == input {
		t.InputBinding, t.loadContents = r.inputBinding(o.get("inputBinding"))
	} else if binding := o.find("outputBinding"); r.version == V10 && binding.node != nil {
		r.warnf(o.get("outputBinding").at, "it has no effect inside a type; move it beside the field type")
	}
	if id := r.string(o.get("name")); id != "" {
		t.name = shortName(id)
		r.types[t.name] = append(r.types[t.name], namedType{t, o.file, id})
	}
	o.doc()
	o.close()
	return t
}

// resolveTypes fills in the types that have been used by name.
func (r reader) resolveTypes() {
	for _, use := range r.unresolved.uses {
		if t := r.findType(use); t != nil {
			*use.Type = *t
		} else if name := shortName(use.name); len(r.types[name]) > 0 {
			r.failf(use.at, "there is no type %q; %s is declared in %s, so name that file before a \"#\"",
				use.name, name, r.types[name][0].file.name)
		} else if slices.Contains([]string{"stdin", "stdout", "stderr"}, name) {
			r.failf(use.at, "only a parameter of a CommandLineTool can have the type %s, and only by itself", name)
		} else if !r.stopped {
			known := slices.Collect(maps.Keys(r.types))
			for _, kind := range primitives {
				known = append(known, string(kind))
			}
			r.failf(use.at, "there is no type %q%v", use.name, suggestion{name, slices.Values(known)})
		}
	}
	for _, p := range r.unresolved.inputs {
		p.LoadContents = p.LoadContents || p.Type.loadsContents(map[*Type]bool{})
	}
	*r.unresolved = unresolved{}
}

// findType returns the type with the right short name in the right file. Among several, it prefers one whose whole
// identifier matches, and then the latest, which is the innermost.
func (r reader) findType(use typeUse) (found *Type) {
	link, fragment, hasFragment := strings.Cut(r.expandPrefix(use.file, use.name), "#")
	if !hasFragment {
		link, fragment = "", link
	}
	target, err := use.file.base.resolve(link)
	if err != nil {
		return nil
	}
	location := target.location()
	for _, t := range slices.Backward(r.types[shortName(use.name)]) {
		inFile := t.file.location() == location || t.file.base.location() == location
		if inFile && fullID("", t.id) == fragment || link != "" && t.id == use.name {
			return t.Type
		} else if inFile && found == nil {
			found = t.Type
		}
	}
	return found
}
