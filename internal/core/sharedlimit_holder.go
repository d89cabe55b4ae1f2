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

// tokenHolder is a goroutine that works under a SharedLimit. It needs one token, however many workers it owns.
//
// It gives the token up while it waits in this library, and waits for one before it goes on. While it runs it reads the
// clock at some of its checkpoints: forks, items, new futures and checks for abort. After each tokenSlice it lets
// Go poll the network, and gives way if a waiter has a better claim.
//
// A goroutine that needs no place, such as that of future.Go, may be there to do I/O. It takes a token only after a whole
// slice of checkpoints that came close together, and drops it after a longer gap. In Blocking it takes none.
type tokenHolder struct {
	client    *limitClient
	worker    atomic.Pointer[worker] // the one that it took on last
	held      atomic.Bool            // written under the limit's lock
	checkedIn atomic.Bool            // it has read the clock since the retaker last looked
	paused    atomic.Bool            // it is in pauseForNetwork

	blocking atomic.Pointer[BlockDetector] // of the limited item that it is running, if any

	// The goroutine's alone.
	needsToken bool          // it has a place, and is not waiting or in Blocking
	waiting    bool          // it is waiting or in Blocking
	sliceBegan time.Duration // zero until its first checkpoint
	checkedAt  time.Duration // when it last read the clock
	pollAt     time.Duration // before which it does not pause for the network

	// Guarded by the limit's lock.
	index                        int // in holders, while it has a token
	grantedAt, chargedAt, seenAt time.Duration
	missed                       int  // looks in a row at which the retaker found it not alive
	acquired                     int  // how often it has called acquire; the goroutine may read it without the lock
	optional                     bool // it did not need the token that it last asked for
	hasExtraSlot                 bool // its pool has one more place, since its token was retaken
	waitList                     *list.List
	entry                        *list.Element // in line, while it waits
	granted                      chan struct{}
}

// tokenState is a worker's part in a SharedLimit. Only the owner uses it, except for summoned.
type tokenState struct {
	holder              *tokenHolder // nil unless the goroutine is under a shared limit
	checkpointRequested atomic.Bool  // the retaker wants the next checkpoint to read the clock

	outer     *worker // that had the holder before
	tookToken bool    // for this worker's sake, so it is freed when that leaves
	checkAt   uint64  // Worker.forks at which the clock is next read
	stride    uint64  // how many checkpoints there are between two readings
	checked   time.Duration
}

const (
	// tokenSlice is the time between two chances to give way. Each costs a few microseconds.
	tokenSlice = 400 * time.Microsecond
	// The clock is read about once in checkTime, and at least once in maxStride checkpoints.
	checkTime, maxStride = tokenSlice / 8, 1 << 14
	// maxGap is the longest time between two readings of the clock that shows a goroutine to be computing.
	maxGap = tokenSlice / 2
	// maxPollDelay is how often Go polls the network in any case.
	maxPollDelay = 10 * time.Millisecond
)

// beginSharing is the end of hire. It may wait for a token.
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
	if w.tookToken = w.holdsSlot && w.scheduler.client != nil && !h.needsToken; w.tookToken {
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

// takeToken waits for one, unless the work under t has been cancelled: it then has only to unwind. t may be nil.
func (w *worker) takeToken(t *Task) {
	h := w.holder
	h.needsToken = true
	if !h.client.limit.acquire(h, w.searching) {
		w.awaitToken(t)
	}
	h.sliceBegan = now()
}

func (w *worker) dropToken() {
	h := w.holder
	h.needsToken, h.sliceBegan = false, 0
	h.client.limit.release(h)
}

// awaitToken waits in the queue. It gives up when the context of the top-level call ends, or that of the nested call that t is in.
func (w *worker) awaitToken(t *Task) {
	h := w.holder
	var nestedDone <-chan struct{}
	if t != nil && t.env.tree.outer != nil {
		nestedDone = t.env.tree.outer.Done()
	}
	if h.client.limit.await(h, cmp.Or(w.scheduler.client, h.client).done, nestedDone); !h.held.Load() {
		w.checkpointRequested.Store(true) // its next checkpoint may be in work that has not been cancelled
	}
}

// releasedToken is a token that was given up for the length of a wait.
type releasedToken struct {
	worker *worker // nil if the goroutine is under no shared limit
	task   *Task
	needed bool
	nested bool // in another loan

	holder   *tokenHolder
	acquired int // holder's, when the token was lent
}

// releaseToken frees the token of this goroutine, which is about to wait under t. t may be nil, or another goroutine's.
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
	loan := releasedToken{worker: w, task: t, needed: h.needsToken, nested: h.waiting, holder: h, acquired: h.acquired}
	h.waiting = true
	w.dropToken()
	return loan
}

// end waits for a token. Only the goroutine that lent one may call it.
func (l releasedToken) end() {
	if l.holder != nil {
		l.holder.waiting = l.nested
	}
	if l.needed {
		l.worker.takeToken(l.task)
	}
}

// reserve may be called once, by the goroutine that wakes the lender.
func (l releasedToken) reserve() {
	if l.needed {
		l.holder.client.limit.reserve(l.holder, l.acquired)
	}
}

// tickShared is the part of a tick that is for the shared limit. A search reads the clock anyway, and more often.
func (w *worker) tickShared(t *Task) {
	if w.forks >= w.checkAt || w.tickAt == math.MaxUint64 || w.clock-w.checked > checkTime || w.checkpointRequested.Load() {
		w.checkSlice(t)
	}
	w.tickAt = min(w.tickAt, w.checkAt)
}

// checkpoint stands for a tick at a step that is not counted in Worker.forks. Owner only.
func (w *worker) checkpoint(t *Task) {
	if w.holder != nil {
		w.countCheckpoint(t)
	}
}

func (w *worker) countCheckpoint(t *Task) {
	if w.checkAt = max(w.checkAt, 1) - 1; w.forks >= w.checkAt || w.checkpointRequested.Load() {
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

// checkSlice reads the clock, and ends the slice if that is due.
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

// advanceSlice does what is due at the time at, and returns the time after that.
// It pauses for the network before it gives way, since the poll may bring a request that has a better claim to the token.
func (w *worker) advanceSlice(t *Task, at time.Duration) time.Duration {
	h, s := w.holder, w.holder.client.limit
	if h.sliceBegan == 0 {
		h.sliceBegan = at
	} else if !h.needsToken && at-h.checkedAt > maxGap {
		if h.sliceBegan = at; h.held.Load() {
			s.release(h)
		}
	}
	sliceIsOver := at-h.sliceBegan >= tokenSlice
	if s.claimPoll(at) || sliceIsOver && at >= h.pollAt {
		at = w.pauseForNetwork(at)
	}
	if sliceIsOver || h.needsToken && !h.held.Load() {
		if s.requeueIfDue(h) || !h.held.Load() && !s.acquire(h, false) {
			w.parkDuring(t, func() { w.awaitToken(t) })
		}
		at = now()
		h.sliceBegan = at
	}
	return at
}

// claimPoll reports whether nobody has paused for the network for a slice, in which case the caller must.
// A request that is made of many short calls never ends a slice, since each call has new holders.
func (s *SharedLimit) claimPoll(at time.Duration) bool {
	due := s.pollAt.Load()
	return int64(at) >= due && s.pollAt.CompareAndSwap(due, int64(at+tokenSlice))
}

// pauseForNetwork lets Go poll the network, unless the limit leaves a processor free for that. It returns the time at its end.
func (w *worker) pauseForNetwork(began time.Duration) time.Duration {
	h, s := w.holder, w.holder.client.limit
	if s.size < runtime.GOMAXPROCS(0) {
		return began
	}
	h.paused.Store(true)
	s.pausesBegun.Add(1)
	goruntime.PauseForNetwork()
	s.pausesEnded.Add(1)
	h.checkedIn.Store(true)
	h.paused.Store(false)

	// A pause is long if goroutines outside the limit compute, since Go runs each of those for 10 ms. To keep its
	// share of the processor, this goroutine then runs for as long as the pause took before it pauses again.
	ended := now()
	h.pollAt = ended + min(ended-began, maxPollDelay)
	s.pollAt.Store(int64(max(h.pollAt, ended+tokenSlice)))
	w.discountWait(ended - began)
	return ended
}
