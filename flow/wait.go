package flow

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/core"
)

// A place is a line of the user's program.
type place uintptr

// here returns the place from which its caller was called.
func here() place {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return place(pc[0])
}

func (p place) String() string {
	frame, _ := runtime.CallersFrames([]uintptr{uintptr(p)}).Next()
	return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
}

// An event is something that tasks wait for. It is guarded by flow.mu.
//
// A task counts as waiting from when it finds that the event has not happened until that
// does, both under the lock, and not until its goroutine wakes. So when all tasks count
// as waiting, none is on its way to setting anything.
type event struct {
	waiters []*task
	promise *future.Future[struct{}] // made for the first of them
	resolve func(struct{}, error) bool
}

func (f *flow) fire(e *event) {
	if e.promise != nil {
		for _, t := range e.waiters {
			if f.waiting[t].event == e {
				delete(f.waiting, t)
			}
		}
		e.resolve(struct{}{}, nil)
		*e = event{}
	}
}

type wait struct {
	event *event
	what  fmt.Stringer
	where place
}

// await waits for e to fire, until ready is true. It is called with flow.mu, and returns with it.
func (t *task) await(ctx context.Context, e *event, what fmt.Stringer, where place, ready func() bool) error {
	f := t.flow
	// Whether it has to wait is a matter of timing, which must not decide what is an error.
	t.withdrawOffers()
	for !ready() {
		if e.promise == nil {
			e.promise, e.resolve = future.NewPromise[struct{}]()
		}
		promise, counts := e.promise, t.isStoppedBy(ctx)
		if counts {
			e.waiters, f.waiting[t] = append(e.waiters, t), wait{e, what, where}
			f.checkDeadlock()
		}
		f.mu.Unlock()
		_, err := promise.Read(ctx)
		f.mu.Lock()
		if counts {
			delete(f.waiting, t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isStoppedBy reports whether a wait under ctx leaves nothing of t that can go on. A future or
// an operand may be run on t's goroutine, while others that t has started have yet to run.
func (t *task) isStoppedBy(ctx context.Context) bool {
	return !t.ended && t.goroutine == core.Me() && t.own == core.TaskOf(ctx) && sameDeadline(ctx, t.flow.ctx)
}

// sameDeadline is false for a wait that will end by itself.
func sameDeadline(a, b context.Context) bool {
	first, _ := a.Deadline()
	second, _ := b.Deadline()
	return first.Equal(second)
}

// A DeadlockError says who waits for what, when no task can go on.
type DeadlockError struct{ Waits []Wait }

// A Wait is one task's.
type Wait struct {
	Task, For string
	Where     string // the file and line at which it waits
}

func (e *DeadlockError) Error() string {
	const listed = 20
	var text strings.Builder
	text.WriteString("flow: deadlock:")
	for _, w := range e.Waits[:min(len(e.Waits), listed)] {
		fmt.Fprintf(&text, "\n  %s waits at %s for %s", w.Task, w.Where, w.For)
	}
	if len(e.Waits) > listed {
		fmt.Fprintf(&text, "\n  and %d more", len(e.Waits)-listed)
	}
	return text.String()
}

func (f *flow) checkDeadlock() {
	if f.tasks == 0 || len(f.waiting) < f.tasks || f.deadlocked || core.Ended(f.ctx) {
		return
	}
	f.deadlocked = true
	deadlock := new(DeadlockError)
	for t, w := range f.waiting {
		deadlock.Waits = append(deadlock.Waits, Wait{t.name, w.what.String(), w.where.String()})
	}
	slices.SortFunc(deadlock.Waits, func(a, b Wait) int { return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.For, b.For)) })
	f.fail(deadlock)
}

// A phrase is made only if it is needed.
type phrase func() string

func (p phrase) String() string { return p() }
