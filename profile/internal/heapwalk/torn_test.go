package heapwalk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// anchor keeps in use the span that fatalAddress is in.
var anchor = new([6]*int)

// fatalAddress returns an address that crashes the process if it is mistaken for a pointer: it is in a span,
// but past the span's last object.
func fatalAddress() uintptr { return uintptr(unsafe.Pointer(anchor)) | (spanPage - wordSize) }

func fatalWords(n int) []uintptr { return slices.Repeat([]uintptr{fatalAddress()}, n) }

// mixed has the pointers of an interface where another type has numbers, and the reverse.
type mixed struct {
	number  uintptr
	pointer *string
	list    []any
	numbers [3]uintptr
}

func (*mixed) Error() string { return "mixed" }

// tearable returns values of which any one's type may be paired with any other's data.
func tearable() []any {
	type boxes struct {
		value any
		err   error
		table map[int]any
		list  []any
	}
	text, bad := strings.Repeat("x", 64), fatalAddress()
	m := mixed{bad, &text, []any{text}, [3]uintptr{bad, bad, bad}}
	return []any{
		&boxes{value: new(text), table: map[int]any{1: text}}, boxes{err: io.EOF, list: []any{text}}, text, []any{1 << 20}, map[int]any{1: 2},
		&[8]string{text, text, text, text}, new(byte), new(any(text)), new(io.EOF), &[100]any{text}, &[1 << 14]*int{},
		m, &m, (*[100]mixed)(slices.Repeat([]mixed{m}, 100)), (*[2000]mixed)(slices.Repeat([]mixed{m}, 2000)),
		(*[8]uintptr)(fatalWords(8)), (*[200]uintptr)(fatalWords(200)), (*[1 << 14]uintptr)(fatalWords(1 << 14)),
		&[8]uintptr{1, 2, 3}, map[uintptr]uintptr{bad: bad},
	}
}

func TestAHalfWrittenInterfaceIsReadSafely(t *testing.T) {
	require.True(t, Supported())
	values := tearable()
	for _, typed := range values {
		for _, data := range values {
			torn := new(typed)
			wordsOf(torn)[1] = wordsOf(&data)[1]
			assert.NotPanics(t, func() { bytesBehind(torn) }, "%T with the data of %T", typed, data)
		}
	}
}

func TestAHalfWrittenSliceEndsWithItsObject(t *testing.T) {
	require.True(t, Supported())
	for _, capacity := range []uintptr{9, 1 << 20, ^uintptr(0)} {
		slice := new(make([]*int, 8))
		(*[3]uintptr)(unsafe.Pointer(slice))[2] = capacity
		assert.Equal(t, 8*wordSize, bytesBehind(slice))
	}
	const large = 10_001 // which leaves part of a page unused
	slice := new(make([]*int, large))
	(*[3]uintptr)(unsafe.Pointer(slice))[2] = 2 * large
	assert.Equal(t, large*wordSize, bytesBehind(slice))
}

func TestAHalfWrittenSliceFollowsNoNumberBeyondItsArray(t *testing.T) {
	require.True(t, Supported())
	whole := &struct {
		array   [2]*[64]byte
		numbers [6]uintptr
	}{[2]*[64]byte{new([64]byte)}, [6]uintptr(fatalWords(6))}
	slice := new(whole.array[:])
	(*[3]uintptr)(unsafe.Pointer(slice))[2] = 8
	assert.Equal(t, 8*wordSize+64, bytesBehind(slice))
}

// tear writes the two words of an interface one after the other, and lets other goroutines run between.
//
//go:norace
func tear(to *any, value any) {
	words := (*[2]unsafe.Pointer)(unsafe.Pointer(to))
	words[0] = wordsOf(&value)[0]
	runtime.Gosched()
	words[1] = wordsOf(&value)[1]
}

func TestInterfacesMayChangeDuringAWalkAndACollection(t *testing.T) {
	require.True(t, Supported())
	values, shared := tearable(), new([16]any)
	var done atomic.Bool
	var wg sync.WaitGroup
	var writes atomic.Int32
	for i := range shared {
		wg.Go(func() {
			for next := i; !done.Load(); next += i + 1 {
				tear(&shared[i], values[next%len(values)])
				writes.Add(1)
			}
		})
	}
	var bytes uintptr
	for walk := range 300 {
		if walk%30 == 0 {
			wg.Go(runtime.GC)
		}
		for from := writes.Load(); writes.Load() == from; {
			runtime.Gosched()
		}
		bytes = max(bytes, bytesBehind(shared))
	}
	done.Store(true)
	wg.Wait()
	assert.Positive(t, bytes)
}

func TestEveryKindOfCompiledTypeIsRecognized(t *testing.T) {
	type local [2]int
	for _, value := range append(tearable(), 1, 1.5, local{}, struct{ x, y int }{}, [3]local{}, atomic.Pointer[local]{}, func() {}, make(chan local)) {
		assert.Equal(t, reflect.TypeOf(value), dynamicType(uintptr(wordsOf(&value)[0]), false))
	}
	for _, err := range []error{io.EOF, fmt.Errorf("%w", io.EOF), errors.Join(io.EOF), &fs.PathError{}, any(new(mixed)).(error)} {
		assert.Equal(t, reflect.TypeOf(err), dynamicType(load[uintptr](unsafe.Pointer(&err)), true))
	}
	assert.Nil(t, dynamicType(fatalAddress(), false)) // as a method table it is freed memory, which may hold any type
	for _, word := range []uintptr{1, wordSize, 1 << 13, ^(wordSize - 1)} {
		assert.Nil(t, dynamicType(word, false))
		assert.Nil(t, dynamicType(word, runtime.GOARCH != "wasm")) // where a stray read is fatal, but no interface is seen half written
	}
}
