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

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/sched"
)

// The scheduler knows when every task waits, but a timer or a goroutine of the user's may yet set a value.
// So a stall is a deadlock only once it has lasted.
const (
	// timerGrace is allowed in every case, because Go does not show which timers are pending.
	timerGrace = 2 * time.Second
	// goroutineGrace is allowed while a goroutine that a task started is busy. It is bounded
	// because that goroutine may have nothing to do with the wait, and never end.
	goroutineGrace = time.Minute
)

// runLabel is the pprof label that marks the goroutines of a flow. A go statement passes it on.
const runLabel = "tarai.flow"

var runs atomic.Uint64

// runWatched calls fn in a sched.Run of its own, and fails the flow if that deadlocks.
func (f *flow) runWatched(ctx context.Context, fn func(context.Context) (struct{}, error)) (err error) {
	id := fmt.Sprint(runs.Add(1))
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
		pprof.SetGoroutineLabels(context.Background()) // or it would find itself busy
		for {
			lasted, ok := stalls.Wait(stopped, timerGrace)
			if !ok {
				return
			}
			// A goroutine may have set a value and ended just before hasBusyGoroutine looks.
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

// hasBusyGoroutine reports whether a goroutine of a flow computes, sleeps or waits for the system.
// One that waits on a channel or a lock is not busy: like a task, it depends on another goroutine or a timer.
func hasBusyGoroutine(id string) bool {
	var data bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&data, 0) // a buffer takes everything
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

// A DeadlockError says who waits for what, when no task can go on.
type DeadlockError struct{ Waits []Wait }

// A Wait is one task's, or that of a future or an operand under it.
type Wait struct {
	Task, For string
	Where     string // the file and line at which it waits, or failing that, at which the task was started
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

// reportDeadlock fails the flow with a list of its waits.
func (f *flow) reportDeadlock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.doomed() {
		return
	}
	f.findWriters()
	deadlock := new(DeadlockError)
	for w := range f.waits {
		deadlock.Waits = append(deadlock.Waits, Wait{w.task.name, w.what.String(), w.where.or(w.task.where).String()})
	}
	slices.SortFunc(deadlock.Waits, func(a, b Wait) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.For, b.For), cmp.Compare(a.Where, b.Where))
	})
	f.fail(deadlock)
}
