package goruntime

import (
	"runtime"
	"runtime/metrics"
)

// ProcessorUse returns GOMAXPROCS, and the number of active goroutines other than the caller. A goroutine is
// active if it is running or ready to run.
func ProcessorUse() (procs, active int32) {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
	}
	metrics.Read(samples)
	return int32(runtime.GOMAXPROCS(0)), int32(samples[0].Value.Uint64()+samples[1].Value.Uint64()) - 1
}

// FewerAreActive reports whether fewer than n goroutines other than the caller are active.
func FewerAreActive(n int32) bool {
	// One reading is often too high. The runtime counts a processor that is looking for work as a running
	// goroutine, and waking the caller has just woken such a processor.
	const readings = 64
	for range readings {
		if _, active := ProcessorUse(); active < n {
			return true
		}
	}
	return false
}

// ProcessIsIdle reports whether the caller is the only active goroutine.
func ProcessIsIdle() bool { return FewerAreActive(1) }

// MaxBlockedThreads is the number of blocked threads at which [ThreadsAreScarce]. Go ends a process that has
// 10,000 threads.
const MaxBlockedThreads = 2000

// ThreadsAreScarce reports whether so many goroutines are in system calls or in C, each on a thread of its
// own, that no more goroutines should be started for work that blocks.
func ThreadsAreScarce() bool {
	return readMetric("/sched/goroutines/not-in-go:goroutines") >= MaxBlockedThreads
}

func readMetric(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
