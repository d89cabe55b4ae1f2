package heapwalk

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// A Region is what one pointer leads to: values side by side in one object, or a map.
type Region struct {
	Start unsafe.Pointer
	count uintptr
	shape *shape
	isMap bool

	object object
}

// Flat reports whether r has no pointers to follow. Such a region, or an opaque one, is never read.
func (r Region) Flat() bool { return !r.isMap && r.shape.flat }

// IsMap reports whether r is a map, of which not even the size is known without reading it.
func (r Region) IsMap() bool { return r.isMap }

// Opaque returns r, which is not a map, as plain bytes.
func (r Region) Opaque() Region {
	r.count, r.shape = r.count*r.shape.size, opaque
	return r
}

// smallOffset allows for an object's header, and for tiny objects, which share one.
const smallOffset = 16

// Extent returns the offsets in its object at which r begins and ends. For a map they are an estimate.
func (r Region) Extent() (lo, hi uintptr) {
	if r.isMap {
		const header, group = 48, 8
		slots := uintptr(1) << bits.Len(uint(max(r.asMap().Len()*8/7, group)-1))
		return 0, header + slots*(r.shape.key.size+r.shape.elem.size+1)
	}
	lo = uintptr(r.Start) - r.object.base
	hi = lo + r.count*r.shape.size
	if r.shape.flat && lo > smallOffset {
		lo = 0 // the tail of an array keeps all of it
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

func (r Region) asMap() reflect.Value {
	return reflect.NewAt(r.shape.typ, unsafe.Pointer(new(r.Start))).Elem()
}

// Pointers calls visit on what each pointer in r leads to.
func (r Region) Pointers(visit func(Region)) {
	sh := r.shape
	switch {
	case r.isMap && sh.key.flat && sh.elem.flat:
	case r.isMap:
		key, elem := reflect.New(sh.key.typ), reflect.New(sh.elem.typ)
		for entry := r.asMap().MapRange(); entry.Next(); {
			key.Elem().SetIterKey(entry)
			elem.Elem().SetIterValue(entry)
			sh.key.scan(key.UnsafePointer(), visit)
			sh.elem.scan(elem.UnsafePointer(), visit)
		}
	case !sh.flat:
		for i := range r.count {
			sh.scan(unsafe.Add(r.Start, i*sh.size), visit)
		}
	}
}

func (sh *shape) scan(p unsafe.Pointer, visit func(Region)) {
	switch sh.kind {
	case reflect.Pointer:
		Region{Start: *(*unsafe.Pointer)(p), count: 1, shape: sh.elem}.reach(visit)
	case reflect.Slice:
		s := *(*[]struct{})(p)
		Region{Start: unsafe.Pointer(unsafe.SliceData(s)), count: uintptr(cap(s)), shape: sh.elem}.reach(visit)
	case reflect.String:
		s := *(*string)(p)
		Region{Start: unsafe.Pointer(unsafe.StringData(s)), count: uintptr(len(s)), shape: opaque}.reach(visit)
	case reflect.Map:
		Region{Start: *(*unsafe.Pointer)(p), count: 1, shape: sh, isMap: true}.reach(visit)
	case reflect.Array:
		Region{Start: p, count: uintptr(sh.typ.Len()), shape: sh.elem}.Pointers(visit)
	case reflect.Struct:
		for _, f := range sh.fields {
			f.scan(unsafe.Add(p, f.offset), visit)
		}
	case reflect.Interface:
		sh.scanInterface(p, visit)
	}
}

func (sh *shape) scanInterface(p unsafe.Pointer, visit func(Region)) {
	v := reflect.NewAt(sh.typ, p).Elem().Elem()
	if !v.IsValid() {
		return
	}
	inner, word := sh.shapes.shapeOf(v.Type()), unsafe.Add(p, unsafe.Sizeof(p))
	switch {
	case inner.size != unsafe.Sizeof(p):
		Region{Start: *(*unsafe.Pointer)(word), count: 1, shape: inner}.reach(visit)
	case inner.kind == reflect.Pointer:
		inner.scan(word, visit)
	case !inner.flat: // only reflect knows whether the word is the value or points to it
		value := reflect.New(inner.typ)
		value.Elem().Set(v)
		inner.scan(value.UnsafePointer(), visit)
	}
}

// reach calls visit on r, if it is on the heap.
func (r Region) reach(visit func(Region)) {
	if r.Start != nil && r.count*r.shape.size != 0 {
		if r.object = objectAt(r.Start); r.object.base != 0 {
			visit(r)
		}
	}
}
