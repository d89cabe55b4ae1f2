package core

import (
	"container/list"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// The BreadthFirst schedule runs operands in the order in which they became ready, as a goroutine for each
// operand would. It is work stealing with one more rule: a goroutine parks in a first-in, first-out queue
// before each fork and after each join. A worker resumes the oldest goroutine only if there is nothing to
// steal. So a goroutine that waits before a fork stands for all the operands of that fork, and they all start
// before any work that is behind it in the queue.
//
// A goroutine in the queue may hold a lock that the running ones wait for, or may be the only one that can
// abort them. So if no operand starts for abandonAfter, the queue is abandoned: all its goroutines resume,
// with or without a slot, and the scheduler goes on by plain work stealing.

const (
	// abandonAfter is long because a slow operand looks the same as a blocked one.
	abandonAfter = 2 * time.Second
	checkEvery   = abandonAfter / 8
)

// A readyQueue holds the goroutines that are parked under BreadthFirst. Under the other schedules it is nil,
// and inUse, hasWork, waitAtBack, claimOldest and noteStart accept that.
type readyQueue struct {
	scheduler *scheduler
	nonEmpty  atom.Bool
	abandoned atom.Bool // no operand started for abandonAfter
	starts    atom.Word // how many operands have started

	// mu guards the fields below.
	mu       atom.Mutex
	waiting  list.List     // of *readyYielder
	timer    *time.Timer   // calls checkProgress while any goroutine is waiting
	progress uint64        // the value of starts at the last check
	stalled  time.Duration // how long starts has had that value
}

// A readyYielder is a goroutine in a readyQueue.
type readyYielder struct {
	yielder
	released chan struct{} // closed once the handoff is set
}

func (q *readyQueue) inUse() bool   { return q != nil && !q.abandoned.Load() }
func (q *readyQueue) hasWork() bool { return q != nil && q.nonEmpty.Load() }

// waitAtBack parks the goroutine that owns t until all the work that is ready now has started.
func (q *readyQueue) waitAtBack(t *Task) {
	if !q.inUse() || !q.scheduler.hasWork() || t.Ended() {
		return
	}
	// Join the queue before releasing the slot. Otherwise the work that gets the slot might join it first.
	y := &readyYielder{yielder{task: t, resumed: make(chan struct{})}, make(chan struct{})}
	if !q.push(y) {
		return
	}
	t.waitWithoutSlot(func(handoff *slotHandoff) {
		y.handoff = handoff
		atom.Write(y)
		close(y.released)
		q.scheduler.startSearcher(t.env) // in case t had no slot to release
		atom.Read(&y.yielder)
		<-y.resumed
	})
}

// push appends y to the queue. It reports false if the queue has been abandoned.
func (q *readyQueue) push(y *readyYielder) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.abandoned.Load() {
		return false
	}
	q.waiting.PushBack(y)
	if q.waiting.Len() == 1 {
		q.nonEmpty.Store(true)
		q.stalled, q.timer = 0, time.AfterFunc(checkEvery, q.checkProgress)
	}
	return true
}

// claimOldest removes and returns the goroutine that has waited longest, or nil. The caller must resume it.
func (q *readyQueue) claimOldest() *yielder {
	if !q.hasWork() {
		return nil
	}
	q.mu.Lock()
	oldest := q.waiting.Front()
	if oldest == nil {
		q.mu.Unlock()
		return nil
	}
	y := q.waiting.Remove(oldest).(*readyYielder)
	if q.waiting.Len() == 0 {
		q.nonEmpty.Store(false)
		q.timer.Stop()
	}
	q.mu.Unlock()
	q.noteStart()
	atom.Read(y)
	<-y.released
	return &y.yielder
}

// noteStart is called as an operand starts.
func (q *readyQueue) noteStart() {
	if q.inUse() {
		q.starts.Add(1)
	}
}

// checkProgress abandons q if no operand has started for abandonAfter.
func (q *readyQueue) checkProgress() {
	q.mu.Lock()
	q.stalled += checkEvery
	if progress := q.starts.Load(); progress != q.progress {
		q.progress, q.stalled = progress, 0
	}
	switch {
	case q.waiting.Len() == 0:
	case q.stalled < abandonAfter:
		q.timer.Reset(checkEvery)
	default:
		q.abandoned.Store(true)
	}
	q.mu.Unlock()
	for q.abandoned.Load() && q.hasWork() {
		if y := q.claimOldest(); y != nil {
			y.resume()
		}
	}
}
