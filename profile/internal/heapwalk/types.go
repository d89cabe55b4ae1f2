package heapwalk

import (
	"reflect"
	"runtime/debug"
	"sync"
	"unsafe"
)

// typelinks returns, for each module, the section that describes its types, and the offsets in that section of
// the unnamed types. The runtime promises to keep this function for outside callers.
//
//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

// compiledTypes has the program's types by address. A named type is found through the type of a pointer to it.
var compiledTypes = sync.OnceValue(func() map[uintptr]reflect.Type {
	types := map[uintptr]reflect.Type{}
	sections, offsets := typelinks()
	for module, section := range sections {
		for _, offset := range offsets[module] {
			t := typeAt(unsafe.Add(section, offset))
			if types[reflect.ValueOf(t).Pointer()] = t; t.Kind() == reflect.Pointer {
				types[reflect.ValueOf(t.Elem()).Pointer()] = t.Elem()
			}
		}
	}
	return types
})

// dynamicType returns the compiled type that the first word of an interface stands for, or nil.
// The word may be any number, if the object that it is in is being read with the wrong shape.
func dynamicType(word uintptr, hasMethods bool) reflect.Type {
	if hasMethods && word%wordSize == 0 { // word is an itab, whose second word is the type
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() { _ = recover() }()
		word = loadAt(word + wordSize)
	}
	return compiledTypes()[word]
}

// typeAt returns the type that the runtime describes at p.
func typeAt(p unsafe.Pointer) reflect.Type {
	var value any
	wordsOf(&value)[0] = p
	return reflect.TypeOf(value)
}

// wordsOf returns the type and the data of an interface.
func wordsOf(value *any) *[2]unsafe.Pointer { return (*[2]unsafe.Pointer)(unsafe.Pointer(value)) }
