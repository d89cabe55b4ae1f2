package heapwalk

// An object may be read with the wrong shape, if it was reached through a slice, interface or map that was half
// written. A number that is then mistaken for a pointer crashes the process, in findObject or in the collector.
// So a word is followed only if the collector's own map of the object says that it is a pointer. The walk
// therefore holds and resolves only values that the collector would.
//
// For small objects, the runtime keeps that map as a bitmap at the end of the span. For a larger object it
// keeps the type, in the object's header, or in the span if the object has a span to itself.

import (
	"reflect"
	"runtime"
	"slices"
	"unsafe"
)

const (
	spanPage         = 8 << 10
	maxBitmapObject  = 8 * wordSize * wordSize
	objectHeaderSize = 8
	// classBeforeSize is how many bytes a span's class lies before the size of its objects. The lowest bit of
	// the class is set if the objects have no pointers. The other bits are zero if the span has one large
	// object.
	classBeforeSize = 6
)

// These are set by findPointerMaps.
var (
	typeInSpan uintptr // the offset at which a span has the type of its large object
	spanMarks  uintptr // how many bytes follow the bitmap, in a span of objects of at least 16 bytes
)

// A pointerMap says which words of one object are pointers. The zero value accepts every word, and is for a
// variable whose type is known to be right.
type pointerMap struct {
	checked bool
	start   uintptr // the address of the word that bitmap or tile begins with
	bitmap  uintptr // the address of the span's bitmap, or zero
	tile    []bool  // a pattern that repeats to the end of the object
}

// pointerMapOf returns the map of o, or the zero map if o is not on the heap.
func (s *Shapes) pointerMapOf(o object) pointerMap {
	if o.base == 0 {
		return pointerMap{}
	}
	m := pointerMap{checked: true, start: o.base}
	switch class, size := load[uint8](unsafe.Add(o.span, sizeInSpan-classBeforeSize)), o.size(); {
	case class&1 != 0:
	case size <= maxBitmapObject:
		m.start = o.base &^ (spanPage - 1)
		if m.bitmap = m.start + spanPage - spanPage/wordSize/8; size >= 16 {
			m.bitmap -= spanMarks
		}
	case class == 0:
		m.tile = s.tileOf(load[uintptr](unsafe.Add(o.span, typeInSpan)))
	default:
		m.start, m.tile = o.base+objectHeaderSize, s.tileOf(loadAt(o.base))
	}
	return m
}

// isPointer reports whether the word at p, which must be in the object, is a pointer.
func (m *pointerMap) isPointer(p unsafe.Pointer) bool {
	const wordBits = 8 * wordSize
	word := (uintptr(p) - m.start) / wordSize
	switch {
	case !m.checked:
		return true
	case m.bitmap != 0:
		return loadAt(m.bitmap+word/wordBits*wordSize)>>(word%wordBits)&1 != 0
	}
	return uintptr(p) >= m.start && len(m.tile) > 0 && m.tile[word%uintptr(len(m.tile))]
}

// follow returns the pointer at p, or nil if that word is not a pointer.
func (m *pointerMap) follow(p unsafe.Pointer) unsafe.Pointer {
	if !m.isPointer(p) {
		return nil
	}
	return loadPointer(p)
}

// tileOf returns which words are pointers in the type that the runtime has noted for an object, or in its element if it is an array.
func (s *Shapes) tileOf(typeAddress uintptr) []bool {
	tile, known := s.tiles[typeAddress]
	if !known && typeAddress != 0 {
		t := typeAt(loadPointer(unsafe.Pointer(&typeAddress)))
		for t.Kind() == reflect.Array {
			t = t.Elem()
		}
		tile = make([]bool, t.Size()/wordSize)
		markPointers(t, tile)
		s.tiles[typeAddress] = tile
	}
	return tile
}

func markPointers(t reflect.Type, words []bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Slice, reflect.String, reflect.Map, reflect.Chan, reflect.Func:
		words[0] = true
	case reflect.Interface:
		words[1] = true
	case reflect.Array:
		for at, size := uintptr(0), t.Elem().Size(); size >= wordSize && at < t.Size(); at += size {
			markPointers(t.Elem(), words[at/wordSize:])
		}
	case reflect.Struct:
		for f := range t.Fields() {
			markPointers(f.Type, words[f.Offset/wordSize:])
		}
	}
}

// findPointerMaps reports whether this release of Go keeps the maps as this file expects.
func findPointerMaps() bool {
	type probe struct {
		_ *int
		_ [2]uintptr
	}
	var samples [][]probe
	for _, n := range []int{1, 2, 5, 10, 21, 100, 10_000} {
		samples = append(samples, make([]probe, n))
	}
	defer runtime.KeepAlive(samples)
	objectOf := func(sample []probe) object { return objectAt(unsafe.Pointer(&sample[0])) }

	// Compare the addresses of types as numbers, because a wrong one must not be used as a type.
	probeType, large := reflect.ValueOf(reflect.TypeFor[probe]()).Pointer(), objectOf(samples[6])
	for typeInSpan = sizeInSpan; load[uintptr](unsafe.Add(large.span, typeInSpan)) != probeType; typeInSpan += wordSize {
		if typeInSpan > sizeInSpan+8*wordSize {
			return false
		}
	}
	var shapes Shapes
	shapes.init()
	isMisread := func(sample []probe) bool {
		o := objectOf(sample)
		if o.size() > maxBitmapObject && o != large && loadAt(o.base) != probeType {
			return true
		}
		m := shapes.pointerMapOf(o)
		for word := range uintptr(3 * len(sample)) {
			if m.isPointer(unsafe.Add(unsafe.Pointer(&sample[0]), word*wordSize)) != (word%3 == 0) {
				return true
			}
		}
		return false
	}
	for _, spanMarks = range []uintptr{128, 0} { // with the Green Tea collector, and without
		if !slices.ContainsFunc(samples, isMisread) {
			return true
		}
	}
	return false
}
