package core

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRegistryLetsGoOfRemovedEntries(t *testing.T) {
	var r registry[int]
	first := new(int)
	r.add(first)
	previous := r.add(new(int))
	for range 1000 { // the newest entry is never a removed one
		next := r.add(new(int))
		previous.remove()
		previous = next
	}
	previous.remove()
	linked := 0
	for e := r.newest.Load(); e != nil; e = e.older.Load() {
		linked++
	}
	assert.LessOrEqual(t, linked, 6)
	assert.Equal(t, []*int{first}, slices.Collect(r.all))
}
