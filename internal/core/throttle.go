package core

import (
	"runtime"
	"slices"
	"sync"

	"github.com/tarai/tarai/internal/atom"
)

// minInFlight is how many items of one loop may be in flight on the smallest machine.
const minInFlight = 64

// maxInFlight returns how many items of one of t's loops may have started and not ended. Items
// that block would otherwise all be started, each with its thread, its files and its memory.
func (t *Task) maxInFlight() int32 {
	if t.env.scheduler.ready.inUse() {
		return unlimited // breadth-first, all the items start before anything that they fork
	}
	return int32(max(minInFlight, 4*runtime.GOMAXPROCS(0), t.Slots()))
}

// throttle bounds how many goroutines run the items of one loop that is forked in halves.
//
// Each of them is counted. The loop's caller is counted from the start, and a thief when it is
// admitted. A goroutine is not counted while it waits to join a piece that is running. One starts or
// takes back a piece only if the count, which includes itself, is within the bound; so the bound holds.
//
// A thief that finds the loop full waits. If the goroutine that it stole from gets to the piece first,
// that takes the piece back. So there are never more such thieves than cells on the others' stacks.
//
// A thief that waits first raises queued and then reads thieves; whoever leaves first lowers thieves
// and then reads queued. So one of them sees the other. No lock is taken until the loop is full.
type throttle struct {
	thieves atom.Int32 // the count, less one for the caller
	limit   int32      // the call's own bound, if it has one; constant
	queue   atom.Pointer[thiefQueue]
}

type thiefQueue struct {
	sync.Mutex
	bound   int32
	queued  atom.Int32 // len(waiting)
	waiting []*waitingThief
}

type waitingThief struct {
	span     *Task
	admitted chan bool // false if the piece is taken back
}

// admit reports whether the thief that has the piece t may run it. If so, it must then call leave.
// If not, the piece has been aborted or taken back.
func (th *throttle) admit(t *Task) bool {
	bound := th.limit
	if bound == 0 {
		if th.tryToEnter(minInFlight) { // which is cheaper than finding the bound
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

// admitWaiting admits the thieves that have waited longest, which have the largest pieces.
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

// sendBack ends the wait of the thief that has this piece, and reports false if it is not waiting.
func (q *thiefQueue) sendBack(piece *Task) bool {
	q.Lock()
	defer q.Unlock()
	i := slices.IndexFunc(q.waiting, func(thief *waitingThief) bool { return thief.span == piece })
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

// join waits for the job j of t's stolen cell. It reports true if the piece was not started, and the
// caller is to run it: the cell is then vacant. Otherwise the caller is to collect the job.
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
