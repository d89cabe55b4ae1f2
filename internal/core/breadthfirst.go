package core

import (
	"container/list"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// BreadthFirst is work stealing with one more rule: a goroutine yields before each fork and after each join,
// and waits in a first-in, first-out queue. A worker resumes the oldest only if there is nothing to steal. So a goroutine
// that waits before a fork stands for all of that fork's operands, and those start before anything behind it does.
//
// A goroutine in the queue may hold a lock that the running ones wait for, or be the only one that can abort them.
// So if no operand starts for abandonAfter, all resume without a place, and the pool goes on by work stealing.

const (
	// abandonAfter is long because a slow operand looks the same as a blocked one.
	abandonAfter = 2 * time.Second
	checkEvery   = abandonAfter / 8
)

// readyQueue holds the goroutines that have yielded under BreadthFirst. It is nil under the other schedules.
type readyQueue struct {
	scheduler *scheduler
	nonEmpty  atom.Bool
	abandoned atom.Bool // after a stall
	starts    atom.Word // how many operands have started

	mu       atom.Mutex
	waiting  list.List     // of *readyYielder
	timer    *time.Timer   // runs while any are waiting
	progress uint64        // starts, at the last check
	stalled  time.Duration // for how long it has been that
}

type readyYielder struct {
	yielder
	released chan struct{} // closed once the loan is set
}

func (q *readyQueue) inUse() bool   { return q != nil && !q.abandoned.Load() }
func (q *readyQueue) hasWork() bool { return q != nil && q.nonEmpty.Load() }

// waitAtBack parks the goroutine that owns t until all the work that is ready now has started.
func (q *readyQueue) waitAtBack(t *Task) {
	if !q.inUse() || !q.scheduler.hasWork() || t.Ended() {
		return
	}
	// It is queued before it lends its place, or the work that gets the place might be queued first.
	y := &readyYielder{yielder{task: t, resumed: make(chan struct{})}, make(chan struct{})}
	if !q.push(y) {
		return
	}
	t.waitWithoutSlot(func(l *slotHandoff) {
		y.handoff = l
		atom.Write(y)
		close(y.released)
		q.scheduler.startSearcher(t.env) // it may have had no place to lend
		atom.Read(&y.yielder)
		<-y.resumed
	})
}

// push reports false if q has been abandoned.
func (q *readyQueue) push(y *readyYielder) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.abandoned.Load() {
		return false
	}
	if q.waiting.PushBack(y); q.waiting.Len() == 1 {
		q.nonEmpty.Store(true)
		q.stalled, q.timer = 0, time.AfterFunc(checkEvery, q.checkProgress)
	}
	return true
}

// claimOldest returns the goroutine that has waited longest, or nil.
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

// checkProgress abandons q if the pool has made none for abandonAfter.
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
