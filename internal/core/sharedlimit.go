package core

import (
	"container/heap"
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A SharedLimit divides a number of processors fairly among top-level calls.
//
// Each top-level call has a scheduler of its own, so a server with many requests would run many times
// GOMAXPROCS workers, and a short request would queue behind all of them. Under a shared limit each call is a
// client, and keeps its own scheduler. But a goroutine that has a slot there also needs one of the limit's
// tokens in order to run.
//
// A free token goes to the waiting client that holds the fewest, which splits the tokens evenly. Among equals
// it goes to the client that has used the least time, as in fair queueing. Use is measured against a virtual
// clock, which shows what each client would have used if all were served alike. A new client starts a little
// behind that clock, and so goes first. A client that waits falls further behind, and so never starves.
//
// Invariant: whenever mu is free, either all the tokens are held or no goroutine is waiting for one.
//
// This file decides who gets a token. The other parts of the mechanism are:
//
//	sharedlimit_holder.go    when a goroutine takes a token, and when it gives the token up
//	sharedlimit_retake.go    taking tokens away from goroutines that have blocked
//	sharedlimit_blocking.go  running the items of a limited call without tokens, if they do I/O
type SharedLimit struct {
	size int // the number of tokens; constant

	pollAt                   atomic.Int64 // when some holder must next pause for the network
	pausesBegun, pausesEnded atomic.Int32 // count those pauses

	// mu guards the fields below, and those of clients and holders that say so.
	mu      sync.Mutex
	holders []*tokenHolder // the goroutines that have a token
	queue   clientQueue    // the clients that wait for one
	clients int            // how many clients hold a token or wait for one
	virtual time.Duration  // the virtual clock
	idleAt  time.Duration  // when the last holder released its token
	retaker
}

const (
	// turnTime is how much more time a client may use than another that waits for its token.
	turnTime = time.Millisecond
	// headStart is how far a client's use may be behind the virtual clock, or ahead of it.
	headStart = 4 * turnTime
	// siblingTurnTime is how long a goroutine keeps its token while another of the same client waits to
	// resume.
	siblingTurnTime = 4 * turnTime
)

// A limitClient is one top-level call under a SharedLimit, with the Runs nested in it.
//
// Its goroutines that wait for a token are of two kinds. A resumer has work in hand. A searcher is a worker
// that has yet to find a job, and gets a token only if its client has no resumer.
type limitClient struct {
	limit     *SharedLimit
	scheduler *scheduler
	done      <-chan struct{} // of the call's context
	elastic   bool            // the user did not set Workers, so each blocked holder earns an extra slot

	// The numbers of its waiters, and of the resumers among them. They are written under the limit's lock.
	waiting, resuming atomic.Int32

	// Guarded by the limit's lock.
	held                int           // how many tokens it has
	used                time.Duration // the time for which it has held tokens, on the scale of the virtual clock
	arriving            bool          // it has not had a token since it last neither held nor waited
	index               int           // in the limit's queue, while it has waiters
	resumers, searchers list.List     // of *tokenHolder, oldest first
}

// sharedKey is the context key of a *SharedLimit.
type sharedKey struct{}

// anySharedLimit is set once the process has made a SharedLimit. Until then, no call looks for one.
var anySharedLimit atomic.Bool

// NewSharedLimit returns a limit of n tokens, which must be at least one.
func NewSharedLimit(n int) *SharedLimit {
	anySharedLimit.Store(true)
	return &SharedLimit{size: min(n, unlimited/2)}
}

// Context returns a context whose calls are clients of l. It hides any task behind ctx, because those calls
// would otherwise be part of that task's top-level call.
func (l *SharedLimit) Context(ctx context.Context) context.Context {
	if ctx.Value(sharedKey{}) == l {
		return ctx
	}
	return context.WithValue(context.WithValue(ctx, taskKey{}, nil), sharedKey{}, l)
}

// joinSharedLimit makes the new top-level scheduler s a client of ctx's shared limit, if there is one.
func (s *scheduler) joinSharedLimit(ctx context.Context) {
	if !anySharedLimit.Load() {
		return
	}
	if l, ok := ctx.Value(sharedKey{}).(*SharedLimit); ok {
		s.setLimit(l.size)
		s.client = &limitClient{limit: l, scheduler: s, done: ctx.Done(), elastic: true}
	}
}

// isElastic reports whether a shared limit, and nothing else, bounds s.
func (s *scheduler) isElastic() bool {
	return s.client != nil && s.client.scheduler == s && s.client.elastic
}

func (c *limitClient) hasWaiter() bool  { return c != nil && c.waiting.Load() > 0 }
func (c *limitClient) hasResumer() bool { return c != nil && c.resuming.Load() > 0 }

// acquire tries to get a token for h, and reports whether h has one. If not, h is in the queue, and the
// caller must call await. Only h's goroutine may call acquire.
func (l *SharedLimit) acquire(h *tokenHolder, searcher bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	h.returnExtraSlot()
	h.acquired++
	h.optional = !h.needsToken
	switch {
	case len(h.granted) > 0 || h.entry != nil: // reserve has queued h already
		return false
	case h.held.Load():
		return true
	case len(l.holders) == l.size:
		l.enqueue(h, searcher)
		return false
	}
	at := now()
	if len(l.holders) == 0 && at-l.idleAt > tokenSlice {
		l.pollAt.Store(int64(at + tokenSlice)) // the limit was idle, so Go has been free to poll
	}
	l.admit(h.client)
	l.grant(h, at)
	return true
}

// reserve puts h in the queue on behalf of its goroutine, which the caller is about to wake. Otherwise the
// caller's own token would go to another client before that goroutine could ask for it.
//
// acquired is the value of h.acquired when the goroutine went to sleep. If it has changed, the goroutine has
// woken and asked for a token by itself.
func (l *SharedLimit) reserve(h *tokenHolder, acquired int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.acquired == acquired && len(l.holders) == l.size {
		l.enqueue(h, false)
	}
}

// release frees h's token, if it has one.
func (l *SharedLimit) release(h *tokenHolder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h.returnExtraSlot()
	if h.held.Load() {
		l.takeFrom(h)
	}
}

// takeFrom takes h's token, and grants it to the waiter with the best claim, if any. l.mu must be held.
func (l *SharedLimit) takeFrom(h *tokenHolder) {
	at := now()
	l.charge(h, at)
	last := l.holders[len(l.holders)-1]
	l.holders[h.index], last.index = last, h.index
	l.holders[len(l.holders)-1] = nil
	l.holders = l.holders[:len(l.holders)-1]
	h.held.Store(false)
	h.client.held--
	l.update(h.client)
	if len(l.queue) > 0 {
		c := l.queue[0]
		first := c.resumers.Front()
		if first == nil {
			first = c.searchers.Front()
		}
		next := first.Value.(*tokenHolder)
		l.grant(next, at)
		l.dequeue(next)
		next.granted <- struct{}{}
	} else if len(l.holders) == 0 {
		l.idleAt = at
		l.stopWatching()
	}
}

// requeueIfDue passes h's token on if a waiter has a better claim to it, and puts h in the queue. It reports
// whether it did. If so, the caller must call await.
func (l *SharedLimit) requeueIfDue(h *tokenHolder) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !h.held.Load() {
		return false
	}
	at, c := now(), h.client
	l.charge(h, at)
	if len(l.queue) == 0 {
		return false
	}
	l.update(c)
	rival, lead := l.queue[0], turnTime
	if rival.arriving {
		lead = 0
	}
	// The clients are compared as they would be once h had given up its token.
	rivalGoesFirst := rival.held+1 < c.held || rival.held+1 == c.held && rival.used+lead < c.used
	due := rivalGoesFirst || c.hasResumer() && at-h.grantedAt >= siblingTurnTime
	if due {
		l.enqueue(h, false)
		l.takeFrom(h)
	}
	return due
}

// await waits until h, which is in the queue, is granted a token. It gives up if either channel is closed.
func (l *SharedLimit) await(h *tokenHolder, done, nestedDone <-chan struct{}) {
	select {
	case <-h.granted:
		return
	case <-done:
	case <-nestedDone:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.entry != nil {
		l.dequeue(h)
	} else {
		<-h.granted
	}
}

// grant gives h a token. l.mu must be held, as for all the methods below.
func (l *SharedLimit) grant(h *tokenHolder, at time.Duration) {
	h.index, h.grantedAt, h.chargedAt, h.seenAt, h.missed = len(l.holders), at, at, at, 0
	l.holders = append(l.holders, h)
	h.held.Store(true)
	h.client.held++
	h.client.arriving = false
	l.startWatching()
}

// charge adds the time since h was last charged to its client's use, and advances the virtual clock. The use
// stays within headStart of that clock, so that a client is not favoured for long because it needed few
// tokens, or held back for long because it had many.
func (l *SharedLimit) charge(h *tokenHolder, at time.Duration) {
	c, elapsed := h.client, at-h.chargedAt
	h.chargedAt = at
	l.virtual += elapsed / time.Duration(l.clients)
	c.used = min(max(c.used+elapsed, l.virtual-headStart), l.virtual+headStart)
}

// admit is called just before c gets a token or a waiter. If c had neither, admit counts it as a new client.
func (l *SharedLimit) admit(c *limitClient) {
	if c.held == 0 && !c.hasWaiter() {
		l.clients++
		c.used, c.arriving = max(c.used, l.virtual-headStart), true
	}
}

// update restores the order of the queue and the count of clients, after a change in what c holds or has
// used, or after c has lost a waiter.
func (l *SharedLimit) update(c *limitClient) {
	if c.hasWaiter() {
		heap.Fix(&l.queue, c.index)
	} else if c.held == 0 {
		l.clients--
	}
}

func (l *SharedLimit) enqueue(h *tokenHolder, searcher bool) {
	c := h.client
	l.admit(c)
	if h.granted == nil {
		h.granted = make(chan struct{}, 1)
	}
	h.waitList = &c.resumers
	if searcher {
		h.waitList = &c.searchers
	}
	h.entry = h.waitList.PushBack(h)
	c.resuming.Store(int32(c.resumers.Len()))
	if c.waiting.Add(1) == 1 {
		heap.Push(&l.queue, c)
	}
}

func (l *SharedLimit) dequeue(h *tokenHolder) {
	c := h.client
	h.waitList.Remove(h.entry)
	h.entry = nil
	c.resuming.Store(int32(c.resumers.Len()))
	if c.waiting.Add(-1) == 0 {
		heap.Remove(&l.queue, c.index)
	}
	l.update(c)
}

// A clientQueue is a heap of the clients that have waiters. The first has the best claim to a token.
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
