//go:build tarai_explore

package fence

import (
	"slices"
	"sync"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/internal/goid"
)

// Index is a number with one writer, behind a model of a processor's store buffer.
type Index struct {
	visible, latest uint32
	writer          uintptr
	unbuffered      int // only its address matters
}

type store struct {
	to    *Index
	value uint32
}

// memory stands for every Index, since Heavy touches them all.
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
		buffer[0].to.visible = buffer[0].value
		memory.buffers[writer] = buffer[1:]
	}
}

// place is what an operation on x may conflict on.
func (x *Index) place() *int {
	if memory.depth == 0 {
		return &x.unbuffered
	}
	return &memory.depth
}

// Get returns the number. Only the owner may call it.
func (x *Index) Get() uint32 {
	memory.Lock()
	defer memory.Unlock()
	return x.latest
}

// Set stores the number, at first only in the buffer.
func (x *Index) Set(v uint32) {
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
	memory.buffers[me] = append(memory.buffers[me], store{x, v})
	drain(me, memory.depth)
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
func (x *Index) Load() uint32 {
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
