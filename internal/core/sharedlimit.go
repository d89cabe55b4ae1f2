package core

import (
	"container/heap"
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// SharedLimit is a number of tokens that many top-level calls share. Each call is a client, with a pool of its own
// as usual, and each goroutine that has a place in such a pool needs a token as well. This file decides who
// gets one. holder.go has the worker's side, and retake.go takes tokens from goroutines that have blocked.
//
// A free token goes to the waiting client that holds fewest, which splits them evenly. Among those it goes to the one that has
// used least time, as in fair queueing. Use is measured against a virtual clock, which shows what each client would have used if all
// were served alike. A new client starts a little behind that clock, and so goes first; one that waits falls further behind, and so never starves.
//
// Invariant: while the lock is free, either all the tokens are held or nobody waits.
type SharedLimit struct {
	size int

	pollAt                   atomic.Int64 // when the next checkpoint of any holder is to pause for the network
	pausesBegun, pausesEnded atomic.Int32

	mu      sync.Mutex
	holders []*tokenHolder
	queue   clientQueue
	clients int // those that hold or wait
	virtual time.Duration
	idleAt  time.Duration // when the last holder left
	retaker
}

const (
	// turnTime is by how much a client may outrun another that waits for its token.
	turnTime = time.Millisecond
	// headStart is how far behind the virtual clock a client may join the queue, and how far ahead of it one may get.
	headStart = 4 * turnTime
	// siblingTurnTime is how long a goroutine keeps its token from another of the same client.
	siblingTurnTime = 4 * turnTime
)

// limitClient is one top-level call under a SharedLimit, with the Runs nested in it.
type limitClient struct {
	limit     *SharedLimit
	scheduler *scheduler
	done      <-chan struct{} // of the call's context
	elastic   bool            // the user has not limited the pool, so it gets a spare for each blocked holder

	waiting, resuming atomic.Int32 // its waiters, and those of them that have work in hand; written under the lock

	// Guarded by the limit's lock.
	held                int
	used                time.Duration
	arriving            bool      // it has had no token since it last needed none
	index               int       // in the queue, if it has waiters
	resumers, searchers list.List // of *holder
}

type sharedKey struct{}

// anySharedLimit spares programs that have no shared limit the search for one.
var anySharedLimit atomic.Bool

// NewSharedLimit returns a limit of n tokens, which must be at least one.
func NewSharedLimit(n int) *SharedLimit {
	anySharedLimit.Store(true)
	return &SharedLimit{size: min(n, unlimited/2)}
}

// Context returns a context whose calls are clients of s. It hides any task behind ctx, or they would be part of that task's call.
func (s *SharedLimit) Context(ctx context.Context) context.Context {
	if ctx.Value(sharedKey{}) == s {
		return ctx
	}
	return context.WithValue(context.WithValue(ctx, taskKey{}, nil), sharedKey{}, s)
}

// joinSharedLimit makes the new top-level pool p a client of the shared limit of ctx, if that has one.
func (p *scheduler) joinSharedLimit(ctx context.Context) {
	if !anySharedLimit.Load() {
		return
	}
	if s, ok := ctx.Value(sharedKey{}).(*SharedLimit); ok {
		p.setLimit(s.size)
		p.client = &limitClient{limit: s, scheduler: p, done: ctx.Done(), elastic: true}
	}
}

// isElastic reports whether nothing but a shared limit bounds p.
func (p *scheduler) isElastic() bool {
	return p.client != nil && p.client.scheduler == p && p.client.elastic
}

func (c *limitClient) hasWaiter() bool  { return c != nil && c.waiting.Load() > 0 }
func (c *limitClient) hasResumer() bool { return c != nil && c.resuming.Load() > 0 }

// acquire reports whether h, whose goroutine calls it, has a token. If not, h is in the queue and await must follow.
// A searcher has no work in hand, and comes last in its client.
func (s *SharedLimit) acquire(h *tokenHolder, searcher bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	h.returnExtraSlot()
	h.acquired++
	h.optional = !h.needsToken
	switch {
	case len(h.granted) > 0 || h.entry != nil: // see reserve
		return false
	case h.held.Load():
		return true
	case len(s.holders) == s.size:
		s.enqueue(h, searcher)
		return false
	}
	at := now()
	if len(s.holders) == 0 && at-s.idleAt > tokenSlice {
		s.pollAt.Store(int64(at + tokenSlice)) // Go has been free to poll
	}
	s.admit(h.client)
	s.grant(h, at)
	return true
}

// reserve puts h in the queue while its goroutine is still being woken. Otherwise the waker's token would go to another
// client before that goroutine could ask for it.
//
// acquired is what h.acquired was when the goroutine went to sleep. If that has changed, it has already asked for itself.
func (s *SharedLimit) reserve(h *tokenHolder, acquired int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.acquired == acquired && len(s.holders) == s.size {
		s.enqueue(h, false)
	}
}

// release frees h's token, if it has one.
func (s *SharedLimit) release(h *tokenHolder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.returnExtraSlot(); h.held.Load() {
		s.takeFrom(h)
	}
}

// takeFrom passes h's token on.
func (s *SharedLimit) takeFrom(h *tokenHolder) {
	at := now()
	s.charge(h, at)
	last := s.holders[len(s.holders)-1]
	s.holders[h.index], last.index = last, h.index
	s.holders[len(s.holders)-1] = nil
	s.holders = s.holders[:len(s.holders)-1]
	h.held.Store(false)
	h.client.held--
	s.update(h.client)
	if len(s.queue) > 0 {
		c := s.queue[0]
		first := c.resumers.Front()
		if first == nil {
			first = c.searchers.Front()
		}
		next := first.Value.(*tokenHolder)
		s.grant(next, at)
		s.dequeue(next)
		next.granted <- struct{}{}
	} else if len(s.holders) == 0 {
		s.idleAt = at
		s.stopWatching()
	}
}

// requeueIfDue has h join the queue in place of a waiter with a better claim, if there is one. If it reports true, await must follow.
func (s *SharedLimit) requeueIfDue(h *tokenHolder) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !h.held.Load() {
		return false
	}
	at, c := now(), h.client
	if s.charge(h, at); len(s.queue) == 0 {
		return false
	}
	s.update(c)
	rival, lead := s.queue[0], turnTime
	if rival.arriving {
		lead = 0
	}
	due := rival.held+1 < c.held || rival.held+1 == c.held && rival.used+lead < c.used ||
		c.hasResumer() && at-h.grantedAt >= siblingTurnTime
	if due {
		s.enqueue(h, false)
		s.takeFrom(h)
	}
	return due
}

// await returns once h has been granted a token, or either channel is closed.
func (s *SharedLimit) await(h *tokenHolder, done, nestedDone <-chan struct{}) {
	select {
	case <-h.granted:
		return
	case <-done:
	case <-nestedDone:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.entry != nil {
		s.dequeue(h)
	} else {
		<-h.granted
	}
}

func (s *SharedLimit) grant(h *tokenHolder, at time.Duration) {
	h.index, h.grantedAt, h.chargedAt, h.seenAt, h.missed = len(s.holders), at, at, at, 0
	s.holders = append(s.holders, h)
	h.held.Store(true)
	h.client.held++
	h.client.arriving = false
	s.startWatching()
}

// charge adds to the use of h's client. The bounds keep a client that needs few tokens, or has had many, from being favoured or held back for long.
func (s *SharedLimit) charge(h *tokenHolder, at time.Duration) {
	c, elapsed := h.client, at-h.chargedAt
	h.chargedAt = at
	s.virtual += elapsed / time.Duration(s.clients)
	c.used = min(max(c.used+elapsed, s.virtual-headStart), s.virtual+headStart)
}

// admit counts c, if it neither holds nor waits, just before it does one or the other.
func (s *SharedLimit) admit(c *limitClient) {
	if c.held == 0 && !c.hasWaiter() {
		s.clients++
		c.used, c.arriving = max(c.used, s.virtual-headStart), true
	}
}

// update follows a change in what c holds or has used, or the loss of a waiter.
func (s *SharedLimit) update(c *limitClient) {
	if c.hasWaiter() {
		heap.Fix(&s.queue, c.index)
	} else if c.held == 0 {
		s.clients--
	}
}

func (s *SharedLimit) enqueue(h *tokenHolder, searcher bool) {
	c := h.client
	s.admit(c)
	if h.granted == nil {
		h.granted = make(chan struct{}, 1)
	}
	if h.waitList = &c.resumers; searcher {
		h.waitList = &c.searchers
	}
	h.entry = h.waitList.PushBack(h)
	c.resuming.Store(int32(c.resumers.Len()))
	if c.waiting.Add(1) == 1 {
		heap.Push(&s.queue, c)
	}
}

func (s *SharedLimit) dequeue(h *tokenHolder) {
	c := h.client
	h.waitList.Remove(h.entry)
	h.entry = nil
	c.resuming.Store(int32(c.resumers.Len()))
	if c.waiting.Add(-1) == 0 {
		heap.Remove(&s.queue, c.index)
	}
	s.update(c)
}

// clientQueue is a heap of the clients that have waiters. The first has the best claim to a token.
type clientQueue []*limitClient

func (q clientQueue) Len() int { return len(q) }

func (q clientQueue) Less(i, j int) bool {
	a, b := q[i], q[j]
	return a.held < b.held || a.held == b.held && a.used < b.used
}

func (q clientQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *clientQueue) Push(x any) {
	c := x.(*limitClient)
	c.index, *q = len(*q), append(*q, c)
}

func (q *clientQueue) Pop() any {
	last := len(*q) - 1
	c := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	return c
}
