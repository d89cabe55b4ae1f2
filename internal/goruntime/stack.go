package goruntime

import (
	"math"
	"runtime/debug"
	"sync"

	"github.com/tarai/tarai/internal/goid"
)

var readingMaxStack sync.Mutex

// MaxStack returns the limit on one goroutine's stack, which [debug.SetMaxStack] sets. The only way to read
// the limit is to set it, so MaxStack lifts it for a moment.
func MaxStack() int {
	readingMaxStack.Lock()
	defer readingMaxStack.Unlock()
	limit := debug.SetMaxStack(math.MaxInt)
	if meanwhile := debug.SetMaxStack(limit); meanwhile != math.MaxInt { // the program has just set it
		debug.SetMaxStack(meanwhile)
	}
	return limit
}

// AllStacks returns the bytes that the stacks of all goroutines take.
func AllStacks() int64 { return int64(readMetric("/memory/classes/heap/stacks:bytes")) }

// These are the type arguments of [GrowStack]. Each is a frame that does not fit in a stack of half the size.
type (
	// Stack4KB grows a stack to 4 KB.
	Stack4KB [1500]byte
	// Stack8KB grows a stack to 8 KB.
	Stack8KB [4000]byte
	// Stack32KB grows a stack to 32 KB.
	Stack32KB [24 << 10]byte
)

type stackSize interface {
	Stack4KB | Stack8KB | Stack32KB
}

// GrowStack grows the calling goroutine's stack to the given size in one step. Go grows a stack by doubling it
// and copying its frames, so it is cheapest to grow a new goroutine's stack while there is little on it.
func GrowStack[Size stackSize]() { reserveFrame[Size](false) }

// reserveFrame has a frame of the given size, which its prologue makes room for. It is never asked to use
// the frame. That code only keeps the compiler from removing it.
//
//go:noinline
func reserveFrame[Size stackSize](use bool) byte {
	if !use {
		return 0
	}
	var frame Size
	frame[goid.Get()%uintptr(len(frame))] = 1
	return frame[goid.Get()%uintptr(len(frame))]
}
