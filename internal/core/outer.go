package core

import (
	"context"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/tarai/tarai/internal/atom"
)

// A fork must see a standard cancel as soon as that has returned, and the context
// package tells nobody until later, on another goroutine. Calling Err at every fork and
// join would add half to their cost. But Err only loads one atomic.Value, which can be
// watched directly. If a version of Go keeps it otherwise, errOffset finds none, and
// every check calls Err.

// alarm is a word that is nil for as long as a context has certainly not ended.
type alarm = *unsafe.Pointer

// fixed has the alarms that never change, away from anything that does.
var fixed = struct {
	_                         atom.CacheLine
	silent, ringing, inactive unsafe.Pointer
	_                         atom.CacheLine
}{ringing: unsafe.Pointer(new(int)), inactive: unsafe.Pointer(new(int))}

// cancelKey is the key for which a cancellable context answers Value with itself.
var cancelKey, cancelType, errOffset = func() (any, reflect.Type, uintptr) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	spy := &keySpy{Context: ctx}
	_, stop := context.WithCancel(spy)
	stop()

	t := reflect.TypeOf(ctx)
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct || ctx.Value(spy.key) != any(ctx) {
		return nil, nil, 0
	}
	field, ok := t.Elem().FieldByName("err")
	if !ok || len(field.Index) != 1 || field.Type != reflect.TypeFor[atomic.Value]() {
		return nil, nil, 0
	}
	word := alarmAt(ctx, field.Offset)
	before := atomic.LoadPointer(word)
	if cancel(); before != nil || atomic.LoadPointer(word) == nil {
		return nil, nil, 0
	}
	return spy.key, t, field.Offset
}()

type keySpy struct {
	context.Context
	key any
}

func (s *keySpy) Value(key any) any {
	s.key = key
	return s.Context.Value(key)
}

func alarmAt(ctx context.Context, offset uintptr) alarm {
	return alarm(unsafe.Add(reflect.ValueOf(ctx).UnsafePointer(), offset))
}

// alarmOf returns an alarm for ctx, which is nil if it never ends.
func alarmOf(ctx context.Context) alarm {
	if ctx == nil {
		return &fixed.silent
	}
	if _, late := ctx.(*syncedContext); late || cancelType == nil {
		return &fixed.ringing
	}
	// This is how the context package itself finds the context that ends another.
	inner, _ := ctx.Value(cancelKey).(context.Context)
	if reflect.TypeOf(inner) != cancelType || inner.Done() != ctx.Done() {
		return &fixed.ringing
	}
	return alarmAt(inner, errOffset)
}

func level(a alarm) uint64 { return uint64(uintptr(atomic.LoadPointer(a))) }
