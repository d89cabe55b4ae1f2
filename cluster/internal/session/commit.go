package session

import "github.com/tarai/tarai/cluster/internal/runlog"

// An attempt commits in one of three ways:
//
//   - An asked unit stores its answer, in a step if it has children (commitAnswer).
//   - A put unit that is alone in its batch, and has nothing else to store, is listed in a done record, which it
//     shares with units of other batches (committer.markDone).
//   - Any other put unit is completed by a step, which it shares with units of its own batch (groupCommit).
//
// The worker does not wait for the write, so the units that finish during one sync of the disk share the next.

// A completion is what remains to be committed when a handler has returned.
type completion struct {
	children []child
	keeps    []string // the uploads that are to outlast the run
	frees    []string // the blobs to free
}

func (a *attempt) completion(children []child) completion {
	keeps, frees, _ := a.blobs.close()
	return completion{children, keeps, frees}
}

func (c *completion) merge(other completion) {
	c.children = append(c.children, other.children...)
	c.keeps = append(c.keeps, other.keeps...)
	c.frees = append(c.frees, other.frees...)
}

// needsStep reports whether the completion has to be fenced, because only one attempt may carry it out.
func (c *completion) needsStep() bool { return len(c.children)+len(c.frees) > 0 }

// commitPut commits a unit that was put, and has run.
func (a *attempt) commitPut(c completion) {
	commits, d := a.session.commits, a.delivery
	commits.begin()
	if d.isSingle() && !d.steps.HasSteps() && !c.needsStep() && len(c.keeps) == 0 {
		commits.markDone(a)
	} else {
		d.group.add(a, c)
	}
}

// commitAnswer commits a unit that was asked, or that is not to run. It stores the outcome unless the unit
// already has one, and only then ends the lease.
func (a *attempt) commitAnswer(outcome runlog.Record, c completion) {
	s := a.session
	a.releaseResources()
	s.commits.begin()
	s.life.spawnOrRun(func() { s.commits.finish(a.delivery.attempts, a.writeAnswer(outcome, c) == nil) })
}

func (a *attempt) writeAnswer(outcome runlog.Record, c completion) (err error) {
	life := a.session.life
	outcome.Subject = runlog.AnswerSubject(a.id)
	// Units that this attempt or an earlier one asked may still be running. They continue only after a success.
	if a.isRetry || a.leavesRunning.Load() {
		if outcome.Status == runlog.StatusOK {
			outcome.Number = runlog.LeftRunning
		} else if err := life.log.AbortChildren(life.ctx, a.id, false); !life.check(err) {
			return err
		}
	}
	if c.needsStep() {
		return a.delivery.commitStep(a.delivery.attempts, c, &outcome)
	}
	// No fencing is needed here, because the answer's subject accepts only one record.
	if outcome.Keeps, err = life.log.KeepList(life.ctx, c.keeps); err == nil {
		_, err = life.log.AppendOnce(life.ctx, outcome)
	}
	life.check(err)
	return err
}

// commitStep atomically stores the completion of these attempts, with an answer unless that is nil.
func (d *delivery) commitStep(attempts []*attempt, c completion, answer *runlog.Record) (err error) {
	life := d.session.life
	var r runlog.Record
	if answer == nil { // otherwise the answer's own record tells the tracker that the unit is complete
		r.Done = len(attempts)
	}
	if r.Keeps, err = life.log.KeepList(life.ctx, c.keeps); err == nil && len(c.frees) > 0 {
		err = life.log.EnsureSweep(life.ctx) // the run may end before this process has freed the blobs
	}
	if !life.check(err) {
		return err
	}
	var batches []*runlog.Batch
	for _, b := range d.session.batcher.pack(c.children) {
		batches = append(batches, b.stored())
	}
	return life.checkStep(d.steps.Commit(life.ctx, r, runlog.Step{Closed: indexesOf(attempts), Frees: c.frees}, batches, answer))
}
