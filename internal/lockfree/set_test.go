package lockfree

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSetUnlinksRemovedEntries(t *testing.T) {
	var r Set[int]
	first := new(int)
	r.Add(first)
	previous := r.Add(new(int))
	for range 1000 { // the newest entry is never a removed one
		next := r.Add(new(int))
		previous.Remove()
		previous = next
	}
	previous.Remove()
	linked := 0
	for e := r.newest.Load(); e != nil; e = e.older.Load() {
		linked++
	}
	assert.LessOrEqual(t, linked, 6)
	assert.Equal(t, []*int{first}, slices.Collect(r.All))
}
