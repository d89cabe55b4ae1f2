package goruntime

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/goid"
)

func TestMaxStackReadsTheLimitAndLeavesIt(t *testing.T) {
	const limit = 100 << 20
	defer debug.SetMaxStack(debug.SetMaxStack(limit))
	assert.Equal(t, limit, MaxStack())
	assert.Equal(t, limit, debug.SetMaxStack(limit))
}

// topAtDepth recurses until the given number of bytes of the stack is in use, and returns the stack's top.
//
//go:noinline
func topAtDepth(bytes uintptr) uintptr {
	if goid.StackInUse(goid.Get()) >= bytes {
		return goid.StackTop(goid.Get())
	}
	return topAtDepth(bytes)
}

func TestAGrownStackDoesNotMove(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection may shrink the stack
	for depth, grow := range map[uintptr]func(){
		2 << 10: GrowStack[Stack4KB], 5 << 10: GrowStack[Stack8KB], 28 << 10: GrowStack[Stack32KB],
	} {
		moved := make(chan bool)
		go func() {
			grow()
			top := goid.StackTop(goid.Get())
			moved <- topAtDepth(depth) != top
		}()
		assert.False(t, <-moved, "at a depth of %d bytes", depth)
	}
}
