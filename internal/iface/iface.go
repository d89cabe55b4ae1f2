// Package iface compares interface values by identity.
package iface

import "unsafe"

// Identical reports whether a and b are copies of one interface value. Unlike ==, it never panics, whatever
// their types are. It may report false for values that are equal but were converted to interfaces separately.
func Identical(a, b any) bool {
	type words [2]unsafe.Pointer
	return *(*words)(unsafe.Pointer(&a)) == *(*words)(unsafe.Pointer(&b))
}
