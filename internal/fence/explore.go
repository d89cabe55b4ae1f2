//go:build tarai_explore

package fence

import (
	"slices"
	"sync"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
)

// Index is a number with one writer.
type Index struct{ variable[uint32] }

// Pointer is a *T whose owner stores it as it does an Index.
type Pointer[T any] struct{ variable[*T] }

// variable is a T behind a model of a processor's store buffer.
type variable[T any] struct {
	visible, latest T
	writer          uintptr
	unbuffered      int // only its address matters
}

type store struct {
	to     any // a *variable
	commit func()
}

// memory stands for every variable, since Heavy touches them all.
var memory struct {
	sync.Mutex
	depth   int
	buffers map[uintptr][]store // by goroutine, oldest first
}

// Buffer starts afresh, with each goroutine hiding up to its last depth stores.
func Buffer(depth int) {
	memory.Lock()
	defer memory.Unlock()
	memory.depth, memory.buffers = depth, map[uintptr][]store{}
}

func drain(writer uintptr, keep int) {
	buffer := memory.buffers[writer]
	for ; len(buffer) > keep; buffer = buffer[1:] {
		buffer[0].commit()
		memory.buffers[writer] = buffer[1:]
	}
}

// place is what an operation on x may conflict on.
func (x *variable[T]) place() *int {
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
	atom.Write(x.place())
	memory.Lock()
	defer memory.Unlock()
	me := goid.Get()
	if x.writer != me && slices.ContainsFunc(memory.buffers[x.writer], func(s store) bool { return s.to == x }) {
		drain(x.writer, 0) // handing it on took a barrier
	}
	if x.writer, x.latest = me, v; memory.depth == 0 {
		x.visible = v
		return
	}
	memory.buffers[me] = append(memory.buffers[me], store{x, func() { x.visible = v }})
	drain(me, memory.depth)
}

// Store is an atomic store, for any goroutine once the owner has made its last Set.
func (x *Pointer[T]) Store(p *T) {
	atom.Write(x.place())
	memory.Lock()
	defer memory.Unlock()
	x.visible, x.latest = p, p
}

// Flush empties this goroutine's buffer.
func (x *Index) Flush() {
	memory.Lock()
	defer memory.Unlock()
	if len(memory.buffers[goid.Get()]) > 0 { // otherwise this is no step worth exploring
		memory.Unlock()
		atom.Write(&memory.depth)
		memory.Lock()
		drain(goid.Get(), 0)
	}
}

// Load returns what has left the buffer, or what this goroutine has put in it.
func (x *variable[T]) Load() T {
	atom.Read(x.place())
	memory.Lock()
	defer memory.Unlock()
	if x.writer == goid.Get() {
		return x.latest
	}
	return x.visible
}

// Available reports whether Heavy works here.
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
