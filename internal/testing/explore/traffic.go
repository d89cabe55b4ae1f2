//go:build tarai_explore

package explore

import (
	"math/rand/v2"
	"testing"
	"unsafe"
)

// Traffic counts the operations on shared variables of one execution.
type Traffic struct {
	Writes       int
	SharedWrites int // to a variable that another goroutine has used since this one last wrote it
}

// Simulate runs the scenario as if each goroutine had its own processor, all equally fast, and counts its
// writes. On real processors, each shared write would take a cache line away from another processor.
func Simulate(t *testing.T, scenario func()) (traffic Traffic) {
	t.Helper()
	const several = -1
	rng, lastUser := rand.New(rand.NewPCG(1, 2)), map[unsafe.Pointer]int{}
	if problem := execute(t, scenario, unbounded, func(ready []*thread) *thread {
		th := ready[rng.IntN(len(ready))]
		user, used := lastUser[th.op.On]
		shared := used && user != th.id
		lastUser[th.op.On] = th.id
		switch {
		case th.op.Writes:
			if traffic.Writes++; shared {
				traffic.SharedWrites++
			}
		case shared:
			lastUser[th.op.On] = several
		}
		return th
	}); problem != "" {
		t.Fatal(problem)
	}
	return traffic
}
