// Package codec encodes the values that pass between the processes of a run: units, answers and results.
//
// The encoding is CBOR. Unlike gob, CBOR writes equal values as equal bytes in every process, which is how
// the children of a retried handler are recognised as duplicates. Unlike JSON, it preserves every float.
//
// A value must decode to what was encoded, or else be rejected. Three parts ensure that:
//
//   - [CheckType] rejects a type of which CBOR would lose a part (types.go).
//   - [Encode] appends a second CBOR item, the repair, to a value that CBOR alone would alter, such as a time
//     with a zone. [Decode] applies the repair (repair.go, time.go).
//   - [Fingerprint] lets processes check that they use the same types (fingerprint.go).
package codec

import (
	"fmt"
	"math"
	"reflect"

	"github.com/fxamacker/cbor/v2"
)

var (
	encoder = must(cbor.EncOptions{
		Sort: cbor.SortBytewiseLexical, NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone,
		Time: cbor.TimeRFC3339Nano, OmitEmpty: cbor.OmitEmptyGoValue,
	}.EncMode())
	decoder = must(cbor.DecOptions{
		MaxNestedLevels:  3 * maxNesting, // a repair has two levels for each level of its value
		MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
	}.DecMode())
)

const maxNesting = 10_000

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Encode returns the bytes from which [Decode] makes an equal value. The type of v must pass [CheckType].
func Encode(v any) ([]byte, error) {
	// findRepair comes first because it detects cycles. The encoder would follow one until the stack overflowed.
	r, err := findRepair(reflect.ValueOf(v), maxNesting)
	if err != nil {
		return nil, fmt.Errorf("cluster: a %T %w", v, err)
	}
	data, err := encoder.Marshal(v)
	if err != nil || r == nil {
		return data, err
	}
	return append(data, MustEncodePlain(r)...), nil
}

// MustEncodePlain encodes v with no repair, and panics if it cannot. It is for the protocol's own messages.
func MustEncodePlain(v any) []byte { return must(encoder.Marshal(v)) }

// Decode decodes data into the variable that into points to, which must be zero.
func Decode(data []byte, into any) error {
	rest, err := decoder.UnmarshalFirst(data, into)
	if err != nil || len(rest) == 0 {
		return err
	}
	var r repair
	if err := decoder.Unmarshal(rest, &r); err != nil {
		return err
	}
	return r.apply(reflect.ValueOf(into).Elem())
}

// StripRepair returns the output of [Encode] without its repair, which is how run format 1 stored a value.
func StripRepair(data []byte) []byte {
	var first cbor.RawMessage
	if _, err := decoder.UnmarshalFirst(data, &first); err != nil {
		return data
	}
	return first
}
