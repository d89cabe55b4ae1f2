// Package calm helps a benchmark on a shared machine keep only the rounds in which it had two whole cores. It
// probes the machine with plain goroutines, so the choice of rounds does not depend on the code that is
// measured.
package calm

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Round calls measure repeatedly, until two cores were free both just before and just after a call. After ten
// seconds it gives up, calls measure once more, and reports false.
func Round(measure func()) bool {
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); {
		if twoCores() {
			if measure(); twoCores() {
				return true
			}
		}
	}
	measure()
	return false
}

// twoCores reports whether two goroutines each compute within 5% as fast as one alone.
func twoCores() bool {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	one, two := timeOn(1), timeOn(2)
	return (one - two).Abs() < one/20
}

var sink atomic.Int64

func timeOn(goroutines int) time.Duration {
	began := time.Now()
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() { sink.Add(fib(33)) })
	}
	all.Wait()
	return time.Since(began)
}

func fib(n int64) int64 {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}
