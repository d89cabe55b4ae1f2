package flow

import (
	"context"
	"fmt"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
)

// An event wakes the tasks that wait for some condition. It can fire many times, and is guarded by flow.mu.
type event struct {
	promise *future.Future[struct{}] // nil until a task waits
	resolve func(struct{}, error) bool
}

func (e *event) fire() {
	if e.promise != nil {
		e.resolve(struct{}{}, nil)
		*e = event{}
	}
}

// A wait records that a task is waiting, or a future or operand that the task started. It is kept for the
// report of a deadlock.
type wait struct {
	task  *task
	what  fmt.Stringer
	where callSite
}

// await waits until ready returns true, checking again each time that e fires. The caller must hold flow.mu,
// which await releases while it waits.
func (t *task) await(ctx context.Context, e *event, what fmt.Stringer, where callSite, ready func() bool) error {
	f := t.flow
	// Do this even if there is no need to wait. That depends on timing, and timing must not decide whether a
	// program has an error.
	t.releaseOpened()
	for !ready() {
		if e.promise == nil {
			e.promise, e.resolve = future.NewPromise[struct{}]()
		}
		promise, w := e.promise, &wait{t, what, where}
		f.waits[w] = struct{}{}
		f.mu.Unlock()
		_, err := promise.Read(core.ExpectedPromise{Context: ctx})
		f.mu.Lock()
		if delete(f.waits, w); err != nil {
			return err
		}
	}
	return nil
}

// A lazyString builds a description only if it is needed.
type lazyString func() string

func (p lazyString) String() string { return p() }
