package heapwalk

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// bytesBehind adds up the regions that can be reached from *pointer, which has no cycle.
func bytesBehind(pointer any) (bytes uintptr) {
	var visit func(Region)
	visit = func(r Region) {
		lo, hi := r.Extent()
		bytes += hi - lo
		r.Pointers(visit)
	}
	new(Shapes).Of(pointer).Pointers(visit)
	return bytes
}

func TestThisReleaseOfGoIsSupported(t *testing.T) { assert.True(t, Supported()) }
