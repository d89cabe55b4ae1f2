package pool

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAQueueBehavesLikeASortedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var q queue[uint64]
	var list []rank // in reverse order
	var seq uint64
	phases := 200
	if testing.Short() {
		phases = 40
	}
	for range phases { // in each phase, the priorities and the length of the queue follow a new trend
		priority, drift, spread, pushes := random.IntN(100), random.IntN(3)-1, 1+random.IntN(2)*random.IntN(50), random.IntN(11)
		for range random.IntN(3000) {
			if random.IntN(10) < pushes {
				seq, priority = seq+1, priority+drift
				r := rank{priority + random.IntN(spread), seq}
				q.push(entry[uint64]{r, seq})
				at, _ := slices.BinarySearchFunc(list, r, func(a, b rank) int {
					if a.before(b) {
						return 1
					}
					return -1
				})
				list = slices.Insert(list, at, r)
			} else if n := len(list); n > 0 {
				if want := list[n-1]; q.front() != want || q.pop() != (entry[uint64]{want, want.seq}) {
					t.Fatalf("%v is not first", want)
				}
				list = list[:n-1]
			}
		}
		require.Equal(t, len(list), q.len())
	}
}
