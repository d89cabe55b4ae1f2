package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// A cell is an element of a worker's deque. It describes work that thieves may steal: the right operand of a
// fork (funcCell), the rest of a loop (loopCell), a range of indexes (spanCell), or one more helper for a
// stolen loop (helperCell).
//
// A cell is not a task. A job is made for it only if it is stolen. So a fork that takes its cell back allocates
// nothing, and cells can be reused, because they never serve as contexts.
//
// The worker's owner fills a cell in before it pushes the cell. Once the cell is stolen, the owner leaves it
// alone until it has reclaimed it as a pending operand, or the cell's job has closed.
type cell interface {
	header() *cellHeader
	// newJob returns a new job that does the cell's work. It only reads the cell.
	newJob() *Job
	// reset drops the cell's references, so that it keeps nothing alive while it waits to be reused.
	reset()
	// function returns the user's function, for the profiler. It only reads the cell.
	function() any
}

// cellHeader is the part that all cells have.
type cellHeader struct {
	parent     *Task                                   // the task that forked
	index      uint32                                  // in the deque; constant
	job        atom.Pointer[Job]                       // set once the cell is stolen
	pending    atom.Pointer[waitEntry[pendingOperand]] // set while the stolen cell is a pendingOperand
	eligibleAt time.Duration                           // when the cell will be worth stealing; see isLeftmostFirst
	otherType  cell                                    // the next cell, of another type, that has been used at this index
}

func (c *cellHeader) header() *cellHeader { return c }

// isLeftmostFirst reports whether thieves take an operand with this eligibleAt in serial order (see
// leftmost.go). The others, whose eligibleAt is zero, are stolen oldest first.
func isLeftmostFirst(eligibleAt time.Duration) bool { return eligibleAt != 0 }

// jobOf returns the job of a stolen cell. The thief and the owner both need the job, and neither may wait for
// the other, so whichever comes first makes it.
func jobOf(op cell) *Job {
	c := op.header()
	if j := c.job.Load(); j != nil {
		return j
	}
	j := op.newJob()
	j.env = c.parent.env
	j.state.Add(claimed | joined | fromCell)
	j.open(c.parent)
	if !c.job.CompareAndSwap(nil, j) {
		j.close(0)
	}
	return c.job.Load()
}

type cellPointer[C any] interface {
	*C
	cell
}

// installCell makes cell i of w one of type C. It reuses a cell of that type if index i has had one.
func installCell[C any, P cellPointer[C]](w *worker, i uint32) P {
	w.reserve(i)
	var found P
	for link := &w.cells[i]; *link != nil; link = &(*link).header().otherType {
		if c, ok := (*link).(P); ok {
			found, *link = c, c.header().otherType
			break
		}
	}
	if found == nil {
		found = new(C)
		found.header().index = i
	}
	found.header().otherType, w.cells[i] = w.cells[i], found
	return found
}

// finishPush completes a Push that returned false, and announces the work to idle workers.
func (w *worker) finishPush(t *Task) {
	w.deque.FinishPush()
	w.announce(t.env)
}

// finishPop completes a Pop that returned false. It returns nil if the owner has got the cell after all, and
// otherwise the job that a thief is running.
func (w *worker) finishPop(i uint32) *Job {
	if w.deque.FinishPop(i) || w.reclaimPending(i) {
		return nil
	}
	if p := w.permit.Load(); p != nil { // otherwise the wait for the thief would count as a wrong prediction
		w.countElided(p)
		w.revoke(p)
	}
	return jobOf(w.cells[i])
}

// takeBack pops cell i. It returns nil if the owner has got the cell, and otherwise the job that a thief is
// running.
func (w *worker) takeBack(i uint32) *Job {
	if w.deque.Pop(i) {
		return nil
	}
	return w.finishPop(i)
}

// freeStolenCell frees the stolen cell i, whose job has closed.
func (w *worker) freeStolenCell(i uint32) {
	op := w.cells[i]
	op.reset()
	job := &op.header().job
	job.Load().body = nil
	job.Store(nil)
	op.header().pending.Store(nil)
	w.deque.Drop(i)
	w.stolenCells++
}

// discardUnjoined discards cell i if it is still on the deque. Every fork defers it, so that no error, panic or
// Goexit can leave an operand running. It does not recover from a panic.
func (w *worker) discardUnjoined(i uint32) {
	if w.deque.Depth() > i {
		w.discardCell(i)
	}
}

// discardCell takes cell i back without running it, or aborts its job and waits for the job to stop.
func (w *worker) discardCell(i uint32) {
	op := w.cells[i]
	if j := w.takeBack(i); j != nil {
		w.beginUnwinding(op.header())
		j.Abort()
		j.AwaitDiscarded(op.header().parent)
		w.freeStolenCell(i)
		return
	}
	op.reset()
	w.scheduler.counters.add(abortedBeforeStart)
}

// joinStolen waits for the job of the stolen cell i, and returns its outcome.
func joinStolen[R any](t *Task, i uint32, j *Job) (R, error) {
	j.need()
	j.Wait(t)
	j.Commit()
	call := j.body.(*Call[R]) // before freeStolenCell drops it
	t.worker.freeStolenCell(i)
	return call.Result(t)
}

// awaitStolenCell waits for j, the job of t's stolen cell i, commits it, and frees the cell.
func (t *Task) awaitStolenCell(i uint32, j *Job) {
	j.Wait(t)
	j.Commit()
	t.worker.freeStolenCell(i)
}
