package cluster

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
)

// layoutSum differs for types whose values would not decode as each other's whole. Names of types do not count.
// The types must pass checkTravels.
func layoutSum(types ...reflect.Type) string {
	hash, numbers := crc32.NewIEEE(), map[reflect.Type]int{}
	write := func(parts ...any) { _, _ = fmt.Fprintln(hash, parts...) }
	var add func(t reflect.Type)
	add = func(t reflect.Type) {
		if number, seen := numbers[t]; seen || t == nil {
			write("again", number)
			return
		}
		if write(t.Kind(), opaque(t), t == timeType); scalar(t) || opaque(t) {
			return
		}
		numbers[t] = len(numbers) + 1
		switch t.Kind() {
		case reflect.Struct:
			for f := range t.Fields() {
				if travels(f) {
					write(f.Name, f.Anonymous, f.Tag)
					add(f.Type)
				}
			}
			write("end")
			return
		case reflect.Array:
			write(t.Len())
		case reflect.Map:
			add(t.Key())
		}
		add(t.Elem())
	}
	for _, t := range types {
		add(t)
	}
	return fmt.Sprintf("%08x", hash.Sum32())
}

// format1LayoutSum is the sum in a run of format 1. It misses the lengths of arrays, the keys of maps, and types that recur.
func format1LayoutSum(types ...reflect.Type) string {
	hash, seen := crc32.NewIEEE(), map[reflect.Type]bool{nil: true}
	var add func(t reflect.Type)
	add = func(t reflect.Type) {
		if seen[t] {
			return
		}
		_, _ = fmt.Fprint(hash, t.Kind(), ";")
		switch seen[t] = true; {
		case encodesItself(t):
		case t.Kind() == reflect.Struct:
			for f := range t.Fields() {
				if travels(f) {
					_, _ = fmt.Fprint(hash, f.Name, f.Tag, ";")
					add(f.Type)
				}
			}
		case slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map}, t.Kind()):
			add(t.Elem())
		}
	}
	for _, t := range types {
		add(t)
	}
	return fmt.Sprintf("%08x", hash.Sum32())
}
