package document

import (
	"slices"
	"strings"
)

// A Kind is a primitive type, or a way to build a type from others.
type Kind string

// These are the kinds of type.
const (
	Null      Kind = "null"
	Boolean   Kind = "boolean"
	Int       Kind = "int"
	Long      Kind = "long"
	Float     Kind = "float"
	Double    Kind = "double"
	String    Kind = "string"
	File      Kind = "File"
	Directory Kind = "Directory"
	Any       Kind = "Any"
	Array     Kind = "array"
	Record    Kind = "record"
	Enum      Kind = "enum"
	Union     Kind = "union"
)

// A Type is the type of a parameter. Names have been resolved, so a record can contain itself.
type Type struct {
	Kind         Kind
	Items        *Type         // of an Array
	Fields       []*Parameter  // of a Record
	Symbols      []string      // of an Enum, without the identifiers of what contains them
	Alternatives []*Type       // of a Union; none is a Union
	InputBinding *InputBinding // of a Record or an Enum; or of an Array, for each of its items

	name         string // short; empty if it has none
	loadContents bool   // its InputBinding has loadContents
}

// String returns the type as a user would write it, such as "File[]?".
func (t *Type) String() string {
	switch {
	case t.name != "":
		return t.name
	case t.Kind == Array:
		return t.Items.String() + "[]"
	case t.Kind != Union:
		return string(t.Kind)
	case t.accepts(nil) && t.withoutNull() != t:
		return t.withoutNull().String() + "?"
	}
	names := make([]string, len(t.Alternatives))
	for i, alternative := range t.Alternatives {
		names[i] = alternative.String()
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func arrayOf(items *Type) *Type { return &Type{Kind: Array, Items: items} }

func optional(t *Type) *Type { return unionOf(&Type{Kind: Null}, t) }

func anyOrNull() *Type { return optional(&Type{Kind: Any}) }

// unionOf returns the union of one or more types, with null at most once.
func unionOf(types ...*Type) *Type {
	union, hasNull := &Type{Kind: Union}, false
	for _, t := range types {
		for _, alternative := range t.alternatives() {
			if alternative.Kind != Null || !hasNull {
				union.Alternatives = append(union.Alternatives, alternative)
			}
			hasNull = hasNull || alternative.Kind == Null
		}
	}
	if len(union.Alternatives) == 1 {
		return union.Alternatives[0]
	}
	return union
}

// alternatives returns those of a Union, and for any other type, the type itself.
func (t *Type) alternatives() []*Type {
	if t.Kind == Union {
		return t.Alternatives
	}
	return []*Type{t}
}

// withoutNull returns t without the alternative null, unless it has no other.
func (t *Type) withoutNull() *Type {
	others := slices.DeleteFunc(slices.Clone(t.Alternatives), func(a *Type) bool { return a.Kind == Null })
	if len(others) == 0 {
		return t
	}
	return unionOf(others...)
}

func (t *Type) isNumber() bool {
	return t.Kind == Int || t.Kind == Long || t.Kind == Float || t.Kind == Double
}
