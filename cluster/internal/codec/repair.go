package codec

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// A repair holds the information that CBOR loses from a value, in a tree with the same shape as the value.
// CBOR has no time zones, writes the same null for a nil pointer and for a pointer to nil, and omits fields
// whose tags say omitempty or omitzero.
type repair struct {
	Omitted cbor.RawMessage    `cbor:"1,keyasint,omitempty"` // a non-zero field that may have been omitted
	Time    *zonedTime         `cbor:"2,keyasint,omitempty"`
	Target  *repair            `cbor:"3,keyasint,omitempty"` // set for a pointer that is not nil
	Parts   map[int]*repair    `cbor:"4,keyasint,omitempty"` // by element index, or by index in typePlan.fields
	Keys    map[string]*repair `cbor:"5,keyasint,omitempty"` // repairs of a map's keys, by encoded key
	Values  map[string]*repair `cbor:"6,keyasint,omitempty"` // repairs of a map's values, by encoded key
}

var (
	errTooDeep       = fmt.Errorf("has a cycle, or is nested more than %d deep", maxNesting)
	errCollidingKeys = errors.New("has a map with two keys that have the same encoding")
	errWrongType     = errors.New("cluster: a value was encoded from a different type than it is being decoded into")

	timeType = reflect.TypeFor[time.Time]()
)

// A typePlan caches what findRepair needs to know about a type.
type typePlan struct {
	leaf        bool        // no value of the type needs a repair
	opaque      bool        // see the function opaque
	partialKeys bool        // the type is a map whose keys may differ only in an excluded field
	fields      []fieldPlan // the struct fields that may need a repair
}

type fieldPlan struct {
	index               int
	flattened           bool
	omitEmpty, omitZero bool
}

var typePlans sync.Map // from reflect.Type to *typePlan

func planOf(t reflect.Type) *typePlan {
	if known, ok := typePlans.Load(t); ok {
		return known.(*typePlan)
	}
	p := &typePlan{opaque: opaque(t)}
	switch {
	case t == timeType:
	case p.opaque:
		// A struct that only embeds a time has inherited its encoding, which has no zone.
		if t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Anonymous && t.Field(0).Type.Kind() == reflect.Struct {
			p.fields = []fieldPlan{{}}
		}
		p.leaf = p.fields == nil
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			_, options := tagOf(f)
			plan := fieldPlan{f.Index[0], flattened(f) != nil, slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")}
			if isEncoded(f) && (plan.omitEmpty || plan.omitZero || !scalar(f.Type)) {
				p.fields = append(p.fields, plan)
			}
		}
		p.leaf = p.fields == nil
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		p.leaf = scalar(t.Elem())
	case t.Kind() == reflect.Map:
		p.leaf, p.partialKeys = scalar(t.Key()) && scalar(t.Elem()), hasExcludedField(t.Key())
	default:
		p.leaf = t.Kind() != reflect.Pointer
	}
	typePlans.Store(t, p)
	return p
}

func hasExcludedField(t reflect.Type) bool {
	if t.Kind() == reflect.Array {
		return hasExcludedField(t.Elem())
	}
	return t.Kind() == reflect.Struct &&
		slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return isExcluded(f) || hasExcludedField(f.Type) })
}

func scalar(t reflect.Type) bool { return t.Kind() <= reflect.Complex128 || t.Kind() == reflect.String }

// findRepair returns the repair of v, or nil if v needs none. It fails if v is nested deeper than depthLeft.
func findRepair(v reflect.Value, depthLeft int) (*repair, error) {
	if !v.IsValid() {
		return nil, nil
	}
	plan := planOf(v.Type())
	switch {
	case plan.leaf:
		return nil, nil
	case depthLeft == 0:
		return nil, errTooDeep
	case v.Type() == timeType:
		return findTimeRepair(v)
	}
	switch v.Kind() {
	case reflect.Pointer:
		return findPointerRepair(v, depthLeft)
	case reflect.Map:
		return findMapRepair(v, plan, depthLeft)
	case reflect.Struct:
		return findStructRepair(v, plan, depthLeft)
	}
	var parts map[int]*repair
	for i := range v.Len() {
		part, err := findRepair(v.Index(i), depthLeft-1)
		if err != nil {
			return nil, err
		}
		addRepair(&parts, i, part)
	}
	return repairOfParts(parts), nil
}

func addRepair[K comparable](to *map[K]*repair, key K, r *repair) {
	if r == nil {
		return
	}
	if *to == nil {
		*to = map[K]*repair{}
	}
	(*to)[key] = r
}

func repairOfParts(parts map[int]*repair) *repair {
	if parts == nil {
		return nil
	}
	return &repair{Parts: parts}
}

func findTimeRepair(v reflect.Value) (*repair, error) {
	t, _ := reflect.TypeAssert[time.Time](v)
	zoned, err := zonedTimeOf(t)
	if zoned == nil {
		return nil, err
	}
	return &repair{Time: zoned}, nil
}

func findPointerRepair(v reflect.Value, depthLeft int) (*repair, error) {
	if v.IsNil() {
		return nil, nil
	}
	target, err := findRepair(v.Elem(), depthLeft-1)
	if err == nil && target == nil && mayBeNull(v.Elem()) {
		target = new(repair)
	}
	if target == nil {
		return nil, err
	}
	return &repair{Target: target}, nil
}

// mayBeNull reports whether v, though it needs no repair, may be written as CBOR's null.
func mayBeNull(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return v.IsNil()
	}
	return planOf(v.Type()).opaque && v.IsZero()
}

func findStructRepair(v reflect.Value, plan *typePlan, depthLeft int) (*repair, error) {
	var parts map[int]*repair
	for i, f := range plan.fields {
		field := v.Field(f.index)
		part, err := findRepair(field, depthLeft-1)
		if err != nil {
			return nil, err
		}
		if f.flattened && part == nil && field.Kind() == reflect.Pointer && !field.IsNil() && field.Elem().IsZero() {
			part = &repair{Target: new(repair)} // the decoder allocates the struct only if one of its fields is present
		}
		if !f.flattened && f.mayOmit(field) {
			if part == nil {
				part = new(repair)
			}
			if part.Omitted, err = encoder.Marshal(field.Interface()); err != nil {
				return nil, fmt.Errorf("cannot be encoded: %w", err)
			}
		}
		addRepair(&parts, i, part)
	}
	return repairOfParts(parts), nil
}

// mayOmit reports whether the field's tag may make the encoder omit v although v is not the zero value.
func (f fieldPlan) mayOmit(v reflect.Value) bool {
	switch {
	case !f.omitEmpty && !f.omitZero || !v.CanInterface():
		return false
	case v.IsZero():
		return v.CanFloat() && math.Signbit(v.Float())
	case f.omitEmpty && encodesAsEmpty(v):
		return true
	case !f.omitZero:
		return false
	}
	if v.Kind() != reflect.Pointer {
		v = copyOf(v).Addr()
	}
	zeroer, ok := v.Interface().(interface{ IsZero() bool })
	return ok && zeroer.IsZero()
}

func encodesAsEmpty(v reflect.Value) bool {
	if v.Type() != timeType && planOf(v.Type()).opaque {
		marshaler, ok := reflect.TypeAssert[encoding.BinaryMarshaler](copyOf(v).Addr())
		if !ok {
			return false
		}
		data, _ := marshaler.MarshalBinary() // any error is reported when the whole value is encoded
		return len(data) == 0
	}
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

func findMapRepair(v reflect.Value, plan *typePlan, depthLeft int) (*repair, error) {
	var r repair
	for key, value := range v.Seq2() {
		ofKey, keyErr := findRepair(key, depthLeft-1)
		ofValue, valueErr := findRepair(value, depthLeft-1)
		if keyErr != nil || valueErr != nil {
			return nil, cmp.Or(keyErr, valueErr)
		}
		if ofKey != nil || ofValue != nil {
			name := encodedKey(key)
			addRepair(&r.Keys, name, ofKey)
			addRepair(&r.Values, name, ofValue)
		}
	}
	needed := r.Keys != nil || r.Values != nil
	if (needed || plan.partialKeys) && hasCollidingKeys(v) {
		return nil, errCollidingKeys
	} else if !needed {
		return nil, nil
	}
	return &r, nil
}

func hasCollidingKeys(v reflect.Value) bool {
	names := make(map[string]bool, v.Len())
	for key := range v.Seq() {
		names[encodedKey(key)] = true
	}
	return len(names) < v.Len()
}

func encodedKey(key reflect.Value) string {
	name, _ := encoder.Marshal(key.Interface()) // any error is reported when the whole map is encoded
	return string(name)
}

// copyOf returns an addressable copy of v.
func copyOf(v reflect.Value) reflect.Value {
	variable := reflect.New(v.Type()).Elem()
	variable.Set(v)
	return variable
}

// apply repairs the decoded variable v. A nil repair does nothing.
func (r *repair) apply(v reflect.Value) error {
	if r == nil {
		return nil
	}
	if r.Omitted != nil {
		if !v.CanSet() {
			return errWrongType
		}
		v.SetZero()
		if err := decoder.Unmarshal(r.Omitted, v.Addr().Interface()); err != nil {
			return err
		}
	}
	switch {
	case r.Parts != nil:
		return r.applyToParts(v)
	case r.Time == nil && r.Target == nil && r.Keys == nil && r.Values == nil:
		return nil
	case !v.CanSet():
	case r.Time != nil && v.Type() == timeType:
		t, err := r.Time.restore()
		v.Set(reflect.ValueOf(t))
		return err
	case r.Target != nil && v.Kind() == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		return r.Target.apply(v.Elem())
	case v.Kind() == reflect.Map:
		return r.applyToMap(v)
	}
	return errWrongType
}

func (r *repair) applyToParts(v reflect.Value) error {
	count, part := 0, v.Index
	switch v.Kind() {
	case reflect.Struct:
		fields := planOf(v.Type()).fields
		count, part = len(fields), func(i int) reflect.Value { return v.Field(fields[i].index) }
	case reflect.Slice, reflect.Array:
		count = v.Len()
	}
	for i, of := range r.Parts {
		if i < 0 || i >= count {
			return errWrongType
		}
		if err := of.apply(part(i)); err != nil {
			return err
		}
	}
	return nil
}

// applyToMap builds a new map, because neither the keys nor the values of a map can be changed in place.
func (r *repair) applyToMap(v reflect.Value) error {
	repaired := reflect.MakeMapWithSize(v.Type(), v.Len())
	for key, value := range v.Seq2() {
		name := encodedKey(key)
		key, value = copyOf(key), copyOf(value)
		if err := cmp.Or(r.Keys[name].apply(key), r.Values[name].apply(value)); err != nil {
			return err
		}
		repaired.SetMapIndex(key, value)
	}
	v.Set(repaired)
	return nil
}
