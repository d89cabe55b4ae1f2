package main

import (
	"context"
	"runtime/debug"
	"strings"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

const (
	handOver   = "a goroutine, recover and debug.Stack"
	bothStacks = "the same, with the reader's stack too"
	valueAlone = "Tarai, without the stack"
)

// The size is the number of run-time errors. The answer is how many were recovered with a stack that names the fault.
var panicProbe = &workload{
	name: "panic", unit: "panic", full: 1000, tiny: 3,
	forms: []form{
		panicking(plain, func(ctx context.Context) { _, _ = writeNilMap(ctx) }, func(any) bool { return namesFault(string(debug.Stack())) }),
		panicking(handOver, faultOnGoroutine, func(v any) bool { return namesFault(string(v.(caughtPanic).stack)) }),
		panicking(bothStacks, faultOnGoroutine, func(v any) bool { return namesFault(string(v.(caughtPanic).stack) + string(debug.Stack())) }),
		panicking(tarai, faultInFuture, func(any) bool { return namesFault(sched.PanicStack()) }),
		panicking(valueAlone, faultInFuture, func(v any) bool { return v != nil }),
	},
}

func panicTarget() target {
	byHand, both, alone := entrant{handOver, 1}, entrant{bothStacks, 1}, entrant{valueAlone, 1}
	return target{
		name: "target/panic", load: panicProbe, entrants: []entrant{plain1, tarai1, both, byHand, alone},
		lines: func(r results) []line {
			return []line{
				r.judge("with `sched.PanicStack`, cost against a goroutine with `recover`, and `debug.Stack` on both sides", tarai1, both, goal{}, goal{}),
				r.judge("the same, against `debug.Stack` on the goroutine alone", tarai1, byHand, goal{}, goal{}),
				r.judge("without `sched.PanicStack`, against that", alone, byHand, goal{}, goal{}),
				r.judge("with `sched.PanicStack`, cost against a plain call with `recover` and `debug.Stack`", tarai1, plain1, goal{}, goal{}),
			}
		},
	}
}

// panicking is a form that calls fault n times, and counts the panics that the deferred function finds to be shown.
func panicking(name string, fault func(context.Context), shown func(recovered any) bool) form {
	return sized(name, func(ctx context.Context, n int) (count int, _ error) {
		for range n {
			func() {
				defer func() {
					if shown(recover()) {
						count++
					}
				}()
				fault(ctx)
			}()
		}
		return count, nil
	})
}

var nilMap map[int]int

func writeNilMap(context.Context) (int, error) {
	nilMap[0] = 1
	return 0, nil
}

func namesFault(stack string) bool { return strings.Contains(stack, "writeNilMap") }

func faultInFuture(ctx context.Context) { _, _ = future.Go(ctx, writeNilMap).Read(ctx) }

// caughtPanic is how a user would carry a panic from a goroutine, as conc does.
type caughtPanic struct {
	value any
	stack []byte
}

func faultOnGoroutine(ctx context.Context) {
	caught := make(chan caughtPanic, 1)
	go func() {
		defer func() { caught <- caughtPanic{recover(), debug.Stack()} }()
		_, _ = writeNilMap(ctx)
	}()
	panic(<-caught)
}
