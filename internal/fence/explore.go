//go:build tarai_explore

package fence

import (
	"sync"

	"github.com/tarai/tarai/internal/atom"
)

// Index is a number with one writer, behind a model of a processor's store buffer.
type Index struct {
	visible  uint32
	buffered []uint32 // oldest first
}

// memory stands for every Index, since Heavy touches them all.
var memory struct {
	sync.Mutex
	depth int
	dirty []*Index
}

// Buffer starts afresh, with each Index hiding up to its last depth stores.
func Buffer(depth int) {
	memory.Lock()
	defer memory.Unlock()
	memory.depth, memory.dirty = depth, nil
}

func (x *Index) drain(keep int) {
	if n := len(x.buffered) - keep; n > 0 {
		x.visible, x.buffered = x.buffered[n-1], x.buffered[n:]
	}
}

// Get returns the number. Only the owner may call it.
func (x *Index) Get() uint32 {
	memory.Lock()
	defer memory.Unlock()
	if n := len(x.buffered); n > 0 {
		return x.buffered[n-1]
	}
	return x.visible
}

// Set stores the number, at first only in the buffer.
func (x *Index) Set(v uint32) {
	atom.Write(&memory)
	memory.Lock()
	defer memory.Unlock()
	if len(x.buffered) == 0 && memory.depth > 0 {
		memory.dirty = append(memory.dirty, x)
	}
	x.buffered = append(x.buffered, v)
	x.drain(memory.depth)
}

// Flush empties the buffer.
func (x *Index) Flush() {
	memory.Lock()
	defer memory.Unlock()
	if len(x.buffered) > 0 { // otherwise this is no step worth exploring
		memory.Unlock()
		atom.Write(&memory)
		memory.Lock()
		x.drain(0)
	}
}

// Load returns what has left the buffer.
func (x *Index) Load() uint32 {
	atom.Read(&memory)
	memory.Lock()
	defer memory.Unlock()
	return x.visible
}

// Available reports whether Heavy works here.
func Available() bool { return true }

// Heavy empties every buffer.
func Heavy() bool {
	atom.Write(&memory)
	memory.Lock()
	defer memory.Unlock()
	for _, x := range memory.dirty {
		x.drain(0)
	}
	memory.dirty = nil
	return true
}
