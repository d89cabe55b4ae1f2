package stdctx

import (
	"context"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
)

// A CancelWord points to a word that is nil for as long as a context has certainly not ended. Once the word is
// not nil, the context may have ended, and only its Err method can tell.
//
// A fork must notice a standard cancel as soon as that has returned, so it cannot rely on context.AfterFunc,
// which runs later on another goroutine. Calling Err at every fork and join would add half to their cost. But
// Err only loads one atomic.Value, so a fork can load that value's first word directly.
type CancelWord = *unsafe.Pointer

// Load returns the value of w, which is zero if the context has certainly not ended.
func Load(w CancelWord) uint64 { return uint64(uintptr(atomic.LoadPointer(w))) }

// constantWords never change. The padding keeps them off the cache lines of variables that do.
var constantWords = struct {
	_            atom.CacheLine
	never, maybe unsafe.Pointer
	_            atom.CacheLine
}{maybe: unsafe.Pointer(new(int))}

// NeverEnded returns the word of a context that cannot end.
func NeverEnded() CancelWord { return &constantWords.never }

// MaybeEnded returns a word that is never nil, for a context whose Err method must always be called.
func MaybeEnded() CancelWord { return &constantWords.maybe }

// CancelWordOf returns the word that shows whether ctx has ended. It returns [MaybeEnded] if ctx does not end by
// the standard library's own mechanism.
func CancelWordOf(ctx context.Context) CancelWord {
	if cancelType == nil {
		return MaybeEnded()
	}
	// The context package finds the context that ends another in the same way.
	inner, _ := ctx.Value(cancelKey).(context.Context)
	if reflect.TypeOf(inner) != cancelType || inner.Done() != ctx.Done() {
		return MaybeEnded()
	}
	return wordAt(inner, errOffset)
}

// A cancellable context has the type cancelType, returns itself as its value for cancelKey, and keeps its error
// at errOffset. All three are zero if this release of Go does otherwise.
var cancelKey, cancelType, errOffset = probeCancelContext()

func probeCancelContext() (key any, typ reflect.Type, offset uintptr) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	recorder := &keyRecorder{Context: ctx}
	_, stop := context.WithCancel(recorder)
	stop()

	typ = reflect.TypeOf(ctx)
	if typ.Kind() != reflect.Pointer || typ.Elem().Kind() != reflect.Struct || ctx.Value(recorder.key) != any(ctx) {
		return nil, nil, 0
	}
	field, ok := typ.Elem().FieldByName("err")
	if !ok || len(field.Index) != 1 || field.Type != reflect.TypeFor[atomic.Value]() {
		return nil, nil, 0
	}
	word := wordAt(ctx, field.Offset)
	before := Load(word)
	if cancel(); before != 0 || Load(word) == 0 {
		return nil, nil, 0
	}
	return recorder.key, typ, field.Offset
}

func wordAt(ctx context.Context, offset uintptr) CancelWord {
	return CancelWord(unsafe.Add(reflect.ValueOf(ctx).UnsafePointer(), offset))
}
