package codec

// This file mirrors the rules by which the CBOR library encodes a type, in order to reject types of which the
// library would lose a part.

import (
	"cmp"
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// tagOf returns the name and the options in the tag that the library reads.
func tagOf(f reflect.StructField) (name string, options []string) {
	parts := strings.Split(cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json")), ",")
	return parts[0], parts[1:]
}

// isExcluded reports whether the program has deliberately excluded a field from the encoding.
func isExcluded(f reflect.StructField) bool { return f.Name == "_" || f.Tag.Get("cbor") == "-" }

// isEncoded reports whether the library writes a field.
func isEncoded(f reflect.StructField) bool {
	return !isExcluded(f) && cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json")) != "-" &&
		(f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct)
}

// flattened returns the struct whose fields are written in place of f, or nil if there is none.
func flattened(f reflect.StructField) reflect.Type {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if name, _ := tagOf(f); !f.Anonymous || name != "" || t.Kind() != reflect.Struct {
		return nil
	}
	return t
}

func implements[I any](t reflect.Type) bool {
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[I]())
}

func encodesItself(t reflect.Type) bool {
	return implements[cbor.Marshaler](t) || implements[encoding.BinaryMarshaler](t)
}

// opaque reports whether a value is written whole, and not field by field.
func opaque(t reflect.Type) bool {
	return t == reflect.TypeFor[big.Int]() || t.Kind() != reflect.Pointer && encodesItself(t)
}

// CheckType returns an error if some part of a value of type t would not reach another process. It accepts nil.
func CheckType(t reflect.Type) error { return checkType(t, map[reflect.Type]bool{}) }

// checkType is CheckType for a type that may be recursive. The types in seen are not checked again.
func checkType(t reflect.Type, seen map[reflect.Type]bool) error {
	if t == nil || seen[t] {
		return nil
	}
	seen[t] = true
	if opaque(t) {
		return checkOpaque(t)
	}
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("a %v cannot be sent to another process", t)
	case reflect.Map:
		return cmp.Or(checkType(t.Key(), seen), checkType(t.Elem(), seen))
	case reflect.Pointer, reflect.Slice, reflect.Array:
		if t.Kind() != reflect.Pointer && t.Elem().Kind() == reflect.Uint8 && implements[encoding.BinaryUnmarshaler](t) {
			return fmt.Errorf("%v has UnmarshalBinary, but no MarshalBinary to make its input", t)
		}
		return checkType(t.Elem(), seen)
	case reflect.Struct:
		c := structCheck{outer: t, seen: seen, keys: map[fieldKey]string{}}
		return c.fields([]reflect.Type{t}, "")
	}
	return nil
}

// checkOpaque checks that a type which encodes itself can also decode itself, and has not merely inherited
// the methods of an embedded field.
func checkOpaque(t reflect.Type) error {
	if implements[cbor.Marshaler](t) && !implements[cbor.Unmarshaler](t) {
		return fmt.Errorf("%v has MarshalCBOR, but no UnmarshalCBOR", t)
	}
	if implements[encoding.BinaryMarshaler](t) && !implements[encoding.BinaryUnmarshaler](t) && !implements[cbor.Unmarshaler](t) {
		return fmt.Errorf("%v has MarshalBinary, but no UnmarshalBinary", t)
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		switch {
		case !f.Anonymous || !encodesItself(f.Type):
		case t.NumField() > 1:
			return fmt.Errorf("%v would be encoded as its embedded %s alone: give that field a name", t, f.Name)
		case f.Type.Kind() == reflect.Struct:
			return checkOpaque(f.Type)
		case t.Implements(reflect.TypeFor[encoding.BinaryUnmarshaler]()), t.Implements(reflect.TypeFor[cbor.Unmarshaler]()):
			return fmt.Errorf("%v would be decoded through its embedded pointer %s, which is then nil: give that field a name", t, f.Name)
		}
	}
	return nil
}

// A structCheck checks one struct, with the embedded structs whose fields share its CBOR map.
type structCheck struct {
	outer reflect.Type
	seen  map[reflect.Type]bool
	keys  map[fieldKey]string // for each key in the CBOR map, the path of the field that uses it
}

type fieldKey struct {
	name  string
	isInt bool
}

func keyOf(f reflect.StructField) fieldKey {
	name, options := tagOf(f)
	if n, err := strconv.Atoi(name); err == nil && slices.Contains(options, "keyasint") {
		return fieldKey{strconv.Itoa(n), true}
	}
	return fieldKey{name: cmp.Or(name, f.Name)}
}

// fields checks the fields of the last struct in nesting, where each struct embeds the next. The path from
// the outer struct to those fields is prefix.
func (c structCheck) fields(nesting []reflect.Type, prefix string) (err error) {
	for f := range nesting[len(nesting)-1].Fields() {
		path, key, inner := prefix+f.Name, keyOf(f), flattened(f)
		switch {
		case isExcluded(f):
		case !isEncoded(f) && f.IsExported():
			err = c.lost(path, "remove its `json:\"-\"`, or tag it `cbor:\"-\"` too if that is meant")
		case !isEncoded(f):
			err = c.lost(path, "export it, or tag it `cbor:\"-\"`")
		case inner != nil && (opaque(inner) || implements[cbor.Unmarshaler](inner) || slices.Contains(nesting, inner)):
			err = c.lost(path, "give it a name")
		case inner != nil:
			err = c.fields(append(slices.Clip(nesting), inner), path+".")
		case c.keys[key] != "":
			err = c.lost(c.keys[key]+" or "+path, fmt.Sprintf("both are encoded as %q, so tag one with another name, as in `cbor:\"%s2\"`", key.name, key.name))
		default:
			c.keys[key], err = path, checkType(f.Type, c.seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c structCheck) lost(path, advice string) error {
	return fmt.Errorf("the field %s of %v would be lost: %s", path, c.outer, advice)
}
