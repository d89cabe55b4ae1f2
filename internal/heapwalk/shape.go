// Package heapwalk follows the pointers in Go values, for the profiler to size them.
//
// It leaves out what is not on the heap, and does not look inside channels, functions or
// anything that holds a lock or an atomic variable: others may be changing that.
package heapwalk

import (
	"reflect"
	"strings"
)

// A shape says where the pointers are in a type.
type shape struct {
	typ       reflect.Type
	kind      reflect.Kind
	size      uintptr
	flat      bool // it has none to follow
	key, elem *shape
	fields    []field // those that are not flat
	shapes    *Shapes
}

type field struct {
	offset uintptr
	*shape
}

// Shapes remembers the types that it has met. Its zero value is ready for one goroutine to use.
type Shapes struct{ known map[reflect.Type]*shape }

var opaque = &shape{size: 1, flat: true}

// Of returns the variable that pointer points to.
func (s *Shapes) Of(pointer any) Region {
	v := reflect.ValueOf(pointer)
	return Region{Start: v.UnsafePointer(), count: 1, shape: s.shapeOf(v.Type().Elem())}
}

func (s *Shapes) shapeOf(t reflect.Type) *shape {
	if known := s.known[t]; known != nil {
		return known
	}
	if s.known == nil {
		s.known = map[reflect.Type]*shape{}
	}
	sh := &shape{typ: t, kind: t.Kind(), size: t.Size(), shapes: s}
	s.known[t] = sh
	switch t.Kind() {
	case reflect.String, reflect.Interface:
	case reflect.Pointer, reflect.Slice:
		sh.elem = s.shapeOf(t.Elem())
	case reflect.Map:
		sh.key, sh.elem = s.shapeOf(t.Key()), s.shapeOf(t.Elem())
	case reflect.Array:
		sh.elem = s.shapeOf(t.Elem())
		sh.flat = sh.elem.flat || t.Len() == 0
	case reflect.Struct:
		if !isGuard(t) {
			for f := range t.Fields() {
				if inner := s.shapeOf(f.Type); !inner.flat {
					sh.fields = append(sh.fields, field{f.Offset, inner})
				}
			}
		}
		sh.flat = len(sh.fields) == 0
	default:
		sh.flat = true
	}
	return sh
}

// isGuard reports whether t is a type that is used concurrently, or has a field that is or points to one.
func isGuard(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isGuard(t.Elem())
	case reflect.Pointer:
		return t.Elem().PkgPath() == "sync"
	case reflect.Struct:
		for f := range t.Fields() {
			if isGuard(f.Type) {
				return true
			}
		}
	}
	pkg := t.PkgPath()
	return pkg == "sync" || pkg == "sync/atomic" || pkg == "go.uber.org/atomic" || strings.HasSuffix(pkg, "/tarai/internal/core")
}
