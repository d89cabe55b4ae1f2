package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/monitor"
)

// With KeepGoing, and in a dry run, the flow goes on although some values will never be assigned. A task that
// needs such a value is blocked. The invariant is that whatever the run does assign, a run without failures would
// assign too, with the same value. Three rules keep it:
//
//   - When a task fails or is blocked, the variables and files that it was to assign are abandoned, and the
//     collections that it might have written are incomplete. They still close, but never look complete.
//   - A wait for an abandoned value, or for the end of an incomplete collection, blocks the waiting task.
//   - A blocked task assigns nothing more, and the tasks that it starts are blocked from the beginning. So it
//     cannot pass on a wrong value, even if it ignores the error.
//
// The flow cannot know which other variables a task would have set, or which apps it would have started. Their
// readers wait until nothing else can run, and then the deadlock detector ends the run; see reportDeadlock.

// ErrBlocked is returned by a wait for something that a failed task would have made, if the run was given
// [KeepGoing]. In a [DryRun], it is also returned by a wait for a file that has yet to be made.
//
// The task that receives it should return. It can no longer assign values or start tasks, and what it returns is
// not reported as a failure.
var ErrBlocked = errors.New("flow: blocked by a task that failed or did not run")

// An abandonable is a variable of any type.
type abandonable interface{ abandon() }

// block marks t as blocked because it needs what, and returns the error for its wait. The caller must hold
// flow.mu.
func (t *task) block(what fmt.Stringer) error {
	if p := t.flow.plan; !t.blocked && !t.isApp {
		p.update(func() { p.unknown = append(p.unknown, fmt.Sprintf("what %s (%s) does with %s", t.name, t.where, what)) })
	}
	t.blocked, t.flow.incomplete = true, true
	return fmt.Errorf("%w: %s", ErrBlocked, what)
}

// abandon gives up everything that t has not finished. The caller must hold flow.mu.
func (t *task) abandon() {
	for _, v := range t.assigns {
		v.abandon()
	}
	t.abandonCollections()
	t.flow.mayStall = t.flow.mayStall || !t.isApp
}

// abandonCollections marks the collections that t may write as incomplete. The caller must hold flow.mu.
func (t *task) abandonCollections() {
	for _, w := range t.opened {
		w.incomplete = true // t might have started more writers
	}
	// The ancestors of an abandoned grant are abandoned already, so each grant is visited once.
	for g := t.writes; g != nil && !g.abandoned; g = g.parent {
		g.abandoned, g.to.incomplete = true, true
	}
	t.flow.incomplete = true
}

// blockCaller is block for the task that ctx belongs to.
func blockCaller(ctx context.Context, what fmt.Stringer) error {
	t := taskOf(ctx, "File.Path")
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	return t.block(what)
}

// noteError treats the error that t has returned as a failure, unless t was blocked.
func (t *task) noteError(err error) {
	f := t.flow
	f.mu.Lock()
	// The error of a wait can reach another task, through a future that they share.
	t.blocked = t.blocked || f.incomplete && errors.Is(err, ErrBlocked)
	blocked := t.blocked
	f.mu.Unlock()
	if blocked || f.isFailing() { // a mistake that has ended the run is reported already
		return
	} else if t.isApp {
		f.monitor.Count(monitor.Failed)
		f.plan.update(func() { f.plan.failed++ })
	}
	f.noteFailure(t.name, err)
}

// noteFailure records the error of the task with the given name, and ends the run unless it is to keep going.
func (f *flow) noteFailure(name string, err error) {
	failure := fmt.Errorf("flow: %s: %w", name, err)
	if !f.keepGoing || errors.As(err, new(runError)) {
		f.fail(failure)
		return
	}
	// The run may go on for hours, so say something now. Run returns the whole text.
	summary, _, _ := strings.Cut(err.Error(), "\n")
	if app, ok := errors.AsType[*AppError](err); ok && app.Log != "" {
		summary += "; see " + app.Log
	}
	f.monitor.Printf("%s failed: %s", name, summary)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failures = append(f.failures, failure)
}

// A runError ends the run even with KeepGoing, because every other app would meet it too. An example is a
// journal that cannot be written.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// endsRun returns err as a runError, or nil.
func endsRun(err error) error {
	if err == nil {
		return nil
	}
	return runError{err}
}

// withFailures returns the failures that the run went past, in an order that does not depend on timing, followed
// by the error that ended it, if any. It is called when every task has ended.
func (f *flow) withFailures(last error) error {
	if len(f.failures) == 0 {
		return last
	}
	slices.SortFunc(f.failures, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(append(f.failures, last)...)
}
