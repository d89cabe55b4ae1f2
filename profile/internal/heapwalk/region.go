package heapwalk

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// A Region is what one pointer leads to: consecutive values of one type in one object, or a map.
type Region struct {
	Start unsafe.Pointer
	count uintptr
	shape *shape
	isMap bool

	object object
}

// Flat reports whether r has no pointers to follow. The memory of a flat region is never read.
func (r Region) Flat() bool { return !r.isMap && r.shape.flat }

// IsMap reports whether r is a map. Even the size of a map cannot be known without reading it.
func (r Region) IsMap() bool { return r.isMap }

// Opaque returns r as plain bytes, which are flat. r must not be a map.
func (r Region) Opaque() Region {
	r.count, r.shape = r.count*r.shape.size, opaque
	return r
}

// smallOffset allows for an object's header, and for tiny objects, which are packed together in one.
const smallOffset = 16

// Extent returns the offsets in its object at which r begins and ends. For a map they are an estimate.
func (r Region) Extent() (lo, hi uintptr) {
	if r.isMap {
		return 0, r.mapBytes()
	}
	lo = uintptr(r.Start) - r.object.base
	hi = lo + r.count*r.shape.size
	if r.shape.flat && lo > smallOffset {
		lo = 0 // a pointer to the tail of an array keeps the whole array alive
	}
	return lo, hi
}

// Outside appends to list the values of r that do not lie wholly between the offsets lo and hi.
func (r Region) Outside(lo, hi uintptr, list []Region) []Region {
	if r.isMap {
		return append(list, r)
	}
	start, end := r.Extent()
	size := r.shape.size
	if start < lo {
		before := r
		before.count = min((lo-start+size-1)/size, r.count)
		list = append(list, before)
	}
	if end > hi {
		inside := (max(hi, start) - start) / size
		r.Start, r.count = unsafe.Add(r.Start, inside*size), r.count-inside
		list = append(list, r)
	}
	return list
}

// Pointers calls visit on what each pointer in r leads to.
func (r Region) Pointers(visit func(Region)) {
	if !r.Flat() {
		pointers := r.shape.shapes.pointerMapOf(r.object)
		if r.isMap {
			r.mapPointers(&pointers, visit)
		} else {
			r.shape.scanEach(r.Start, r.count, &pointers, visit)
		}
	}
}

func (sh *shape) scanEach(p unsafe.Pointer, count uintptr, pointers *pointerMap, visit func(Region)) {
	for i := range count {
		sh.scan(unsafe.Add(p, i*sh.size), pointers, visit)
	}
}

// scan visits the pointers of the value at p. pointers is the map of the object that it is in.
func (sh *shape) scan(p unsafe.Pointer, pointers *pointerMap, visit func(Region)) {
	switch sh.kind {
	case reflect.Pointer:
		Region{Start: pointers.follow(p), count: 1, shape: sh.elem}.reach(visit)
	case reflect.Slice:
		Region{Start: pointers.follow(p), count: load[uintptr](unsafe.Add(p, 2*wordSize)), shape: sh.elem}.reach(visit)
	case reflect.String:
		Region{Start: pointers.follow(p), count: load[uintptr](unsafe.Add(p, wordSize)), shape: opaque}.reach(visit)
	case reflect.Map:
		if header := (Region{Start: pointers.follow(p), count: 1, shape: headerShape}); header.locate() {
			header.shape, header.isMap = sh, true
			visit(header)
		}
	case reflect.Array:
		sh.elem.scanEach(p, uintptr(sh.typ.Len()), pointers, visit)
	case reflect.Struct:
		for _, f := range sh.fields {
			f.scan(unsafe.Add(p, f.offset), pointers, visit)
		}
	case reflect.Interface:
		sh.scanInterface(p, pointers, visit)
	}
}

func (sh *shape) scanInterface(p unsafe.Pointer, pointers *pointerMap, visit func(Region)) {
	dataWord := unsafe.Add(p, wordSize)
	typeWord, data := load[uintptr](p), pointers.follow(dataWord)
	if typeWord == 0 || data == nil {
		return
	}
	switch inner := sh.shapes.dynamicShape(typeWord, sh.hasMethods); {
	case inner == nil:
	case inner.direct:
		if !inner.flat {
			inner.scan(dataWord, pointers, visit)
		}
	case inner.size != wordSize || !inner.flat: // a boxed number is too small to count
		Region{Start: data, count: 1, shape: inner}.reach(visit)
	}
}

// reach calls visit on r, if it is on the heap.
func (r Region) reach(visit func(Region)) {
	if r.locate() {
		visit(r)
	}
}

// locate finds the object that r is in, and cuts r to end within it. It reports whether anything is left.
func (r *Region) locate() bool {
	size := r.shape.size
	if r.Start == nil || r.count == 0 || size == 0 || !r.shape.flat && uintptr(r.Start)%wordSize != 0 {
		return false
	}
	if r.object = objectAt(r.Start); r.object.base == 0 {
		return false
	}
	room := r.object.base + r.object.size() - uintptr(r.Start)
	if overflow, bytes := bits.Mul(uint(r.count), uint(size)); overflow != 0 || bytes > uint(room) {
		r.count = room / size
	}
	return r.count > 0
}
