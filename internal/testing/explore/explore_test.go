//go:build tarai_explore

package explore

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// machine is a few threads of reads and writes on a few variables.
type machine struct {
	code   [][]instruction
	memory [3]int
	sums   [3]int
}

type instruction struct {
	variable int
	writes   bool
}

func (m *machine) execute(thread int, in instruction) {
	if in.writes {
		m.memory[in.variable] = 7*m.memory[in.variable] + m.sums[thread] + thread + 1
	} else {
		m.sums[thread] = 5*m.sums[thread] + m.memory[in.variable]
	}
}

func (m *machine) result() string { return fmt.Sprint(m.memory, m.sums) }

// interleave adds the result of every interleaving, by brute force.
func (m machine) interleave(results map[string]bool) {
	finished := true
	for thread, code := range m.code {
		if len(code) > 0 {
			finished = false
			next := m
			next.code = slices.Clone(m.code)
			next.code[thread] = code[1:]
			next.execute(thread, code[0])
			next.interleave(results)
		}
	}
	if finished {
		results[m.result()] = true
	}
}

func TestExhaustiveFindsEveryResult(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		code := make([][]instruction, 3)
		for i := range code {
			for range 1 + rng.IntN(3) {
				code[i] = append(code[i], instruction{rng.IntN(3), rng.IntN(2) == 0})
			}
		}
		want, got := map[string]bool{}, map[string]bool{}
		machine{code: code}.interleave(want)
		Exhaustive(t, func() {
			m, left := new(machine), len(code)
			for thread := range code {
				Go(func() {
					for _, in := range code[thread] {
						Yield(Op{On: unsafe.Pointer(&m.memory[in.variable]), Writes: in.writes})
						m.execute(thread, in)
					}
					if left--; left == 0 {
						got[m.result()] = true
					}
				})
			}
		})
		require.Equal(t, want, got, "%v", code)
	}
}

func TestExhaustiveFindsALostWakeUp(t *testing.T) {
	_, problem := exhaust(t, func() {
		var ready, sleeping bool
		wake := make(chan struct{})
		Go(func() {
			Yield(Op{On: unsafe.Pointer(&ready)})
			if !ready {
				Yield(Op{On: unsafe.Pointer(&sleeping), Writes: true})
				sleeping = true
				<-wake
			}
		})
		Yield(Op{On: unsafe.Pointer(&ready), Writes: true})
		ready = true
		Yield(Op{On: unsafe.Pointer(&sleeping)})
		if sleeping {
			close(wake)
		}
	})
	assert.Contains(t, problem, "deadlock")
}

func TestASeedRepeatsItsSchedule(t *testing.T) {
	order := func(seed uint64) (order []int) {
		execute(t, func() {
			for thread := range 4 {
				Go(func() {
					for range 50 {
						Yield(Op{})
						order = append(order, thread)
					}
				})
			}
		}, defaultMaxSteps, randomStrategy(rand.New(rand.NewPCG(seed, 1))))
		return order
	}
	assert.Equal(t, order(1), order(1))
	assert.NotEqual(t, order(1), order(2))
}
