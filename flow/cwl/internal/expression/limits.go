package expression

import (
	"context"
	"fmt"
	"runtime/metrics"
	"time"
)

const (
	maxNesting = 1000    // of the lists and objects in a result
	maxItems   = 1 << 24 // in a result, or in an array that a built-in function fills
	maxBytes   = 1 << 28 // in a string or a buffer

	checkInterval = 10 * time.Millisecond  // between checks of the time and the memory that a script has taken
	stopTimeout   = 100 * time.Millisecond // for an interrupted script to end
)

// These limits take seconds to reach, so tests lower them.
var (
	maxCallDepth         = 10_000 // about what Node.js allows
	maxHeapGrowth uint64 = 1 << 30
)

var (
	errCalls   = fmt.Errorf("its function calls are nested more than %d deep", maxCallDepth)
	errNesting = fmt.Errorf("a value contains itself, or is nested more than %d deep", maxNesting)
	errSize    = fmt.Errorf("it makes a value of more than %d items or %d MiB", maxItems, maxBytes>>20)
)

// runWithinLimits runs s in a new engine, until it ends, takes too much time or memory, or ctx is done.
//
// The engine has its own goroutine because goja cannot interrupt a built-in function, such as the match of a regular
// expression. In that case the goroutine is left to end when the function returns.
func runWithinLimits(ctx context.Context, s *script, c Context) (any, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var result any
	var err error
	e, done := newEngine(), make(chan struct{})
	go func() {
		defer close(done)
		result, err = e.run(s, c)
	}()
	if reason := watch(ctx, done, c.TimeLimit); reason != nil {
		e.interrupt()
		select {
		case <-done:
		case <-time.After(stopTimeout):
		}
		return nil, reason
	}
	return result, err
}

// watch returns nil when done is closed, or earlier with a reason to stop the script.
func watch(ctx context.Context, done <-chan struct{}, timeLimit time.Duration) error {
	start := time.Now()
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	var heapLimit uint64
	for {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		// Go measures only the heap of the whole process, which garbage alone may double.
		switch heap := heapSize(); {
		case timeLimit > 0 && time.Since(start) >= timeLimit:
			return fmt.Errorf("it ran for more than %v", timeLimit)
		case heapLimit == 0:
			heapLimit = 2*heap + maxHeapGrowth
		case heap > heapLimit:
			return fmt.Errorf("it took more than %d MiB of memory", maxHeapGrowth>>20)
		}
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
