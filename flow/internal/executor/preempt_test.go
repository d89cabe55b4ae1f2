package executor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAWorkerWaitsForItsOwnSignalAsLongAsThereIsReasonTo(t *testing.T) {
	for name, c := range map[string]struct {
		inBatchJob, warned bool
		result             Result
		wait               time.Duration
	}{
		"a short success":            {result: Result{Took: time.Millisecond}},
		"a short failure":            {result: Result{Failure: "exit status 1", ExitStatus: 1}},
		"a crash":                    {result: Result{Failure: "signal: segmentation fault", ExitStatus: -1}},
		"a time limit":               {result: Result{Failure: "signal: terminated", ExitStatus: -1, TimedOut: true}},
		"a long success":             {result: Result{Took: time.Hour}, wait: usualSignalSpread},
		"a success in a batch job":   {inBatchJob: true, wait: usualSignalSpread},
		"a success after SIGCONT":    {warned: true, wait: signalSpread},
		"SIGTERM":                    {result: Result{Failure: "signal: terminated", ExitStatus: -1}, wait: signalSpread},
		"SIGTERM to a shell's child": {result: Result{Failure: "exit status 143", ExitStatus: 143}, wait: signalSpread},
	} {
		synctest.Test(t, func(t *testing.T) {
			trustsIfStoppedAfter := func(d time.Duration) bool {
				g := &preemptionGuard{inBatchJob: c.inBatchJob}
				if c.warned {
					g.continuedAt = time.Now()
				}
				ctx, cancel := context.WithTimeout(t.Context(), d)
				defer cancel()
				return g.trusts(ctx, c.result)
			}
			assert.False(t, trustsIfStoppedAfter(c.wait-1), name)
			assert.True(t, trustsIfStoppedAfter(c.wait+1), name)
		})
	}
}
