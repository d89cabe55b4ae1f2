package flow

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/pprof/profile"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/sched"
)

// The scheduler can tell when every task is waiting, which is called a stall. But one of the user's timers or
// goroutines may still set a value. So a stall counts as a deadlock only after it has lasted for a while.
const (
	// timerGrace is how long any stall must last, because Go does not reveal which timers are pending.
	timerGrace = 2 * time.Second
	// goroutineGrace is how long a stall must last while a goroutine that a task started is busy. It is
	// finite because that goroutine may be unrelated to the wait, and may never end.
	goroutineGrace = time.Minute
)

// runLabel is the pprof label that marks the goroutines of a flow. A new goroutine inherits it from its
// creator.
const runLabel = "tarai.flow"

// runCount gives each flow its own value of runLabel.
var runCount atomic.Uint64

// runWatched calls fn in a sched.Run of its own, and fails the flow if that deadlocks.
func (f *flow) runWatched(ctx context.Context, fn func(context.Context) (struct{}, error)) (err error) {
	id := fmt.Sprint(runCount.Add(1))
	pprof.Do(ctx, pprof.Labels(runLabel, id), func(ctx context.Context) {
		_, err = sched.Run(ctx, func(ctx context.Context) (struct{}, error) {
			stop := f.watchForDeadlock(core.WatchForDeadlock(ctx), id)
			defer stop()
			return fn(ctx)
		})
	})
	return err
}

func (f *flow) watchForDeadlock(stalls *core.DeadlockWatcher, id string) (stop func()) {
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		pprof.SetGoroutineLabels(context.Background()) // so that this goroutine does not count as busy
		for {
			lasted, ok := stalls.Wait(stopped, timerGrace)
			if !ok {
				return
			}
			// Check the stall again, since a goroutine may have set a value and ended just before
			// hasBusyGoroutine looked.
			if (lasted >= goroutineGrace || !hasBusyGoroutine(id)) && stalls.StillDeadlocked() {
				f.reportDeadlock()
				return
			}
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}

// hasBusyGoroutine reports whether one of a flow's goroutines is computing, sleeping or waiting for the
// operating system. A goroutine that waits on a channel or a lock is not busy: like a waiting task, it
// depends on another goroutine or a timer.
func hasBusyGoroutine(id string) bool {
	var data bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&data, 0) // writing to a buffer cannot fail
	goroutines, err := profile.Parse(&data)
	return err != nil || slices.ContainsFunc(goroutines.Sample, func(g *profile.Sample) bool {
		return g.HasLabel(runLabel, id) && !slices.ContainsFunc(g.Location, waitsForAGoroutine)
	})
}

func waitsForAGoroutine(frame *profile.Location) bool {
	return slices.ContainsFunc(frame.Line, func(line profile.Line) bool {
		switch line.Function.Name {
		case "runtime.chanrecv", "runtime.chansend", "runtime.selectgo", "runtime.block", "runtime.semacquire1", "sync.(*Cond).Wait":
			return true
		}
		return false
	})
}

// A DeadlockError reports that no task can continue, and lists what each is waiting for.
type DeadlockError struct{ Waits []Wait }

// A Wait describes one wait in a deadlock: that of a task, or of a future or operand that the task started.
type Wait struct {
	Task, For string // the name of the task, and what it waits for
	Where     string // the file and line of the wait, or if that is unknown, of the task's start
}

func (e *DeadlockError) Error() string {
	const listed = 20
	var text strings.Builder
	text.WriteString("flow: deadlock:")
	for _, w := range e.Waits[:min(len(e.Waits), listed)] {
		fmt.Fprintf(&text, "\n  %s waits at %s for %s", w.Task, w.Where, w.For)
	}
	if len(e.Waits) == 0 {
		text.WriteString(" futures wait for each other")
	} else if len(e.Waits) > listed {
		fmt.Fprintf(&text, "\n  and %d more", len(e.Waits)-listed)
	}
	return text.String()
}

// reportDeadlock fails the flow with a list of its waits. But if the tasks may be waiting for one that failed or
// was blocked, there is no deadlock to report, and it just ends the run.
func (f *flow) reportDeadlock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isFailing() {
		return
	} else if f.mayStall {
		for t := range f.tasks {
			if t.isApp {
				f.monitor.Count(monitor.Blocked)
			}
		}
		f.fail(nil)
		return
	}
	f.findWriters()
	deadlock := new(DeadlockError)
	for w := range f.waits {
		deadlock.Waits = append(deadlock.Waits, Wait{w.task.name, w.what.String(), w.where.orIfInLibrary(w.task.where).String()})
	}
	slices.SortFunc(deadlock.Waits, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.For, b.For), cmp.Compare(a.Where, b.Where))
	})
	f.fail(deadlock)
}
