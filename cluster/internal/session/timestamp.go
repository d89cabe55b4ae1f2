package session

import (
	"reflect"
	"time"
)

// hasTimestamp reports whether a unit seems to contain the current time, in which case a retry would put a
// different unit. This is a heuristic, and decides only how long the unit is buffered. In a slice or an
// array, only the first element is examined.
func hasTimestamp(unit any) bool {
	const depth = 8
	return holdsCurrentTime(reflect.ValueOf(unit), depth)
}

func holdsCurrentTime(v reflect.Value, depth int) bool {
	switch kind := v.Kind(); {
	case depth == 0 || !v.IsValid():
	case v.Type() == reflect.TypeFor[time.Time]():
		return v.CanInterface() && isNearNow(v.Interface().(time.Time).Unix())
	case v.CanInt():
		return isUnixNow(v.Int())
	case v.CanUint():
		return isUnixNow(int64(v.Uint()))
	case kind == reflect.Pointer:
		return holdsCurrentTime(v.Elem(), depth-1)
	case kind == reflect.Slice || kind == reflect.Array:
		return v.Len() > 0 && holdsCurrentTime(v.Index(0), depth-1)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if holdsCurrentTime(v.Field(i), depth-1) {
				return true
			}
		}
	}
	return false
}

// isUnixNow reports whether n is about the Unix time, in seconds, milliseconds, microseconds or nanoseconds.
func isUnixNow(n int64) bool {
	for ; n > 1e9; n /= 1000 {
		if isNearNow(n) {
			return true
		}
	}
	return false
}

// isNearNow allows a difference of a day, because the time may be a deadline.
func isNearNow(unixSeconds int64) bool {
	return time.Since(time.Unix(unixSeconds, 0)).Abs() < 24*time.Hour
}
