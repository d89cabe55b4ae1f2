package heapwalk

import (
	"maps"
	"runtime"
	"slices"
	"unsafe"
)

// An object is one allocation of the Go heap.
type object struct {
	base  uintptr        // zero for what is not on the heap
	span  unsafe.Pointer // the runtime's mspan: a run of objects of one size
	index uintptr        // the object's index in the span
}

// findObject is how the collector resolves a pointer. No public function can tell that two slices share an
// array, or that a pointer is outside the heap, where making a weak pointer would be fatal. The runtime
// promises to keep this function for outside callers.
//
//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOffset uintptr) (base uintptr, span unsafe.Pointer, index uintptr)

func objectAt(p unsafe.Pointer) (o object) {
	o.base, o.span, o.index = findObject(uintptr(p), 0, 0)
	return o
}

// sizeInSpan is the offset, in a span, of the size of its objects. The next word is the address at which the
// last object ends.
var sizeInSpan uintptr

// size returns the size of o. For a large object it leaves out the rest of the last page, because a pointer
// into that part is fatal.
func (o object) size() uintptr {
	return min(load[uintptr](unsafe.Add(o.span, sizeInSpan)), load[uintptr](unsafe.Add(o.span, sizeInSpan+wordSize))-o.base)
}

// findSizeInSpan sets sizeInSpan, by looking for the sizes of objects that fill their size classes.
func findSizeInSpan() bool {
	const searched = 16 * 8 // bytes; a span is larger
	var samples [][]byte
	for _, size := range []int{48, 1152, 40<<10 + 64} {
		samples = append(samples, make([]byte, size))
	}
	defer runtime.KeepAlive(samples)
	for ; sizeInSpan < searched; sizeInSpan += wordSize {
		if !slices.ContainsFunc(samples, func(sample []byte) bool {
			o := objectAt(unsafe.Pointer(&sample[0]))
			return o.base == 0 || o.size() != uintptr(len(sample))
		}) {
			return true
		}
	}
	return false
}

// A Table has a T for each address of the heap at which an object can start. An object that is allocated where
// a freed one was gets the same T, with its old contents.
type Table[T any] struct {
	pages    map[pageKey]*page[T]
	lastKey  pageKey
	lastPage *page[T]
	kept     int // how many pages the last Prune left
}

const pageSize = 32

type (
	page[T any] [pageSize]T
	pageKey     struct{ span, number uintptr }
)

// Of returns the T of the object that r is in.
func (t *Table[T]) Of(r Region) *T {
	if key := (pageKey{uintptr(r.object.span), r.object.index / pageSize}); key != t.lastKey {
		if t.lastKey, t.lastPage = key, t.pages[key]; t.lastPage == nil {
			if t.pages == nil {
				t.pages = map[pageKey]*page[T]{}
			}
			t.lastPage = new(page[T])
			t.pages[key] = t.lastPage
		}
	}
	return &t.lastPage[r.object.index%pageSize]
}

// Prune zeroes each T that is not needed, and frees the pages that have no needed T. It does nothing until the
// table has grown by half, so that its amortised cost for each object is constant.
func (t *Table[T]) Prune(needed func(*T) bool) {
	if 2*len(t.pages) < 3*t.kept {
		return
	}
	maps.DeleteFunc(t.pages, func(_ pageKey, p *page[T]) bool {
		unused := true
		for i := range p {
			if needed(&p[i]) {
				unused = false
			} else {
				p[i] = *new(T)
			}
		}
		return unused
	})
	t.kept, t.lastKey, t.lastPage = len(t.pages), pageKey{}, nil
}
