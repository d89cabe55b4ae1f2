// Package heapwalk follows the pointers in Go values, so that the profiler can size them.
//
// A walk goes from one [Region] to the next: a region is the values that one pointer leads to, within one
// object of the heap. [Shapes] knows where the pointers are in each type, and gives the first region. A [Table]
// lets the caller keep data for each object. Apart from sizing, [Variables] finds the variables that operands
// may share.
//
// A walk leaves out what is not on the heap. It does not look inside channels, functions or any struct that
// holds a lock or an atomic variable, because such data is shared and belongs to no one task. It is safe to
// walk values that other goroutines are changing; load.go says why.
package heapwalk

import (
	"reflect"
	"sync"

	"github.com/tarai/tarai/profile/internal/library"
)

// A shape says where the pointers are in a type.
type shape struct {
	typ        reflect.Type
	kind       reflect.Kind
	size       uintptr
	flat       bool // it has no pointers to follow
	direct     bool // an interface holds the value itself, rather than a pointer to it
	hasMethods bool // it is an interface type with methods
	elem       *shape
	group      *shape  // for a map, the shape of its groups of entries
	fields     []field // for a struct, the fields that are not flat
	shapes     *Shapes
}

type field struct {
	offset uintptr
	*shape
}

// Shapes caches the layouts of the types that it has met. Its zero value is ready to use, by one goroutine at a
// time.
type Shapes struct {
	known   map[reflect.Type]*shape
	dynamic map[typeWord]*shape // the types that have been found in interfaces
	tiles   map[uintptr][]bool  // the results of tileOf, by the address of a type
}

// A typeWord is the first word of an interface.
type typeWord struct {
	address    uintptr
	hasMethods bool
}

// Supported reports whether this release of Go lays out its heap as the package expects. If it does not,
// nothing else in the package may be used.
var Supported = sync.OnceValue(func() bool {
	return len(compiledTypes()) > 0 && findSizeInSpan() && findPointerMaps() && mapsAreSupported()
})

// opaque is the shape of a byte.
var opaque = &shape{size: 1, flat: true}

// Of returns the region of the variable that pointer points to.
func (s *Shapes) Of(pointer any) Region {
	v := reflect.ValueOf(pointer)
	return Region{Start: v.UnsafePointer(), count: 1, shape: s.shapeOf(v.Type().Elem())}
}

// dynamicShape returns the shape of an interface's value, or nil if the interface's first word is not a type.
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
		if !isConcurrent(t) {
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

// isConcurrent reports whether values of type t are meant for concurrent use. That is so for the types of sync,
// of the atomic packages and of Tarai's internals, for a pointer to a type of sync, and for a struct or an
// array that contains any of these.
func isConcurrent(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isConcurrent(t.Elem())
	case reflect.Pointer:
		return t.Elem().PkgPath() == "sync"
	case reflect.Struct:
		for f := range t.Fields() {
			if isConcurrent(f.Type) {
				return true
			}
		}
	}
	pkg := t.PkgPath()
	return pkg == "sync" || pkg == "sync/atomic" || pkg == "go.uber.org/atomic" || library.IsInternal(pkg)
}
