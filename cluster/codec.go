package cluster

import (
	"encoding"
	"fmt"
	"hash/crc32"
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

// Units travel as CBOR. Unlike gob, it writes equal values as equal bytes in every process,
// which is how a retried handler's children are known again. Unlike JSON, it keeps every float.
var (
	encoder = must(cbor.EncOptions{
		Sort: cbor.SortBytewiseLexical, NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone,
		Time: cbor.TimeRFC3339Nano, OmitEmpty: cbor.OmitEmptyGoValue,
	}.EncMode())
	decoder = must(cbor.DecOptions{
		MaxNestedLevels: maxNesting, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
	}.DecMode())
)

const maxNesting = 10_000

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(v any) ([]byte, error) {
	// The encoder would follow a cycle until the stack overflowed.
	if tooDeep(reflect.ValueOf(v), maxNesting) {
		return nil, fmt.Errorf("cluster: a %T has a cycle, or is nested more than %d deep", v, maxNesting)
	}
	return encoder.Marshal(v)
}

func tooDeep(v reflect.Value, room int) bool {
	if room == 0 {
		return true
	}
	switch v.Kind() {
	case reflect.Pointer:
		return tooDeep(v.Elem(), room-1)
	case reflect.Struct:
		for f, value := range v.Fields() {
			if travels(f) && tooDeep(value, room-1) {
				return true
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		if v.Type().Elem().Kind() > reflect.Complex128 {
			for _, value := range v.Seq2() {
				if tooDeep(value, room-1) {
					return true
				}
			}
		}
	}
	return false
}

func leftOut(f reflect.StructField) bool {
	return f.Name == "_" || f.Tag.Get("cbor") == "-" || f.Tag.Get("cbor") == "" && f.Tag.Get("json") == "-"
}

func travels(f reflect.StructField) bool {
	return !leftOut(f) && (f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct)
}

func encodesItself(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[cbor.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.BinaryMarshaler]())
}

// layoutSum differs for types whose values would decode as each other's with fields missing.
func layoutSum(types ...reflect.Type) string {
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

// checkTravels reports what of a value of type t would not arrive in another process.
func checkTravels(t reflect.Type, seen map[reflect.Type]bool) error {
	if t == nil || seen[t] || t == reflect.TypeFor[big.Int]() {
		return nil
	}
	if t.Kind() != reflect.Pointer && encodesItself(t) {
		for i := 0; t.Kind() == reflect.Struct && t.NumField() > 1 && i < t.NumField(); i++ {
			if f := t.Field(i); f.Anonymous && encodesItself(f.Type) {
				return fmt.Errorf("%v would be encoded as its embedded %s alone: give that field a name", t, f.Name)
			}
		}
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("a %v cannot travel", t)
	case reflect.Map:
		if err := checkTravels(t.Key(), seen); err != nil {
			return err
		}
		return checkTravels(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return checkTravels(t.Elem(), seen)
	case reflect.Struct:
		for f := range t.Fields() {
			if leftOut(f) {
				continue
			}
			if !travels(f) {
				return fmt.Errorf("the field %s of %v would be lost: export it, or tag it `cbor:\"-\"`", f.Name, t)
			}
			if err := checkTravels(f.Type, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
