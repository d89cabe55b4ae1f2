package recipe

import (
	"context"
	"maps"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/sched"
)

// Commands on workers outlive a submitter that is killed. This file picks them up in the next run.
//
// A submission is written before a step is sent, and is deleted in the write that records the step's end. So the
// submissions in the journal list every step that may have run, or may still be running, without a record.
//
// A review assumes that no step is running, and that a step without a record was interrupted. Left to itself, it
// would see that a finished step has deleted its intermediate input, and run that step again with all before it.
// So a name's submissions are settled first. To settle one is to record its success just as the killed run would
// have, or else to make sure that its attempt is dead, and to delete it.
//
// Settling a running step takes until it ends, while the name's other branches and chunks could go on. So running
// steps are left to the name's run, which waits for them as for its own, if the review calls for no change at all.
//
// The invariant is that no record of a name is dropped, and none of its files is removed, while the name has a
// submission. So a step that is picked up ran after the same steps that the journal now shows before it.

// reviewSettled returns a review of a name that can be applied, and the steps that are still running.
func (l *commandList) reviewSettled(ctx context.Context) (*review, map[step]*execution, error) {
	running, err := l.settleEnded(ctx)
	if err != nil {
		return nil, nil, err
	}
	r, err := l.review(ctx)
	if err != nil || r.allows(running) {
		return r, running, err
	}
	for s, e := range running {
		if r.outdated[s] {
			delete(running, s)
			if err := l.withdraw(ctx, e.step.key()); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, e := range running {
		if err := l.settle(ctx, e); err != nil {
			return nil, nil, err
		}
	}
	r, err = l.review(ctx)
	return r, nil, err
}

// settleEnded settles the name's submissions, except those that are valid and still running, which it returns.
func (l *commandList) settleEnded(ctx context.Context) (running map[step]*execution, err error) {
	unwanted := maps.Clone(l.submitted[l.prefix])
	if len(unwanted) == 0 {
		return nil, nil
	}
	h, err := l.loadHistory()
	if err != nil {
		return nil, err
	}
	running = map[step]*execution{}
	chunks := h.chunksOf(l.stages)
	for _, s := range l.steps(chunks) {
		var e *execution
		if sub := unwanted[s.key()]; sub != nil {
			sched.Blocking(ctx, func() { e = l.resume(s, chunks, sub) })
		}
		if e == nil {
			continue
		}
		settled, err := l.executor.StillRunning(ctx, e.job)
		if settled {
			running[s] = e
		} else if err == nil {
			settled, err = l.pickUp(ctx, e)
		}
		if err != nil {
			return nil, err
		} else if settled {
			delete(unwanted, s.key())
		}
	}
	return running, l.withdraw(ctx, slices.Collect(maps.Keys(unwanted))...)
}

// allows reports whether the review holds although the given steps are running.
func (r *review) allows(running map[step]*execution) bool {
	for _, e := range running {
		// If such a step fails or is lost, another review must restore what it has deleted.
		for _, a := range e.accesses {
			if a.has(reads) && a.has(removes) {
				return false
			}
		}
	}
	return len(running) == 0 || r.refusal == "" && len(r.dropped) == 0 && !slices.Contains(slices.Collect(maps.Values(r.updates)), nil)
}

// settle waits for a step to end, and settles its submission.
func (l *commandList) settle(ctx context.Context, e *execution) error {
	if recorded, err := l.pickUp(ctx, e); recorded || err != nil {
		return err
	}
	return l.withdraw(ctx, e.step.key())
}

// pickUp waits for a step to end, and records it if it has succeeded.
func (l *commandList) pickUp(ctx context.Context, e *execution) (recorded bool, err error) {
	r, found, err := l.executor.PickUp(ctx, e.job)
	if err != nil || !found || !e.outputsIntact(r) {
		return false, err
	}
	m, _ := e.finish(ctx, r, 1)
	return true, l.put(ctx, map[string]any{l.prefix + e.step.key(): m, submissionKey(l.prefix, e.step.key()): nil})
}

// withdraw ends the attempts of the submissions with the given labels, and then deletes the submissions.
func (l *commandList) withdraw(ctx context.Context, labels ...string) error {
	changes := map[string]any{}
	for _, label := range labels {
		job := &executor.Job{ID: l.prefix + label, Key: l.submitted[l.prefix][label].jobKey(l.dir), Dir: l.dir}
		if err := l.executor.Withdraw(ctx, job); err != nil {
			return err
		}
		changes[submissionKey(l.prefix, label)] = nil
	}
	return l.put(ctx, changes)
}
