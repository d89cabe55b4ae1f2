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

// BenchmarkSpeedup times each book on one worker and on all, in turns, and reports medians.
func BenchmarkSpeedup(b *testing.B) {
	for _, name := range []string{"countdown", "machine"} {
		for _, percent := range []int{25, 100, 400, 1600} {
			b.Run(fmt.Sprintf("%s/GOGC=%d", name, percent), func(b *testing.B) {
				defer debug.SetGCPercent(debug.SetGCPercent(percent))
				seconds := func(workers int) float64 {
					runtime.GC()
					start := time.Now()
					args := []string{"-timeout", "0", "-workers", fmt.Sprint(workers), "books/" + name + ".lisp"}
					require.Equal(b, exitProved, run(b.Context(), args, io.Discard, io.Discard))
					return time.Since(start).Seconds()
				}
				samples := map[string][]float64{}
				for b.Loop() {
					one, all := seconds(1), seconds(runtime.GOMAXPROCS(0))
					for unit, x := range map[string]float64{"s-on-one": one, "s-on-all": all, "speed-up": one / all} {
						samples[unit] = append(samples[unit], x)
					}
				}
				b.ReportMetric(0, "ns/op")
				for unit, xs := range samples {
					slices.Sort(xs)
					b.ReportMetric(xs[len(xs)/2], unit)
				}
			})
		}
	}
}
