package expression

import (
	"errors"
	"math"

	"github.com/dop251/goja"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// toGo converts a result by the rules of JSON.stringify. Undefined, functions and symbols are not defined: they are
// left out of an object, and are null in a list.
func (e *engine) toGo(v goja.Value, depth int) (_ any, defined bool) {
	e.stopIfInterrupted()
	if e.exported++; e.exported > maxItems {
		panic(abort{errSize})
	} else if depth > maxNesting {
		panic(abort{errNesting})
	}
	if object, ok := v.(*goja.Object); ok {
		if view := e.views[object]; view != nil && view.isUnchanged() {
			return view.source, true
		} else if toJSON := object.Get("toJSON"); isFunction(toJSON) {
			v = call(toJSON, object)
		}
	}
	object, ok := v.(*goja.Object)
	if !ok {
		return primitiveToGo(v)
	} else if isFunction(object) {
		return nil, false
	}
	switch object = e.unwrap(object); object.ClassName() {
	case "Number", "String", "Boolean":
		return primitiveToGo(call(object.Get("valueOf"), object))
	case "Array":
		length := lengthOf(object)
		if length > maxItems {
			panic(abort{errSize})
		}
		list := make([]any, int(length))
		for i := range list {
			list[i], _ = e.toGo(object.GetIdx(int64(i)), depth+1)
		}
		return list, true
	}
	fields := value.Object{}
	for _, name := range object.Keys() {
		if field, ok := e.toGo(object.Get(name), depth+1); ok {
			fields[name] = field
		}
	}
	return fields, true
}

// unwrap returns the real array or object behind a view's proxy, and any other object as it is.
func (e *engine) unwrap(object *goja.Object) *goja.Object {
	v := e.views[object]
	if v == nil {
		return object
	} else if !v.filled {
		v.fill()
	}
	return v.target
}

func primitiveToGo(v goja.Value) (_ any, defined bool) {
	switch {
	case v == nil:
		return nil, false
	case goja.IsNull(v), goja.IsNaN(v), goja.IsInfinity(v):
		return nil, true
	case goja.IsString(v):
		return v.String(), true
	case goja.IsNumber(v):
		x := v.ToFloat()
		if x == math.Trunc(x) && math.Abs(x) < 1<<63 {
			return int64(x), true
		}
		return x, true
	case goja.IsBigInt(v):
		panic(abort{errors.New("its result has a BigInt, which is not a JSON value")})
	}
	if truth, ok := v.Export().(bool); ok {
		return truth, true
	}
	return nil, false
}

func isFunction(v goja.Value) bool {
	_, ok := goja.AssertFunction(v)
	return ok
}

// lengthOf returns the length of an array or the like, and 0 for any other value.
func lengthOf(v goja.Value) float64 {
	if object, ok := v.(*goja.Object); ok {
		if length := object.Get("length"); length != nil {
			return length.ToFloat()
		}
	}
	return 0
}
