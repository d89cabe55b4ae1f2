// Package stdctx finds out what the Context interface does not tell about the standard library's contexts: what
// a context wraps, where it keeps its error, and which keys the library uses.
//
// It uses reflection, and checks what it assumes when the program starts. If a release of Go changes the layout of
// a context, the functions here fall back on slower ways to the same result.
package stdctx

import (
	"context"
	"reflect"
	"runtime/pprof"
)

var (
	contextType    = reflect.TypeFor[context.Context]()
	valueType      = reflect.TypeOf(context.WithValue(context.Background(), new(int), nil))
	backgroundType = reflect.TypeOf(context.Background())
	todoType       = reflect.TypeOf(context.TODO())
	detachedType   = reflect.TypeOf(context.WithoutCancel(context.Background()))

	// valueBeginsWithParent allows a direct load, which is ten times as fast as Unwrap.
	valueBeginsWithParent = valueType.Kind() == reflect.Pointer && valueType.Elem().Field(0).Type == contextType
)

// IsRoot reports whether ctx itself was returned by context.Background, TODO or WithoutCancel.
func IsRoot(ctx context.Context) bool {
	switch reflect.TypeOf(ctx) {
	case backgroundType, todoType, detachedType:
		return true
	}
	return false
}

// StripValues removes the context.WithValue layers from the outside of ctx.
func StripValues(ctx context.Context) context.Context {
	for reflect.TypeOf(ctx) == valueType {
		if valueBeginsWithParent {
			ctx = *(*context.Context)(reflect.ValueOf(ctx).UnsafePointer())
		} else {
			ctx = Unwrap(ctx)
		}
	}
	return ctx
}

// Unwrap returns the context that ctx embeds as its first field, or nil if it embeds none.
//
// The Context interface cannot distinguish WithTimeout(parent) from WithTimeout(WithoutCancel(parent)), although
// only the first ends with parent. Unwrapping them can.
func Unwrap(ctx context.Context) context.Context {
	v := reflect.Indirect(reflect.ValueOf(ctx))
	for v.Kind() == reflect.Struct && v.NumField() > 0 && v.Type().Field(0).Anonymous {
		v = v.Field(0)
		if v.Type() == contextType && v.CanInterface() {
			inner, _ := reflect.TypeAssert[context.Context](v)
			return inner
		}
	}
	return nil
}

// LabelKey is the key under which a context has its pprof labels.
var LabelKey = func() any {
	recorder := &keyRecorder{Context: context.Background()}
	pprof.Label(recorder, "")
	return recorder.key
}()

// keyRecorder remembers the last key that was looked up in it, which reveals the standard library's private keys.
type keyRecorder struct {
	context.Context
	key any
}

func (r *keyRecorder) Value(key any) any {
	r.key = key
	return r.Context.Value(key)
}
