//go:build amd64 || arm64

package core

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/atom"
)

func TestWhatAForkWritesHasCacheLinesToItself(t *testing.T) {
	const line = unsafe.Sizeof(atom.CacheLine{})
	var w worker
	size := unsafe.Offsetof(w.deque)
	assert.GreaterOrEqual(t, min(size, unsafe.Sizeof(w)-size), line)
	assert.GreaterOrEqual(t, unsafe.Sizeof(w)-unsafe.Offsetof(w.futures)-unsafe.Sizeof(w.futures), line)
	assert.GreaterOrEqual(t, unsafe.Sizeof(abortTree{})-unsafe.Sizeof(abortTree{}.epoch), line)

	// Cells of one size lie side by side, whichever workers own them.
	var fn funcCell[int, int]
	var span spanCell[int]
	assert.GreaterOrEqual(t, unsafe.Sizeof(fn)-unsafe.Offsetof(fn.fn)-unsafe.Sizeof(fn.fn), line)
	assert.GreaterOrEqual(t, unsafe.Sizeof(span)-unsafe.Offsetof(span.start)-unsafe.Sizeof(span.start), line)
}
