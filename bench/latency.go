package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/plet"
)

const tinySearch = 64

// latencyLoad compares the time to abort a search with the time to wake a goroutine. The size is the number of
// leaves in the search.
var latencyLoad = &workload{
	name: "abort-latency", unit: "event", full: 1 << 20, tiny: tinySearch, units: func(int) int { return 1 },
	variants: []variant{
		{name: plain, setUp: func(_, _ int) job { return medianWakeUp }},
		{name: tarai, setUp: func(n, _ int) job { return abortSearch(n) }},
	},
}

// medianWakeUp reports the median of 21 wake-ups. A few wake-ups last milliseconds, so a mean would flatter the
// abort.
func medianWakeUp(_ context.Context, m *meter) (answer int, _ error) {
	took := make([]float64, 21)
	for i := range took {
		answer = wakeUp(m)
		took[i] = float64(m.value)
	}
	m.report(int64(median(took)))
	return answer, nil
}

// wakeUp measures from just before a channel send until the receiver, which has been parked for 200 µs, runs on
// the other processor.
func wakeUp(m *meter) int {
	var started, woken atomic.Bool
	c := make(chan int)
	answer := 0
	go func() {
		started.Store(true)
		answer = <-c
		m.stop()
		woken.Store(true)
	}()
	spinUntil(started.Load)
	parked := time.Now()
	spinUntil(func() bool { return time.Since(parked) > 200*time.Microsecond })
	m.start()
	c <- 1
	// The runtime reserves the goroutine that was readied last for this processor, and other processors sleep
	// before they steal it. That would make a wake-up look slower, so ready another goroutine in its stead.
	go func() {}()
	spinUntil(woken.Load)
	return answer
}

// spinUntil keeps this processor busy, so that the other goroutine must run on another.
func spinUntil(done func() bool) {
	for {
		if done() {
			return
		}
	}
}

// abortSearch returns a job in which a leaf, an eighth of the way through a search, aborts the search. The time
// runs from the Abort until Read returns to the goroutine that made the future.
func abortSearch(leaves int) job {
	type span struct{ from, to int }
	return func(ctx context.Context, m *meter) (int, error) {
		self := make(chan *future.Future[int], 1)
		var search func(context.Context, span) (int, error)
		search = func(ctx context.Context, s span) (int, error) {
			if s.to-s.from > 1 {
				mid := (s.from + s.to) / 2
				a, b, err := plet.Args2(ctx, search, span{s.from, mid}, span{mid, s.to})
				return a + b, err
			}
			if s.from == leaves/8 {
				f := <-self
				m.start()
				f.Abort()
			}
			return 1, nil
		}
		f := future.New(ctx, func(ctx context.Context) (int, error) { return search(ctx, span{0, leaves}) })
		self <- f
		found, err := f.Read(ctx)
		m.stop()
		// A tiny search may have no fork left to stop, and then it succeeds all the same.
		finished := err == nil && found == leaves && leaves <= tinySearch
		if !finished && !errors.Is(err, abort.ErrAborted) {
			return 0, errors.Join(errors.New("the search was not aborted"), err)
		}
		return 1, nil
	}
}
