package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkSpeedup times each book on one worker and on all. Each round runs every setting, so a period in
// which the machine is slow affects them all equally.
func BenchmarkSpeedup(b *testing.B) {
	settings := []struct {
		book        string
		percent     int
		one, all    time.Duration
		collections uint32
		ratios      []float64
	}{{book: "countdown", percent: 100}, {book: "machine", percent: 10}, {book: "machine", percent: 100}, {book: "machine", percent: 1000}}
	timed := func(book string, workers int) (took time.Duration, collections uint32) {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		start := time.Now()
		args := []string{"-timeout", "0", "-workers", fmt.Sprint(workers), "books/" + book + ".lisp"}
		require.Equal(b, exitProved, run(b.Context(), args, io.Discard, io.Discard))
		took = time.Since(start)
		runtime.ReadMemStats(&after)
		return took, after.NumGC - before.NumGC
	}
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for b.Loop() {
		for i := range settings {
			s := &settings[i]
			debug.SetGCPercent(s.percent)
			one, _ := timed(s.book, 1)
			all, collections := timed(s.book, runtime.GOMAXPROCS(0))
			s.one, s.all, s.collections = s.one+one, s.all+all, s.collections+collections
			s.ratios = append(s.ratios, float64(one)/float64(all))
		}
	}
	for _, s := range settings {
		n := float64(b.N)
		slices.Sort(s.ratios)
		b.Logf("%s, GOGC=%d: %.2f s on one worker, %.2f s and %.0f collections on all, median speed-up %.2f (%.2f to %.2f)",
			s.book, s.percent, s.one.Seconds()/n, s.all.Seconds()/n, float64(s.collections)/n, s.ratios[b.N/2], s.ratios[0], s.ratios[b.N-1])
	}
}
