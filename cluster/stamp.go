package cluster

import (
	"reflect"
	"time"
)

// isStamped reports whether a unit seems to hold a reading of the clock, and so would differ in a retry.
// That is a guess, which decides only how long the unit is held. Of a slice it looks at the first element.
func isStamped(unit any) bool {
	const depth = 8
	return hasPresentTime(reflect.ValueOf(unit), depth)
}

func hasPresentTime(v reflect.Value, depth int) bool {
	switch kind := v.Kind(); {
	case depth == 0 || !v.IsValid():
	case v.Type() == timeType:
		return v.CanInterface() && isNearNow(v.Interface().(time.Time).Unix())
	case v.CanInt():
		return isUnixNow(v.Int())
	case v.CanUint():
		return isUnixNow(int64(v.Uint()))
	case kind == reflect.Pointer:
		return hasPresentTime(v.Elem(), depth-1)
	case kind == reflect.Slice || kind == reflect.Array:
		return v.Len() > 0 && hasPresentTime(v.Index(0), depth-1)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if hasPresentTime(v.Field(i), depth-1) {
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

// isNearNow allows a day, since the time may be a deadline.
func isNearNow(unixSeconds int64) bool {
	return time.Since(time.Unix(unixSeconds, 0)).Abs() < 24*time.Hour
}
