// Package heapwalk follows the pointers in Go values, for the profiler to size them.
//
// It leaves out what is not on the heap, and does not look inside channels, functions or
// anything that holds a lock or an atomic variable: that is shared, and no one task's.
// It is safe to use while other goroutines change the values.
package heapwalk

import (
	"reflect"
	"strings"
	"sync"
)

// A shape says where the pointers are in a type.
type shape struct {
	typ        reflect.Type
	kind       reflect.Kind
	size       uintptr
	flat       bool // it has none to follow
	direct     bool // an interface holds it in place of a pointer to it
	hasMethods bool // of an interface
	elem       *shape
	group      *shape  // of a map
	fields     []field // those that are not flat
	shapes     *Shapes
}

type field struct {
	offset uintptr
	*shape
}

// Shapes remembers the types that it has met. Its zero value is ready for one goroutine to use.
type Shapes struct {
	known   map[reflect.Type]*shape
	dynamic map[typeWord]*shape
	tiles   map[uintptr][]bool // by the address of a type
}

// A typeWord is the first word of an interface.
type typeWord struct {
	address    uintptr
	hasMethods bool
}

// Supported reports whether this release of Go lays out its heap as the package expects. If it does
// not, nothing else here may be used.
var Supported = sync.OnceValue(func() bool {
	return len(compiledTypes()) > 0 && findSizeInSpan() && findPointerMaps() && mapsAreLegible()
})

var opaque = &shape{size: 1, flat: true}

// Of returns the variable that pointer points to.
func (s *Shapes) Of(pointer any) Region {
	v := reflect.ValueOf(pointer)
	return Region{Start: v.UnsafePointer(), count: 1, shape: s.shapeOf(v.Type().Elem())}
}

// dynamicShape returns the shape of an interface's value, or nil if its first word is no type.
func (s *Shapes) dynamicShape(address uintptr, hasMethods bool) *shape {
	word := typeWord{address, hasMethods}
	if known := s.dynamic[word]; known != nil {
		return known
	}
	t := dynamicType(address, hasMethods)
	if t == nil {
		return nil
	}
	sh := s.shapeOf(t)
	if sh.size == wordSize {
		zero := reflect.Zero(t).Interface()
		sh.direct = wordsOf(&zero)[1] == nil
	}
	s.dynamic[word] = sh
	return sh
}

func (s *Shapes) init() {
	s.known, s.dynamic, s.tiles = map[reflect.Type]*shape{}, map[typeWord]*shape{}, map[uintptr][]bool{}
}

func (s *Shapes) shapeOf(t reflect.Type) *shape {
	if known := s.known[t]; known != nil {
		return known
	}
	if s.known == nil {
		s.init()
	}
	sh := &shape{typ: t, kind: t.Kind(), size: t.Size(), shapes: s}
	s.known[t] = sh
	switch t.Kind() {
	case reflect.String:
	case reflect.Interface:
		sh.hasMethods = t.NumMethod() > 0
	case reflect.Pointer, reflect.Slice:
		sh.elem = s.shapeOf(t.Elem())
	case reflect.Map:
		if group := groupTypeOf(t); group != nil {
			sh.group = s.shapeOf(group)
		}
		sh.flat = sh.group == nil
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
