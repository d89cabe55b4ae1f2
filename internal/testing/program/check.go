package program

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/atom"
	"github.com/tarai/tarai/sched"
)

// Report says what a run of a program did.
type Report struct {
	sched.Stats
	Tasks, Forks int64 // Tasks counts the nodes that ran; Forks adds the forks of finished bursts
}

// Add adds other to r.
func (r *Report) Add(other Report) {
	r.Stolen += other.Stolen
	r.AbortedBeforeStart += other.AbortedBeforeStart
	r.AbortedWhileRunning += other.AbortedWhileRunning
	r.DroppedPanics += other.DroppedPanics
	r.Elided += other.Elided
	r.Tasks += other.Tasks
	r.Forks += other.Forks
}

// Schedules lists every schedule that sched.Run accepts.
var Schedules = []sched.Schedule{sched.Default, sched.WorkStealing, sched.DepthFirst, sched.BreadthFirst}

// For returns the limits for a schedule. Breadth-first parks a goroutine at every fork, so it gets smaller bursts.
func (l Limits) For(schedule sched.Schedule) Limits {
	if schedule == sched.BreadthFirst {
		l.Burst = min(l.Burst, 9)
	}
	return l
}

// Check runs the program under sched.Run, with the given schedule and number of workers. Zero workers means
// the default number, and a negative number means a plain context with no Run. Check returns an error if the
// outcome is not the serial one, a task ran twice, or a task was still running after its join.
//
// If ctx ends during the run, any error is accepted as the outcome.
func (n *Node) Check(ctx context.Context, schedule sched.Schedule, workers int) (Report, error) {
	if workers < 0 {
		return n.CheckIn(ctx, nil)
	}
	var stats sched.Stats
	opts := []sched.Option{sched.WithStats(&stats), sched.WithSchedule(schedule)}
	if workers > 0 {
		opts = append(opts, sched.Workers(workers))
	}
	report, err := n.CheckIn(ctx, func(program func(context.Context) (uint64, error)) (uint64, error) {
		return sched.Run(ctx, program, opts...)
	})
	report.Stats = stats
	return report, err
}

// CheckIn is like Check, but runs the program through run, which must behave as sched.Run does. If run is nil,
// the program runs under a plain context.
func (n *Node) CheckIn(ctx context.Context, run func(program func(context.Context) (uint64, error)) (uint64, error)) (Report, error) {
	r := &runner{visits: make([]visit, n.id+1)}
	var report Report
	got := isolated(func() (uint64, error) {
		if run == nil {
			return r.eval(context.WithValue(ctx, unownedKey{}, true), n)
		}
		return run(r.task(n))
	})
	r.expect(n, got, ctx.Err() != nil)
	if run != nil {
		r.allStopped(n)
	}
	for i := range r.visits {
		report.Tasks += int64(r.visits[i].starts.Load())
	}
	report.Forks = report.Tasks + r.forks.Load()
	return report, r.violation.Load()
}

// runner is one run of a program.
type runner struct {
	forks     atomic.Int64 // first, so that it is aligned on 32-bit machines
	visits    []visit      // by node id
	violation atomic.Error
	noGoexit  bool // a leaf that would end its goroutine panics instead
}

// A visit records how often a node has started and stopped.
type visit struct {
	starts, stops atomic.Int32
	cancel        atomic.Pointer[func()] // if set, the node calls it as it starts
}

// violated records a broken promise, unless one is already recorded.
func (r *runner) violated(n *Node, format string, args ...any) {
	r.violation.CompareAndSwap(nil, fmt.Errorf("%s#%d %s", kindNames[n.kind], n.id, fmt.Sprintf(format, args...)))
}

// expect checks that got is the serial outcome of n. If n may have been cancelled, any error is accepted too.
func (r *runner) expect(n *Node, got outcome, mayBeCancelled bool) {
	if got != n.want && !(mayBeCancelled && (got.how == failed || got.how == interrupted)) { //nolint:staticcheck // this form is the clearest
		r.violated(n, "%v, but serially %v", got, n.want)
	}
}

// stopped checks that n is not running.
func (r *runner) stopped(n *Node) {
	if v := &r.visits[n.id]; v.starts.Load() != v.stops.Load() {
		r.violated(n, "is still running")
	}
}

func (r *runner) allStopped(n *Node) {
	r.stopped(n)
	for _, c := range n.children {
		r.allStopped(c)
	}
}

// fault is an error or panic of the program's own.
type fault uint64

func (f fault) Error() string { return fmt.Sprint("fault ", uint64(f)) }

func outcomeOf(v uint64, err error) outcome {
	if err == nil {
		return outcome{returned, v}
	}
	if f, ok := errors.AsType[fault](err); ok {
		return outcome{failed, uint64(f)}
	}
	return outcome{how: interrupted}
}

// enact returns, fails, panics or exits its goroutine, as o describes.
func (o outcome) enact() (uint64, error) {
	switch o.how {
	case failed:
		return o.code, fault(o.code) // the value must not get through
	case panicked:
		panicWith(o.code)
	case exited:
		runtime.Goexit()
	case interrupted:
		return 0, context.Canceled
	}
	return o.code, nil
}

// recovered calls fn and returns its outcome. It cannot catch a Goexit.
func recovered(fn func() (uint64, error)) (o outcome) {
	defer func() {
		if v := recover(); v != nil {
			code, ok := codeOf(v)
			if !ok {
				panic(v)
			}
			o = outcome{panicked, code}
		}
	}()
	return outcomeOf(fn())
}

// isolated calls fn on a new goroutine and returns its outcome, which may be a Goexit.
func isolated(fn func() (uint64, error)) outcome {
	o, done := outcome{how: exited}, make(chan struct{})
	atom.Go(func() {
		defer close(done)
		o = recovered(fn)
	})
	<-done
	return o
}
