package heapwalk

import (
	"context"
	"reflect"
	"runtime/debug"
	"unsafe"
)

// Variables are the words through which the operands of one fork might tell each other something.
// They hold addresses as numbers, and so keep nothing alive.
type Variables struct {
	Words []uintptr
	// Table is set if there is also a concurrent table, which is too large to watch.
	Table bool
}

const (
	maxVariables = 512
	// maxHops is how many pointers may lead to a variable.
	maxHops = 3
	// maxVisits bounds a walk through large or cyclic data.
	maxVisits = 256
)

// AddGuarded adds the atomic variables that can be reached from *pointer, and the fields of structs
// that have a lock. It follows pointers, and no slices, maps or interfaces.
func (v *Variables) AddGuarded(pointer any) {
	value, visits := reflect.ValueOf(pointer), 0
	var visit func(p unsafe.Pointer, t reflect.Type, hops int, locked bool)
	visit = func(p unsafe.Pointer, t reflect.Type, hops int, locked bool) {
		if visits++; visits > maxVisits || p == nil {
			return
		}
		switch kind := t.Kind(); {
		case t.PkgPath() == "sync":
			v.Table = v.Table || t.Name() == "Map"
		case t.PkgPath() == "sync/atomic":
			v.add(uintptr(p))
		case kind == reflect.Struct:
			locked = locked || hasLock(t)
			for f := range t.Fields() {
				visit(unsafe.Add(p, f.Offset), f.Type, hops, locked)
			}
		case kind == reflect.Pointer && hops < maxHops:
			visit(loadPointer(p), t.Elem(), hops+1, false)
		case kind == reflect.Slice || kind == reflect.Array:
			v.Table = v.Table || t.Elem().Kind() != reflect.Pointer && isGuard(t.Elem())
		case locked && kind == reflect.Map:
			v.add(load[uintptr](p)) // a map begins with its length
		case locked && kind <= reflect.Complex128:
			v.add(uintptr(p))
		}
	}
	visit(value.UnsafePointer(), value.Type().Elem(), 0, false)
}

func hasLock(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.Type.PkgPath() == "sync" && (f.Type.Name() == "Mutex" || f.Type.Name() == "RWMutex") {
			return true
		}
	}
	return false
}

// ClosureOf returns the address of a function's closure.
func ClosureOf(function any) unsafe.Pointer { return wordsOf(&function)[1] }

// AddCaptured adds the numbers in the objects that function's closure points to, such as a variable that it has captured by
// reference or the length of a map, and the first in each object that those point to. A closure has no type, so nothing
// shows which are guarded. It leaves out slices, and contexts of the same type as task.
func (v *Variables) AddCaptured(task context.Context, shapes *Shapes, function any) {
	if shapes.known == nil {
		shapes.init()
	}
	s := closureScan{shapes, load[uintptr](unsafe.Pointer(&task))}
	s.words(ClosureOf(function), maxVariables, func(uintptr) {}, func(captured unsafe.Pointer) {
		s.words(captured, maxVariables/2, v.add, func(next unsafe.Pointer) {
			s.words(next, 1, v.add, func(unsafe.Pointer) {})
		})
	})
}

// A closureScan reads objects whose types are not known.
type closureScan struct {
	shapes      *Shapes
	taskMethods uintptr // the first word of a context that is a task
}

// words visits at most limit words from p on, if that is on the heap.
func (s closureScan) words(p unsafe.Pointer, limit uintptr, number func(address uintptr), pointer func(unsafe.Pointer)) {
	const tinyBlock = 16 // may hold several unrelated values
	o := objectAt(p)
	if o.base == 0 {
		return
	}
	p = unsafe.Add(p, -int(uintptr(p)%wordSize))
	pointers, count := s.shapes.pointerMapOf(o), (o.base+o.size()-uintptr(p))/wordSize
	at := func(i uintptr) unsafe.Pointer { return unsafe.Add(p, i*wordSize) }
	isNumber := func(i uintptr) bool { return i < count && !pointers.isPointer(at(i)) }
	if o.size() <= tinyBlock && isNumber(0) && (count == 1 || isNumber(1)) {
		limit = 1
	}
	for i := uintptr(0); i < min(count, limit); i++ {
		if isNumber(i) {
			if load[uintptr](at(i)) == s.taskMethods {
				i++
			} else {
				number(uintptr(at(i)))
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

func (v *Variables) add(address uintptr) {
	if address != 0 && len(v.Words) < maxVariables {
		v.Words = append(v.Words, address&^(wordSize-1))
	}
}

// Read sets values to those of the words. If an address is not mapped, it leaves the rest as they were.
func (v *Variables) Read(values []uintptr) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	for i, address := range v.Words {
		values[i] = loadAt(address)
	}
}
