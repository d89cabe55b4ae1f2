package core

import (
	"runtime"
	"slices"
	"sync"

	"github.com/tarai/tarai/internal/atom"
)

// minInFlight is how many items of one loop may be in flight on the smallest machine.
const minInFlight = 64

// maxInFlight returns how many items of a loop under t may be in flight: started and not ended. Without a
// bound, items that block would all be started, each with its thread, its files and its memory.
func (t *Task) maxInFlight() int32 {
	if t.env.scheduler.ready.inUse() {
		return unlimited // under BreadthFirst, all the items start before anything that they fork
	}
	return int32(max(minInFlight, 4*runtime.GOMAXPROCS(0), t.Slots()))
}

// A throttle bounds how many goroutines run the items of one loop that is forked in halves.
//
// It counts those goroutines: the loop's caller from the start, and a thief once it is admitted. A goroutine is
// not counted while it waits to join a span that is running. A goroutine starts a stolen span, or takes one
// back, only if the count including itself is within the bound. So the bound holds.
//
// A thief that finds the loop full waits. If the goroutine that it stole from reaches the span first, that
// goroutine takes the span back. So there are never more waiting thieves than cells on the other workers'
// deques.
//
// A thief that waits first raises queued and then reads thieves. A goroutine that leaves first lowers thieves
// and then reads queued. So at least one of them sees the other. No lock is taken until the loop is full.
type throttle struct {
	thieves atom.Int32               // the count, minus one for the caller
	limit   int32                    // the call's sched.Limit, or zero; constant
	queue   atom.Pointer[thiefQueue] // nil until the loop has been full
}

type thiefQueue struct {
	sync.Mutex
	bound   int32
	queued  atom.Int32 // len(waiting)
	waiting []*waitingThief
}

type waitingThief struct {
	span     *Task
	admitted chan bool // receives false if the span is taken back or aborted
}

// admit waits until the thief of the span t may run it, and reports true. The thief must then call leave. It
// reports false if the span has been aborted or taken back.
func (th *throttle) admit(t *Task) bool {
	bound := th.limit
	if bound == 0 {
		if th.tryToEnter(minInFlight) { // this is cheaper than calling maxInFlight
			return true
		}
		bound = t.maxInFlight()
	}
	if th.tryToEnter(bound) {
		return true
	}
	th.queue.CompareAndSwap(nil, &thiefQueue{bound: bound})
	q, thief := th.queue.Load(), &waitingThief{span: t, admitted: make(chan bool, 1)}
	q.Lock()
	q.waiting = append(q.waiting, thief)
	q.queued.Inc()
	q.Unlock()
	th.admitWaiting()

	admitted := false
	t.waitWithoutSlot(func(*slotHandoff) {
		select {
		case admitted = <-thief.admitted:
		case <-t.Done():
			q.sendBack(t)
			admitted = <-thief.admitted
		}
	})
	return admitted
}

func (th *throttle) tryToEnter(bound int32) bool {
	for {
		n := th.thieves.Load()
		if n+1 >= bound {
			return false
		}
		if th.thieves.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

func (th *throttle) leave() {
	th.thieves.Dec()
	th.admitWaiting()
}

// admitWaiting admits as many waiting thieves as there is room for. Those that have waited longest go first,
// because they have the largest spans.
func (th *throttle) admitWaiting() {
	q := th.queue.Load()
	if q == nil || q.queued.Load() == 0 {
		return
	}
	q.Lock()
	defer q.Unlock()
	for len(q.waiting) > 0 && th.tryToEnter(q.bound) {
		q.answer(0, true)
	}
}

// sendBack makes admit report false to the thief of span. It reports whether that thief was waiting.
func (q *thiefQueue) sendBack(span *Task) bool {
	q.Lock()
	defer q.Unlock()
	i := slices.IndexFunc(q.waiting, func(thief *waitingThief) bool { return thief.span == span })
	if i >= 0 {
		q.answer(i, false)
	}
	return i >= 0
}

func (q *thiefQueue) answer(i int, admitted bool) {
	q.waiting[i].admitted <- admitted
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.queued.Dec()
}

// join waits for the job j of t's stolen cell. It reports true if the thief had not started the span: the cell
// is then free, and the caller must run the span itself. Otherwise the caller must take the job's outcome.
func (th *throttle) join(t *Task, depth uint32, j *Job) (takenBack bool) {
	if q := th.queue.Load(); q != nil && th.thieves.Load() < q.bound && q.sendBack(&j.Task) {
		t.awaitStolenCell(depth, j)
		return true
	}
	if !j.Closed() {
		j.need()
		th.leave()
		j.Wait(t)
		th.thieves.Inc()
	}
	return false
}
