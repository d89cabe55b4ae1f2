package core

import (
	"cmp"
	"container/list"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/goruntime"
)

// A tokenHolder is a goroutine that works under a SharedLimit. It needs one token, however many workers it
// owns.
//
// The goroutine releases its token while it waits in this library, and waits for a token before it goes on.
// Tarai cannot preempt it, so while it runs it must cooperate at its checkpoints: forks, items, new futures
// and checks for abort. It reads the clock at some of them. After each tokenSlice it lets Go poll the
// network, and passes its token on if a waiter has a better claim.
//
// A goroutine that needs no slot, such as that of future.Go, may be there to do I/O. So it takes a token only
// after a whole tokenSlice of checkpoints that came close together, and releases the token after a longer
// gap. Inside Blocking it takes none.
type tokenHolder struct {
	client    *limitClient
	worker    atomic.Pointer[worker] // the worker that the goroutine attached last
	held      atomic.Bool            // it has a token; written under the limit's lock
	checkedIn atomic.Bool            // it has read the clock since the retaker's last inspection
	paused    atomic.Bool            // it is in pauseForNetwork

	blocking atomic.Pointer[BlockDetector] // that of the limited call whose item it is running, if any

	// Only the goroutine itself uses these.
	needsToken bool          // it has a slot, and is neither waiting nor in Blocking
	waiting    bool          // it is waiting or in Blocking
	sliceBegan time.Duration // zero until its first checkpoint
	checkedAt  time.Duration // when it last read the clock
	pollAt     time.Duration // the end of a slice causes no pause for the network before this time

	// Guarded by the limit's lock.
	index                        int           // in SharedLimit.holders, while it has a token
	grantedAt, chargedAt, seenAt time.Duration // seenAt is when the retaker last found checkedIn set
	missed                       int           // inspections in a row that found checkedIn clear
	acquired                     int           // counts its calls of acquire; the goroutine may read it unlocked
	optional                     bool          // needsToken was false when it last asked for a token
	hasExtraSlot                 bool          // its scheduler got an extra slot when its token was retaken
	waitList                     *list.List    // its client's resumers or searchers
	entry                        *list.Element // its element of waitList, while it waits
	granted                      chan struct{} // receives a value when its wait ends with a token
}

// tokenState is the part of a worker that deals with a SharedLimit. Only the owner uses it, except for
// checkpointRequested.
type tokenState struct {
	holder              *tokenHolder // nil unless the goroutine is under a shared limit
	checkpointRequested atomic.Bool  // the retaker wants the next checkpoint to read the clock

	outer     *worker       // the goroutine's previous worker, which shares the holder
	tookToken bool          // the token was taken for this worker, and is released when it detaches
	checkAt   uint64        // the value of worker.forks at which the clock is next read
	stride    uint64        // how many checkpoints there are between two readings
	checked   time.Duration // the time of the last reading
}

const (
	// tokenSlice is the time between two chances to pass a token on. Each chance costs a few microseconds.
	tokenSlice = 400 * time.Microsecond
	// The clock is read about once in checkTime, and at least once in maxStride checkpoints.
	checkTime, maxStride = tokenSlice / 8, 1 << 14
	// A goroutine counts as computing while its readings of the clock are at most maxGap apart.
	maxGap = tokenSlice / 2
	// maxPollDelay is how often Go polls the network in any case.
	maxPollDelay = 10 * time.Millisecond
)

// beginSharing is the last step of attach. It finds or makes the goroutine's tokenHolder, and may wait for a
// token.
func (w *worker) beginSharing() {
	outer := w.shadowed
	if outer == nil && w.caller != nil {
		outer = w.caller.ownedWorker()
	}
	switch c := w.scheduler.client; {
	case outer != nil && outer.holder != nil && (c == nil || c.limit == outer.holder.client.limit):
		w.holder, w.outer = outer.holder, outer
	case c != nil:
		w.holder = &tokenHolder{client: c}
	default:
		return
	}
	h := w.holder
	h.worker.Store(w)
	w.checkAt, w.stride, w.checked = 0, 1, 0
	w.tookToken = w.holdsSlot && w.scheduler.client != nil && !h.needsToken
	if w.tookToken {
		w.takeToken(w.scheduler.root)
	}
}

// endSharing undoes beginSharing.
func (w *worker) endSharing() {
	if h := w.holder; h != nil {
		if w.tookToken || w.outer == nil {
			w.dropToken()
		}
		h.worker.Store(w.outer)
		w.holder, w.outer = nil, nil
	}
}

// takeToken waits for a token. It returns without one if the work under t has been cancelled, because that
// work has only to return. t may be nil.
func (w *worker) takeToken(t *Task) {
	h := w.holder
	h.needsToken = true
	if !h.client.limit.acquire(h, w.searching) {
		w.awaitToken(t)
	}
	h.sliceBegan = now()
}

// dropToken releases the goroutine's token, if it has one, and notes that it needs none.
func (w *worker) dropToken() {
	h := w.holder
	h.needsToken, h.sliceBegan = false, 0
	h.client.limit.release(h)
}

// awaitToken waits in the limit's queue. It gives up when the context of the top-level call ends, or that of
// the nested call which t is part of.
func (w *worker) awaitToken(t *Task) {
	h := w.holder
	var nestedDone <-chan struct{}
	if t != nil && t.env.tree.outer != nil {
		nestedDone = t.env.tree.outer.Done()
	}
	h.client.limit.await(h, cmp.Or(w.scheduler.client, h.client).done, nestedDone)
	if !h.held.Load() {
		w.checkpointRequested.Store(true) // its next checkpoint may be in work that has not been cancelled
	}
}

// A releasedToken is a token that was released for the length of a wait.
type releasedToken struct {
	worker *worker // nil if the goroutine is under no shared limit
	task   *Task   // under which the goroutine waits
	needed bool    // the goroutine needs a token again after the wait
	nested bool    // the wait is inside another

	holder   *tokenHolder
	acquired int // holder.acquired when the token was released
}

// releaseToken releases the token of this goroutine, which is about to wait under t. t may be nil, or a task
// that another goroutine is running. The caller must call end on the result.
func (t *Task) releaseToken() releasedToken {
	if !anySharedLimit.Load() {
		return releasedToken{}
	}
	w := workerOf(GoroutineID())
	if w == nil && t != nil {
		w = t.ownedWorker()
	}
	if w == nil || w.holder == nil {
		return releasedToken{}
	}
	h := w.holder
	released := releasedToken{
		worker: w, task: t, needed: h.needsToken, nested: h.waiting, holder: h, acquired: h.acquired,
	}
	h.waiting = true
	w.dropToken()
	return released
}

// end waits for a token again, if the goroutine needs one. Only the goroutine that released r may call it.
func (r releasedToken) end() {
	if r.holder != nil {
		r.holder.waiting = r.nested
	}
	if r.needed {
		r.worker.takeToken(r.task)
	}
}

// reserve queues r's goroutine for a token. The goroutine that wakes it may call this once, beforehand.
func (r releasedToken) reserve() {
	if r.needed {
		r.holder.client.limit.reserve(r.holder, r.acquired)
	}
}

// tickShared is the part of a tick that serves the shared limit. It reads the clock if a reading is due. A
// search reads the clock more often anyway, so most of its ticks need no second reading.
func (w *worker) tickShared(t *Task) {
	if w.forks >= w.checkAt || w.tickAt == math.MaxUint64 || w.clock-w.checked > checkTime ||
		w.checkpointRequested.Load() {
		w.checkSlice(t)
	}
	w.tickAt = min(w.tickAt, w.checkAt)
}

// checkpoint is a checkpoint at a step that worker.forks does not count, such as making a future. Only w's
// owner may call it.
func (w *worker) checkpoint(t *Task) {
	if w.holder != nil {
		w.countCheckpoint(t)
	}
}

// countCheckpoint brings the next reading of the clock one checkpoint closer, and makes it if it is due.
func (w *worker) countCheckpoint(t *Task) {
	w.checkAt = max(w.checkAt, 1) - 1
	if w.forks >= w.checkAt || w.checkpointRequested.Load() {
		w.checkSlice(t)
	}
}

// checkpointsLeft returns how many items w may run without a tick.
func (w *worker) checkpointsLeft() int {
	if w.holder == nil {
		return math.MaxInt
	}
	return int(w.checkAt - min(w.checkAt, w.forks))
}

// checkSlice reads the clock, and ends the token's slice if that is due. It adjusts the stride so that
// readings come about checkTime apart.
func (w *worker) checkSlice(t *Task) {
	h, at := w.holder, now()
	if w.checkpointRequested.Load() {
		w.checkpointRequested.Store(false)
	}
	if !h.checkedIn.Load() {
		h.checkedIn.Store(true)
	}
	if elapsed := at - w.checked; elapsed > checkTime {
		w.stride = max(w.stride/uint64(1+elapsed/checkTime), 1)
	} else if elapsed < checkTime/2 {
		w.stride = min(2*w.stride, maxStride)
	}
	if h.needsToken || !h.waiting {
		at = w.advanceSlice(t, at)
	}
	h.checkedAt, w.checked, w.checkAt = at, at, w.forks+w.stride
}

// advanceSlice does what is due at the given time, and returns the time afterwards. It pauses for the network
// before it passes its token to a waiter, because the poll may bring a request that has a better claim.
func (w *worker) advanceSlice(t *Task, at time.Duration) time.Duration {
	h, l := w.holder, w.holder.client.limit
	if h.sliceBegan == 0 {
		h.sliceBegan = at
	} else if !h.needsToken && at-h.checkedAt > maxGap {
		h.sliceBegan = at
		if h.held.Load() {
			l.release(h)
		}
	}
	sliceIsOver := at-h.sliceBegan >= tokenSlice
	if l.claimPoll(at) || sliceIsOver && at >= h.pollAt {
		at = w.pauseForNetwork(at)
	}
	if sliceIsOver || h.needsToken && !h.held.Load() {
		if l.requeueIfDue(h) || !h.held.Load() && !l.acquire(h, false) {
			w.parkDuring(t, func() { w.awaitToken(t) })
		}
		at = now()
		h.sliceBegan = at
	}
	return at
}

// claimPoll reports whether no holder has paused for the network in the last tokenSlice. If so, the caller
// must pause. This covers a request that makes many short calls: each call has new holders, so none of them
// ever ends a slice.
func (l *SharedLimit) claimPoll(at time.Duration) bool {
	due := l.pollAt.Load()
	return int64(at) >= due && l.pollAt.CompareAndSwap(due, int64(at+tokenSlice))
}

// pauseForNetwork lets Go poll the network, unless the limit leaves a processor free to do that. It returns
// the time at which the pause ended.
func (w *worker) pauseForNetwork(began time.Duration) time.Duration {
	h, l := w.holder, w.holder.client.limit
	if l.size < runtime.GOMAXPROCS(0) {
		return began
	}
	h.paused.Store(true)
	l.pausesBegun.Add(1)
	goruntime.PauseForNetwork()
	l.pausesEnded.Add(1)
	h.checkedIn.Store(true)
	h.paused.Store(false)

	// A pause is long if goroutines outside the limit are computing, because Go runs each of those for 10 ms.
	// To keep its share of the processor, this goroutine runs for as long as the pause took before it pauses
	// again.
	ended := now()
	h.pollAt = ended + min(ended-began, maxPollDelay)
	l.pollAt.Store(int64(max(h.pollAt, ended+tokenSlice)))
	w.discountWait(ended - began)
	return ended
}
