package heapwalk

import (
	"io"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bytesBehind adds up the regions that can be reached from *pointer, which has no cycle.
func bytesBehind(pointer any) (bytes uintptr) {
	var visit func(Region)
	visit = func(r Region) {
		lo, hi := r.Extent()
		bytes += hi - lo
		r.Pointers(visit)
	}
	new(Shapes).Of(pointer).Pointers(visit)
	return bytes
}

func TestThisReleaseOfGoIsSupported(t *testing.T) { assert.True(t, Supported()) }

func TestAHalfWrittenSliceEndsWithItsObject(t *testing.T) {
	require.True(t, Supported())
	for _, capacity := range []uintptr{9, 1 << 20, ^uintptr(0)} {
		slice := new(make([]*int, 8))
		(*[3]uintptr)(unsafe.Pointer(slice))[2] = capacity
		assert.Equal(t, 8*wordSize, bytesBehind(slice))
	}
}

func TestAHalfWrittenInterfaceIsNotBelieved(t *testing.T) {
	require.True(t, Supported())
	type boxes struct {
		value any
		err   error
		table map[int]any
		list  []any
	}
	text := strings.Repeat("x", 64)
	values := []any{
		&boxes{value: new(text), table: map[int]any{1: text}}, boxes{err: io.EOF, list: []any{text}}, text, []any{1 << 20}, map[int]any{1: 2},
		&[8]uintptr{1, 2, 3}, &[8]uintptr{1 << 13, 1 << 13, 1 << 13, 1 << 13}, &[8]string{text, text, text, text}, new(byte),
	}
	for _, typed := range values {
		for _, data := range values {
			torn := new(typed)
			wordsOf(torn)[1] = wordsOf(&data)[1]
			assert.NotPanics(t, func() { bytesBehind(torn) })
		}
	}
}
