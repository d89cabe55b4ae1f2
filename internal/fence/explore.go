//go:build tarai_explore

package fence

import (
	"slices"
	"sync"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
)

// An Index is a number with one writer, its owner, and many readers.
type Index struct{ variable[uint32] }

// A Pointer is a *T that its owner stores in the same way as an Index.
type Pointer[T any] struct{ variable[*T] }

// A variable is a T behind a model of a processor's store buffer.
type variable[T any] struct {
	visible, latest T       // the value that other goroutines see, and the last one that was stored
	writer          uintptr // the goroutine that stored latest
	unbuffered      int     // only its address is used; see conflictKey
}

// A store is a Set that is still in a buffer.
type store struct {
	to     any // a *variable
	commit func()
}

// memory holds the store buffers of all goroutines.
var memory struct {
	sync.Mutex
	depth   int                 // how many stores a buffer holds
	buffers map[uintptr][]store // by goroutine, oldest first
}

// Buffer resets the model. From then on, each goroutine's last depth stores are hidden from the others.
func Buffer(depth int) {
	memory.Lock()
	defer memory.Unlock()
	memory.depth, memory.buffers = depth, map[uintptr][]store{}
}

// drain makes all but the last keep stores of writer visible. memory must be locked.
func drain(writer uintptr, keep int) {
	buffer := memory.buffers[writer]
	for ; len(buffer) > keep; buffer = buffer[1:] {
		buffer[0].commit()
		memory.buffers[writer] = buffer[1:]
	}
}

// conflictKey returns the address by which the explorer decides whether an operation on x conflicts with
// another. With buffers, all variables share one address, because an operation on one may make stores to
// others visible.
func (x *variable[T]) conflictKey() *int {
	if memory.depth == 0 {
		return &x.unbuffered
	}
	return &memory.depth
}

// Get returns the value. Only the owner may call it.
func (x *variable[T]) Get() T {
	memory.Lock()
	defer memory.Unlock()
	return x.latest
}

// Set stores the value, at first only in the buffer.
func (x *variable[T]) Set(v T) {
	atom.Write(x.conflictKey())
	memory.Lock()
	defer memory.Unlock()
	me := goid.Get()
	if x.writer != me && slices.ContainsFunc(memory.buffers[x.writer], func(s store) bool { return s.to == x }) {
		drain(x.writer, 0) // passing x to a new owner must have involved a barrier
	}
	if x.writer, x.latest = me, v; memory.depth == 0 {
		x.visible = v
		return
	}
	memory.buffers[me] = append(memory.buffers[me], store{x, func() { x.visible = v }})
	drain(me, memory.depth)
}

// Store is an atomic store. Any goroutine may call it, once the owner has made its last Set.
func (x *Pointer[T]) Store(p *T) {
	atom.Write(x.conflictKey())
	memory.Lock()
	defer memory.Unlock()
	x.visible, x.latest = p, p
}

// Flush empties this goroutine's buffer.
func (x *Index) Flush() {
	memory.Lock()
	defer memory.Unlock()
	if len(memory.buffers[goid.Get()]) > 0 { // flushing an empty buffer is not a step worth exploring
		memory.Unlock()
		atom.Write(&memory.depth)
		memory.Lock()
		drain(goid.Get(), 0)
	}
}

// Load returns the value that has left the store buffers, or a later one that this goroutine has stored.
func (x *variable[T]) Load() T {
	atom.Read(x.conflictKey())
	memory.Lock()
	defer memory.Unlock()
	if x.writer == goid.Get() {
		return x.latest
	}
	return x.visible
}

// Available reports whether Heavy is cheap here.
func Available() bool { return true }

// Heavy empties every buffer.
func Heavy() {
	atom.Write(&memory.depth)
	memory.Lock()
	defer memory.Unlock()
	for writer := range memory.buffers {
		drain(writer, 0)
	}
}
