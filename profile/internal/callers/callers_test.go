package callers

import (
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

//go:noinline
func names(room int) (list []string) {
	pcs := make([]uintptr, room)
	for _, pc := range pcs[:List(pcs)] {
		for frame := range Frames(pc) {
			// Where addresses come from tables, inlined calls have their own too.
			if name := path.Base(frame.Function); !slices.Contains(list, name) {
				list = append(list, name)
			}
		}
	}
	return list
}

func inlined(room int) []string { return names(room) }

func TestListGoesToTheEndOfTheStackOrOfTheRoom(t *testing.T) {
	want := []string{"callers.inlined", "callers." + t.Name(), "testing.tRunner"}
	all := inlined(64)
	assert.Equal(t, want, all[:3])
	assert.Equal(t, "runtime.goexit", all[len(all)-1])
	assert.Equal(t, want[:2], inlined(1))
	assert.Empty(t, inlined(0))
}
