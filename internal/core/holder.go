package core

import (
	"container/list"
	"math"
	"runtime"
	"sync/atomic"
	"time"
)

// holder is a goroutine that works under a SharedLimit. It needs one token, however many workers it owns.
//
// It gives the token up while it waits in this library, and waits for one before it goes on. While it runs it reads the
// clock at some of its checkpoints: forks, items, new futures and checks for abort. After each tokenSlice it lets
// Go poll the network, and gives way if a waiter has a better claim.
//
// A goroutine that needs no place, such as that of future.Go, needs no token either until it has been forking for a slice.
type holder struct {
	client *client
	worker atomic.Pointer[Worker] // the one that it took on last
	held   atomic.Bool            // written under the limit's lock
	alive  atomic.Bool            // it has read the clock since the retaker last looked

	blocking atomic.Pointer[BlockDetector] // of the limited item that it is running, if any

	// The goroutine's alone.
	needsToken bool          // it has a place, and is not waiting or in Blocking
	sliceBegan time.Duration // zero until its first checkpoint
	pollAt     time.Duration // before which it does not pause for the network

	// Guarded by the limit's lock.
	index                        int // in holders, while it has a token
	grantedAt, chargedAt, seenAt time.Duration
	missed                       int  // looks in a row at which the retaker found it not alive
	acquired                     int  // how often it has called acquire; the goroutine may read it without the lock
	hasSpare                     bool // its pool has one more place, since its token was retaken
	line                         *list.List
	entry                        *list.Element // in line, while it waits
	granted                      chan struct{}
}

// sharing is a worker's part in a SharedLimit. Only the owner uses it, except for summoned.
type sharing struct {
	holder   *holder     // nil unless the goroutine is under a shared limit
	summoned atomic.Bool // the retaker wants the next checkpoint to read the clock

	outer     *Worker // that had the holder before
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
	// maxPollDelay is how often Go polls the network in any case.
	maxPollDelay = 10 * time.Millisecond
)

// beginSharing is the end of hire. It may wait for a token.
func (w *Worker) beginSharing() {
	outer := w.shadowed
	if outer == nil && w.caller != nil {
		outer = w.caller.Mine()
	}
	switch c := w.pool.client; {
	case outer != nil && outer.holder != nil && (c == nil || c.limit == outer.holder.client.limit):
		w.holder, w.outer = outer.holder, outer
	case c != nil:
		w.holder = &holder{client: c}
	default:
		return
	}
	h := w.holder
	h.worker.Store(w)
	w.checkAt, w.stride, w.checked = 0, 1, 0
	if w.tookToken = w.seated && w.pool.client != nil && !h.needsToken; w.tookToken {
		w.takeToken()
	}
}

// endSharing undoes beginSharing.
func (w *Worker) endSharing() {
	if h := w.holder; h != nil {
		if w.tookToken || w.outer == nil {
			w.dropToken()
		}
		h.worker.Store(w.outer)
		w.holder, w.outer = nil, nil
	}
}

// takeToken waits for one, unless the call has been cancelled: it then has only to unwind.
func (w *Worker) takeToken() {
	h := w.holder
	h.needsToken = true
	h.client.limit.acquire(h, w.searching, w.cancelled())
	h.sliceBegan = now()
}

func (w *Worker) dropToken() {
	h := w.holder
	h.needsToken, h.sliceBegan = false, 0
	h.client.limit.release(h)
}

func (w *Worker) cancelled() <-chan struct{} {
	if c := w.pool.client; c != nil {
		return c.done
	}
	return w.holder.client.done
}

// tokenLoan is a token that was given up for the length of a wait.
type tokenLoan struct {
	worker *Worker // nil if the goroutine is under no shared limit
	needed bool

	holder   *holder
	acquired int // holder's, when the token was lent
}

// lendToken frees the token of this goroutine, which is about to wait under t. t may be nil, or another goroutine's.
func (t *Task) lendToken() tokenLoan {
	if !anySharedLimit.Load() {
		return tokenLoan{}
	}
	w := workerOf(Me())
	if w == nil && t != nil {
		w = t.Mine()
	}
	if w == nil || w.holder == nil {
		return tokenLoan{}
	}
	loan := tokenLoan{w, w.holder.needsToken, w.holder, w.holder.acquired}
	w.dropToken()
	return loan
}

// end waits for a token. Only the goroutine that lent one may call it.
func (l tokenLoan) end() {
	if l.needed {
		l.worker.takeToken()
	}
}

// reserve may be called once, by the goroutine that wakes the lender.
func (l tokenLoan) reserve() {
	if l.needed {
		l.holder.client.limit.reserve(l.holder, l.acquired)
	}
}

// tickShared is the part of a tick that is for the shared limit. A search reads the clock anyway, and more often.
func (w *Worker) tickShared(t *Task) {
	if w.forks >= w.checkAt || w.tickAt == math.MaxUint64 || w.clock-w.checked > checkTime || w.summoned.Load() {
		w.checkSlice(t)
	}
	w.tickAt = min(w.tickAt, w.checkAt)
}

// checkpoint stands for a tick at a step that is not counted in Worker.forks. Owner only.
func (w *Worker) checkpoint(t *Task) {
	if w.holder != nil {
		w.countCheckpoint(t)
	}
}

func (w *Worker) countCheckpoint(t *Task) {
	if w.checkAt = max(w.checkAt, 1) - 1; w.forks >= w.checkAt || w.summoned.Load() {
		w.checkSlice(t)
	}
}

// checkpointsLeft returns how many items w may run without a tick.
func (w *Worker) checkpointsLeft() int {
	if w.holder == nil {
		return math.MaxInt
	}
	return int(w.checkAt - min(w.checkAt, w.forks))
}

// checkSlice reads the clock, and ends the slice if that is due.
func (w *Worker) checkSlice(t *Task) {
	h, at := w.holder, now()
	if w.summoned.Load() {
		w.summoned.Store(false)
	}
	if !h.alive.Load() {
		h.alive.Store(true)
	}
	if elapsed := at - w.checked; elapsed > checkTime {
		w.stride = max(w.stride/uint64(1+elapsed/checkTime), 1)
	} else if elapsed < checkTime/2 {
		w.stride = min(2*w.stride, maxStride)
	}
	if h.sliceBegan == 0 {
		h.sliceBegan = at
	}
	if at-h.sliceBegan >= tokenSlice || h.needsToken && !h.held.Load() {
		w.endSlice(t, at)
		at = now()
		h.sliceBegan = at
	}
	w.checked, w.checkAt = at, w.forks+w.stride
}

// endSlice pauses for the network first, since that may bring a request that has a better claim to the token.
func (w *Worker) endSlice(t *Task, at time.Duration) {
	h, s := w.holder, w.holder.client.limit
	if at >= h.pollAt && s.size >= runtime.GOMAXPROCS(0) {
		pauseForNetwork()
		// Go gives other goroutines that compute a whole time slice each, so this one claims as long before it pauses again.
		ended := now()
		h.pollAt = ended + min(ended-at, maxPollDelay)
		w.discountWait(ended - at)
	}
	switch {
	case s.requeueIfDue(h):
		w.parkDuring(t, func() { s.await(h, w.cancelled()) })
	case !h.held.Load():
		w.parkDuring(t, func() { s.acquire(h, false, w.cancelled()) })
	}
}
