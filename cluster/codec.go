package cluster

import (
	"fmt"
	"math"
	"reflect"

	"github.com/fxamacker/cbor/v2"
)

// Units travel as CBOR. Unlike gob, it writes equal values as equal bytes in every process,
// which is how a retried handler's children are known again. Unlike JSON, it keeps every float.
//
// A value that CBOR alone would alter is followed by a second item, its [repair].
var (
	encoder = must(cbor.EncOptions{
		Sort: cbor.SortBytewiseLexical, NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone,
		Time: cbor.TimeRFC3339Nano, OmitEmpty: cbor.OmitEmptyGoValue,
	}.EncMode())
	decoder = repairingDecoder{must(cbor.DecOptions{
		MaxNestedLevels:  3 * maxNesting, // a repair has two levels for each of its value's
		MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
	}.DecMode())}
)

const maxNesting = 10_000

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// encode returns the bytes from which decoder makes the same value. Its type must pass checkTravels.
func encode(v any) ([]byte, error) {
	// This comes first, since the encoder would follow a cycle until the stack overflowed.
	r, err := findRepair(reflect.ValueOf(v), maxNesting)
	if err != nil {
		return nil, fmt.Errorf("cluster: a %T %w", v, err)
	}
	data, err := encoder.Marshal(v)
	if err != nil || r == nil {
		return data, err
	}
	return append(data, must(encoder.Marshal(r))...), nil
}

// plainEncoding returns what encode made, without any repair. That is how format 1 stored a value.
func plainEncoding(data []byte) []byte {
	var first cbor.RawMessage
	if _, err := decoder.plain.UnmarshalFirst(data, &first); err != nil {
		return data
	}
	return first
}

type repairingDecoder struct{ plain cbor.DecMode }

// Unmarshal decodes a value into the zero variable that into points to.
func (d repairingDecoder) Unmarshal(data []byte, into any) error {
	rest, err := d.plain.UnmarshalFirst(data, into)
	if err != nil || len(rest) == 0 {
		return err
	}
	var r repair
	if err := d.plain.Unmarshal(rest, &r); err != nil {
		return err
	}
	return r.apply(reflect.ValueOf(into).Elem())
}
