package main

import (
	"context"
	"runtime/debug"
	"strings"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

const (
	oneStack   = "a goroutine, recover and debug.Stack"
	bothStacks = "the same, with the reader's stack too"
	noStack    = "Tarai, without the stack"
)

// panicLoad recovers as many run-time errors as its size. The answer is how many were recovered with a stack
// that shows their origin. The variant noStack asks for no stack, and counts them all.
var panicLoad = &workload{
	name: "panic", unit: "panic", full: 1000, tiny: 3,
	variants: []variant{
		panicking(plain, func(ctx context.Context) { _, _ = writeNilMap(ctx) }, func(any) bool { return showsOrigin(string(debug.Stack())) }),
		panicking(oneStack, faultOnGoroutine, func(v any) bool { return showsOrigin(string(v.(caughtPanic).stack)) }),
		panicking(bothStacks, faultOnGoroutine, func(v any) bool { return showsOrigin(string(v.(caughtPanic).stack) + string(debug.Stack())) }),
		panicking(tarai, faultInFuture, func(any) bool { return showsOrigin(sched.PanicStack()) }),
		panicking(noStack, faultInFuture, func(v any) bool { return v != nil }),
	},
}

// panicking returns a variant that calls fault n times. It counts the panics for which shown, called from the
// deferred function, returns true.
func panicking(name string, fault func(context.Context), shown func(recovered any) bool) variant {
	return sizeVariant(name, func(ctx context.Context, n int) (count int, _ error) {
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

func showsOrigin(stack string) bool { return strings.Contains(stack, "writeNilMap") }

func faultInFuture(ctx context.Context) { _, _ = future.Go(ctx, writeNilMap).Read(ctx) }

// A caughtPanic carries a panic from one goroutine to another, as a user would by hand and as conc does.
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
