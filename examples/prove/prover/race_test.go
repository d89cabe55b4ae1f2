package prover

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTurnsAreFairEvenToAnEngineWithLongSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total, shortStep, longStep = 10 * time.Second, time.Millisecond, 300 * time.Millisecond
		ctx, cancel := context.WithTimeout(t.Context(), total)
		defer cancel()
		turns := newTurns()
		var used [2]time.Duration
		var engines sync.WaitGroup
		for engine, step := range []time.Duration{shortStep, longStep} {
			engines.Go(func() {
				for turns.await(ctx, engine); ctx.Err() == nil; turns.await(ctx, engine) {
					time.Sleep(step)
					used[engine] += step
				}
			})
		}
		engines.Wait()
		assert.InDelta(t, total/2, used[0], float64(longStep))
		assert.InDelta(t, total/2, used[1], float64(longStep))
	})
}

func TestAnEngineThatRetiresLeavesTheOtherAllTheTime(t *testing.T) {
	for retired := range 2 {
		synctest.Test(t, func(t *testing.T) {
			turns := newTurns()
			turns.withdraw(retired)
			for range 5 {
				turns.await(t.Context(), 1-retired) // if this blocked, the bubble would deadlock
				time.Sleep(2 * maxLead)
			}
		})
	}
}
