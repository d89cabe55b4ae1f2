package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// cell is a typed cell of a worker's stack. It describes the work of a fork
// without being a task: one is made only if the cell is stolen, so a fork that is
// taken back allocates nothing, and a recycled cell never serves as a context.
type cell interface {
	header() *cellHeader
	// newJob returns a new job that does the cell's work. It only reads the cell.
	newJob() *Job
	// reset drops all that the cell refers to.
	reset()
	// function returns the user's, for the profiler. It only reads the cell.
	function() any
}

// cellHeader is the part that all operands share.
type cellHeader struct {
	parent     *Task
	index      uint32                                  // its place on the stack; constant
	job        atom.Pointer[Job]                       // set once the cell is stolen
	offer      atom.Pointer[waitEntry[pendingOperand]] // see offer.go
	eligibleAt time.Duration                           // when it will be worth stealing, if it is taken leftmost first; otherwise zero
	otherType  cell                                    // a cell of another type that was used at this depth
}

func (c *cellHeader) header() *cellHeader { return c }

// isLeftmostFirst reports whether thieves take an operand with this eligibleAt in serial order, and not oldest first.
func isLeftmostFirst(eligibleAt time.Duration) bool { return eligibleAt != 0 }

// jobOf returns the job of a stolen operand. The thief and the owner both need it
// and neither may wait for the other, so whichever comes first makes it.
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

// installCell puts a cell of type C at depth i, reusing one if the depth has had it.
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

// finishPush completes a Push that returned false.
func (w *worker) finishPush(t *Task) {
	w.deque.FinishPush()
	w.announce(t.env)
}

// finishPop completes a Pop that returned false. It returns nil if the owner has the
// cell after all, and otherwise the job that a thief is running.
func (w *worker) finishPop(i uint32) *Job {
	if w.deque.FinishPop(i) || w.reclaimPending(i) {
		return nil
	}
	if p := w.permit.Load(); p != nil { // or the wait for the thief would count as a wrong guess
		w.countElided(p)
		w.revoke(p)
	}
	return jobOf(w.cells[i])
}

// takeBack is Pop and, if need be, Contest.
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
	op.header().offer.Store(nil)
	w.deque.Drop(i)
	w.stolenCells++
}

// discardUnjoined discards fork i unless it was joined. Every fork defers it, so that no
// error, panic or Goexit can leave an operand running. It does not recover.
func (w *worker) discardUnjoined(i uint32) {
	if w.deque.Depth() > i {
		w.discardCell(i)
	}
}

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
