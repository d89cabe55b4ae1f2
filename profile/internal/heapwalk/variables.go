package heapwalk

import (
	"reflect"
	"runtime/debug"
	"unsafe"
)

// Variables are the words of memory through which the operands of one fork might communicate. They hold
// addresses as numbers, and so keep nothing alive.
type Variables struct {
	Words []Word
	// Table is set if there is also a concurrent table, which is too large to watch.
	Table bool
}

// A Word is the address of a variable, and what is known of the object that it is in.
type Word struct {
	Address uintptr
	// Plain is set if the object was captured by a closure and has only numbers, which shows that it is not a
	// map.
	Plain bool
	// Doubtful is set if the word may belong to a neighbour of the object, or to one that is yet to be allocated.
	Doubtful bool
}

const (
	maxVariables = 512
	// maxHops is how many pointers may lead to a variable.
	maxHops = 3
	// maxVisits bounds a walk through large or cyclic data.
	maxVisits = 256
)

// AddGuarded adds the atomic variables that can be reached from *pointer, and the fields of structs that have a
// lock. It follows pointers, but not slices, maps or interfaces.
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
			v.add(Word{Address: uintptr(p)})
		case kind == reflect.Struct:
			locked = locked || hasLock(t)
			for f := range t.Fields() {
				visit(unsafe.Add(p, f.Offset), f.Type, hops, locked)
			}
		case kind == reflect.Pointer && hops < maxHops:
			visit(loadPointer(p), t.Elem(), hops+1, false)
		case kind == reflect.Slice || kind == reflect.Array:
			v.Table = v.Table || t.Elem().Kind() != reflect.Pointer && isConcurrent(t.Elem())
		case locked && kind == reflect.Map:
			v.add(Word{Address: load[uintptr](p)}) // a map begins with its length
		case locked && kind <= reflect.Complex128:
			v.add(Word{Address: uintptr(p)})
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

func (v *Variables) add(w Word) {
	if w.Address != 0 && len(v.Words) < maxVariables {
		w.Address &^= wordSize - 1
		v.Words = append(v.Words, w)
	}
}

// Read stores the current value of each word in values. If an address is not mapped, Read leaves that value and
// the later ones unchanged.
func (v *Variables) Read(values []uintptr) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	for i, w := range v.Words {
		values[i] = loadAt(w.Address)
	}
}
