package core

import (
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// Operand is a typed cell of a worker's stack. It describes the work of a fork
// without being a task: one is made only if the cell is stolen, so a fork that is
// taken back allocates nothing, and a recycled cell never serves as a context.
type Operand interface {
	header() *Cell
	// promote returns a new job that does the cell's work. It only reads the cell.
	promote() *Job
	// Clear drops all that the cell refers to.
	Clear()
	// function returns the user's, for the profiler. It only reads the cell.
	function() any
}

// Cell is the part that all operands share.
type Cell struct {
	Parent *Task
	index  uint32                         // its place on the stack; constant
	job    atom.Pointer[Job]              // set once the cell is stolen
	offer  atom.Pointer[waitEntry[offer]] // see offer.go
	ripeAt time.Duration                  // when it will be worth stealing, if it is taken leftmost first; otherwise zero
	other  Operand                        // a cell of another type that was used at this depth
}

func (c *Cell) header() *Cell { return c }

// jobOf returns the job of a stolen operand. The thief and the owner both need it
// and neither may wait for the other, so whichever comes first makes it.
func jobOf(op Operand) *Job {
	c := op.header()
	if j := c.job.Load(); j != nil {
		return j
	}
	j := op.promote()
	j.env = c.Parent.env
	j.state.Add(claimed | joined | fromCell)
	j.open(c.Parent)
	if !c.job.CompareAndSwap(nil, j) {
		j.close(0)
	}
	return c.job.Load()
}

// Spare returns the cell that was last used at depth i, if any.
func (s *stack) Spare(i uint32) Operand { return s.cells[i] }

type cellPointer[C any] interface {
	*C
	Operand
}

// install puts a cell of type C at depth i, reusing one if the depth has had it.
func install[C any, P cellPointer[C]](w *Worker, i uint32) P {
	w.reserve(i)
	var found P
	for link := &w.cells[i]; *link != nil; link = &(*link).header().other {
		if c, ok := (*link).(P); ok {
			found, *link = c, c.header().other
			break
		}
	}
	if found == nil {
		found = new(C)
		found.header().index = i
	}
	found.header().other, w.cells[i] = w.cells[i], found
	return found
}

// Share completes a Push that returned false.
func (w *Worker) Share(t *Task) {
	w.pushed()
	w.announce(t.env)
}

// Contest completes a Pop that returned false. It returns nil if the owner has the
// cell after all, and otherwise the job that a thief is running.
func (w *Worker) Contest(i uint32) *Job {
	if w.popped(i) || w.reclaimOffer(i) {
		return nil
	}
	if p := w.permit.Load(); p != nil { // or the wait for the thief would count as a wrong guess
		w.countElided(p)
		w.revoke(p)
	}
	return jobOf(w.cells[i])
}

// TakeBack is Pop and, if need be, Contest.
func (w *Worker) TakeBack(i uint32) *Job {
	if w.Pop(i) {
		return nil
	}
	return w.Contest(i)
}

// vacate frees the stolen cell i, whose job has closed.
func (w *Worker) vacate(i uint32) {
	op := w.cells[i]
	op.Clear()
	job := &op.header().job
	job.Load().body = nil
	job.Store(nil)
	op.header().offer.Store(nil)
	w.drop(i)
	w.stolenCells++
}

// Unwind discards fork i unless it was joined. Every fork defers it, so that no
// error, panic or Goexit can leave an operand running. It does not recover.
func (w *Worker) Unwind(i uint32) {
	if w.size.Get() > i {
		w.discard(i)
	}
}

func (w *Worker) discard(i uint32) {
	op := w.cells[i]
	if j := w.TakeBack(i); j != nil {
		w.beginUnwinding(op.header())
		j.Abort()
		j.AwaitDiscarded(op.header().Parent)
		w.vacate(i)
		return
	}
	op.Clear()
	w.scheduler.counters.add(abortedBeforeStart)
}

// Collect waits for the job of the stolen cell i, and returns its outcome.
func Collect[R any](t *Task, i uint32, j *Job) (R, error) {
	j.need()
	j.Wait(t)
	j.Commit()
	call := j.body.(*Call[R])
	t.worker.vacate(i)
	return call.Result(t)
}
