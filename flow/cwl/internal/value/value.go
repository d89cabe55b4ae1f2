// Package value has helpers for CWL's data, which are those of JSON.
//
// A value is nil, a bool, an int64, a float64, a string, a []any or an [Object]. Values are shared among tasks, so
// code changes only a list or an object that it has made itself.
package value

import (
	"maps"
	"slices"
)

// An Object is a record, a File, a Directory, or the inputs or outputs of a process.
type Object = map[string]any

// The classes of the objects that stand for files.
const (
	File      = "File"
	Directory = "Directory"
)

// AsFile returns v as an object, if it is a File or a Directory.
func AsFile(v any) (Object, bool) {
	o, _ := v.(Object)
	class := String(o, "class")
	return o, class == File || class == Directory
}

// IsDirectory reports whether o is a Directory.
func IsDirectory(o Object) bool { return String(o, "class") == Directory }

// String returns a field of o, or "" if that is not a string.
func String(o Object, field string) string {
	s, _ := o[field].(string)
	return s
}

// List returns v if it is a list, no items if it is nil, and otherwise a list of v alone.
func List(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

// Fields returns the names of o's fields, in order.
func Fields(o Object) []string { return slices.Sorted(maps.Keys(o)) }

// MapFiles returns a copy of v in which change has replaced each File and Directory that is not inside another. It
// visits them in a fixed order, and gives change a shallow copy, which that may modify and return.
//
// A list of scalars is not copied, because every item of a scatter may be given the same long one.
func MapFiles(v any, change func(Object) (Object, error)) (_ any, err error) {
	if file, ok := AsFile(v); ok {
		return change(maps.Clone(file))
	} else if IsScalarList(v) {
		return v, nil
	}
	switch v := v.(type) {
	case []any:
		mapped := make([]any, len(v))
		for i, item := range v {
			if mapped[i], err = MapFiles(item, change); err != nil {
				return nil, err
			}
		}
		return mapped, nil
	case Object:
		mapped := make(Object, len(v))
		for _, field := range Fields(v) {
			if mapped[field], err = MapFiles(v[field], change); err != nil {
				return nil, err
			}
		}
		return mapped, nil
	}
	return v, nil
}

// IsScalarList reports whether v is a list that holds no list and no object.
func IsScalarList(v any) bool {
	list, ok := v.([]any)
	for _, item := range list {
		switch item.(type) {
		case []any, Object:
			return false
		}
	}
	return ok
}

// MapAllFiles is like [MapFiles], but also visits the secondary files and the listing of what change returns.
func MapAllFiles(v any, change func(Object) (Object, error)) (any, error) {
	return MapFiles(v, func(file Object) (_ Object, err error) {
		if file, err = change(file); err != nil {
			return nil, err
		}
		for _, field := range []string{"secondaryFiles", "listing"} {
			if file[field] != nil {
				if file[field], err = MapAllFiles(file[field], change); err != nil {
					return nil, err
				}
			}
		}
		return file, nil
	})
}

// With returns a copy of o, which may be nil, in which a field is v.
func With(o Object, field string, v any) Object {
	changed := make(Object, len(o)+1)
	maps.Copy(changed, o)
	changed[field] = v
	return changed
}

// Number returns v as a float64, if it is a number.
func Number(v any) (float64, bool) {
	if n, ok := v.(int64); ok {
		return float64(n), true
	}
	x, ok := v.(float64)
	return x, ok
}

// Kind names the type of a value that is not nil, for a message.
func Kind(v any) string {
	switch v.(type) {
	case bool:
		return "true or false"
	case string:
		return "a string"
	case []any:
		return "a list"
	case Object:
		return "an object"
	}
	return "a number"
}
