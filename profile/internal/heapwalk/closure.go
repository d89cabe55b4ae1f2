package heapwalk

import (
	"context"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"unsafe"
)

const (
	// maxClosures is how many closures are searched for one function.
	maxClosures = 8
	// tinyBlock is the size of the objects in which the allocator packs smaller ones that have no pointers.
	tinyBlock = 16
)

// ClosureOf returns the address of a function's closure.
func ClosureOf(function any) unsafe.Pointer { return wordsOf(&function)[1] }

// AddCaptured adds the numbers that function can reach through its closure. Those are the numbers in the
// objects that the closure points to, such as a variable captured by reference or the length of a map, and the
// first word of each object that those objects point to. It does the same for the functions that the closure
// has captured.
//
// A closure has no type, so nothing shows which numbers a lock guards. AddCaptured leaves out slices, and
// contexts of the same type as task.
func (v *Variables) AddCaptured(task context.Context, shapes *Shapes, function any) {
	if shapes.known == nil {
		shapes.init()
	}
	s := closureScan{shapes, load[uintptr](unsafe.Pointer(&task))}
	// Enclosing functions come first. They are the same at every fork, so their words keep their indexes in the
	// list.
	for _, closure := range slices.Backward(s.closuresFrom(ClosureOf(function))) {
		s.pointers(closure, maxVariables, func(captured unsafe.Pointer) {
			if isClosure(captured) {
				return
			}
			s.words(captured, maxVariables/2, v.add, func(next unsafe.Pointer) {
				v.Table = v.Table || next != nil && next == syncMapHasher()
				s.words(next, 1, v.add, func(unsafe.Pointer) {})
			})
		})
	}
}

// syncMapHasher returns the hash function that every sync.Map points to once it has been used, or nil if there is none.
var syncMapHasher = sync.OnceValue(func() unsafe.Pointer {
	var m sync.Map
	m.Store(0, 0)
	field := reflect.ValueOf(&m).Elem()
	for _, name := range []string{"m", "keyHash"} {
		if field.Kind() != reflect.Struct {
			return nil
		}
		field = field.FieldByName(name)
	}
	if field.Kind() != reflect.Func {
		return nil
	}
	return loadPointer(field.Addr().UnsafePointer())
})

// A closureScan reads objects whose types are not known.
type closureScan struct {
	shapes      *Shapes
	taskMethods uintptr // the first word of a context that is a task
}

// closuresFrom returns first, and the closures that it has captured by value or by reference, directly or through each other.
func (s closureScan) closuresFrom(first unsafe.Pointer) []unsafe.Pointer {
	closures := append(make([]unsafe.Pointer, 0, maxClosures), first)
	add := func(p unsafe.Pointer) {
		if len(closures) < maxClosures && !slices.Contains(closures, p) && isClosure(p) {
			closures = append(closures, p)
		}
	}
	for i := 0; i < len(closures); i++ { //nolint:intrange // closures grows in the loop
		s.pointers(closures[i], maxVariables, func(captured unsafe.Pointer) {
			add(captured)
			s.pointers(captured, 1, add)
		})
	}
	return closures
}

// isClosure reports whether p is an object on the heap that begins with the address of code.
func isClosure(p unsafe.Pointer) bool {
	if p == nil || objectAt(p).base != uintptr(p) {
		return false
	}
	code := load[uintptr](p)
	function := runtime.FuncForPC(code)
	return function != nil && function.Entry() == code
}

func (s closureScan) pointers(p unsafe.Pointer, limit uintptr, pointer func(unsafe.Pointer)) {
	s.words(p, limit, func(Word) {}, pointer)
}

// words calls number or pointer for each of at most limit words, starting at p. It does nothing unless p is on
// the heap.
func (s closureScan) words(p unsafe.Pointer, limit uintptr, number func(Word), pointer func(unsafe.Pointer)) {
	o := objectAt(p)
	if o.base == 0 {
		return
	}
	p = unsafe.Add(p, -int(uintptr(p)%wordSize))
	pointers, count := s.shapes.pointerMapOf(o), (o.base+o.size()-uintptr(p))/wordSize
	at := func(i uintptr) unsafe.Pointer { return unsafe.Add(p, i*wordSize) }
	isNumber := func(i uintptr) bool { return i < count && !pointers.isPointer(at(i)) }
	plain := pointers.bitmap == 0 && pointers.tile == nil
	if plain && o.size() <= tinyBlock {
		// Repeat the last word, so that a variable gives the same number of words wherever it is in the block.
		for i := range min(tinyBlock/wordSize, limit) {
			number(Word{Address: uintptr(at(min(i, count-1))), Plain: true, Doubtful: i > 0})
		}
		return
	}
	for i := uintptr(0); i < min(count, limit); i++ {
		if isNumber(i) {
			if load[uintptr](at(i)) == s.taskMethods {
				i++
			} else {
				number(Word{Address: uintptr(at(i)), Plain: plain})
			}
		} else if target := loadPointer(at(i)); isNumber(i+1) && isNumber(i+2) && isSlice(target, load[uintptr](at(i+1)), load[uintptr](at(i+2))) {
			i += 2
		} else {
			pointer(target)
		}
	}
}

// isSlice reports whether a pointer and the two numbers after it could be a slice that is not empty.
func isSlice(array unsafe.Pointer, length, capacity uintptr) bool {
	o := objectAt(array)
	return o.base != 0 && 0 < length && length <= capacity && capacity <= o.size()
}
