package codec

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
)

// Fingerprint returns a checksum of the structure of the types, which must pass [CheckType]. Two types have
// different fingerprints if a value of one would not decode intact as the other. Type names are ignored.
func Fingerprint(types ...reflect.Type) string {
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
				if isEncoded(f) {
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

// Format1Fingerprint is the fingerprint that a run in format 1 stores. It ignores the lengths of arrays, the
// keys of maps, and every occurrence of a type but the first.
func Format1Fingerprint(types ...reflect.Type) string {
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
				if isEncoded(f) {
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
