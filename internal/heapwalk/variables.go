package heapwalk

import (
	"context"
	"reflect"
	"runtime"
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
	maxVariables = 64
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

// AddCaptured adds the first word of each thing that function's closure points to, such as a variable that it has
// captured by reference or the length of a map. It leaves out slices, and contexts of the same type as task.
//
// A closure has no type, so any word that is near the closure's own address is taken for a pointer.
// Only a 64-bit address space is sparse enough for that.
func (v *Variables) AddCaptured(task context.Context, function any) {
	const near = 1 << 36
	closure := ClosureOf(function)
	o := objectAt(closure)
	if wordSize < 8 || runtime.GOARCH == "wasm" || o.base == 0 {
		return
	}
	count := int((o.base + o.size() - uintptr(closure)) / wordSize)
	word := func(i int) uint64 {
		if i >= count {
			return 0
		}
		return uint64(load[uintptr](unsafe.Add(closure, uintptr(i)*wordSize)))
	}
	methods := uint64(load[uintptr](unsafe.Pointer(&task)))
	for i := 1; i < count; i++ { // the first word is the code
		length, capacity := word(i+1), word(i+2)
		isSlice := 0 < length && length <= capacity && capacity < near
		if word(i)-uint64(o.base)+near < 2*near && !isSlice && word(i-1) != methods {
			v.add(uintptr(word(i)))
		}
	}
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
