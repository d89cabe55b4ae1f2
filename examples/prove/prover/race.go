package prover

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tarai/tarai/abort"
	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/sched"
)

// race runs roo and tableau, and returns the first verdict. An engine that gives up leaves the other running.
func (a attempt) race(ctx context.Context) (verdict, error) {
	t := newTurns()
	var failures [2]error
	racer := func(me int, search func(context.Context, func(context.Context)) (verdict, error)) func(context.Context) (verdict, error) {
		return func(ctx context.Context) (v verdict, err error) {
			pause := func(ctx context.Context) { t.await(ctx, me) }
			pause(ctx)
			if v, err = search(ctx, pause); err != nil {
				failures[me] = err
				t.withdraw(me)
			}
			return v, err
		}
	}
	v, err := future.Any(ctx, racer(0, a.roo), racer(1, a.tableau))
	switch {
	case err == nil:
		return v, nil
	case abort.Requested(ctx):
		return v, context.Cause(ctx)
	}
	return v, fmt.Errorf("roo: %w; tableau: %w", failures[0], failures[1])
}

// maxLead is how much longer than the other an engine may run before its turn ends.
const maxLead = 10 * time.Millisecond

// A turns shares the workers between engines 0 and 1, by giving all the workers to each engine in turn. The
// scheduler alone would not share them. It never takes a slot away from a running task, and a pool's workers
// keep their slots for as long as they find work.
type turns struct {
	mu      sync.Mutex
	holder  int           // the engine whose turn it is
	since   time.Time     // when this turn began
	ahead   time.Duration // how much longer the holder had run than the other engine when this turn began
	alone   bool          // one engine has given up
	changed chan struct{} // closed when this turn ends
}

func newTurns() *turns { return &turns{since: time.Now(), changed: make(chan struct{})} }

// await returns once it is this engine's turn, or ctx has ended. Each of the engine's workers must call it
// often. An engine that exceeds its turn, by calling late, waits correspondingly longer for its next turn.
func (t *turns) await(ctx context.Context, engine int) {
	t.mu.Lock()
	if t.holder == engine && !t.alone && t.ahead+time.Since(t.since) > maxLead {
		t.pass()
	}
	mine, changed := t.holder == engine, t.changed
	t.mu.Unlock()
	if mine {
		return
	}
	sched.Blocking(ctx, func() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	})
}

// withdraw gives all further time to the other engine.
func (t *turns) withdraw(engine int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.alone = true; t.holder == engine {
		t.pass()
	}
}

// pass ends the current turn. The caller must hold t.mu.
func (t *turns) pass() {
	now := time.Now()
	t.holder, t.ahead, t.since = 1-t.holder, -(t.ahead + now.Sub(t.since)), now
	close(t.changed)
	t.changed = make(chan struct{})
}
