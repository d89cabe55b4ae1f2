//go:build tarai_explore

package explore

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/goid"
)

// Op is the operation that a goroutine is about to perform.
type Op struct {
	On       unsafe.Pointer // the variable
	Writes   bool
	WritesIf func() bool // if set, it decides Writes: a compare-and-swap that fails only reads
	Unless   func() bool // if set, the operation cannot go ahead while this is true
}

func (a Op) conflicts(b Op) bool { return a.On == b.On && (a.Writes || b.Writes) }

// A thread is a goroutine under the explorer's control.
type thread struct {
	id     int
	resume chan struct{}
	op     Op
	parked bool // the thread is in Yield, waiting to perform op
	cause  int  // the step during which it was started or woken, until its next one; or -1
}

// strategy picks the next thread from those that are ready, which are in order of id.
type strategy func(ready []*thread) *thread

// run is one execution of a scenario.
type run struct {
	pick     strategy
	maxSteps int

	mu       sync.Mutex          // guards the fields below, and those of each thread
	threads  []*thread           // the threads that have not ended
	byID     map[uintptr]*thread // by goroutine id
	started  int
	current  *thread // the thread that has the turn
	schedule []int
	problem  string
}

// These are bounds on the steps of an execution, past which it is taken to be a livelock.
const defaultMaxSteps, unbounded = 100_000, math.MaxInt

var active atomic.Pointer[run]

// Go starts a goroutine. If the caller is a thread, the new goroutine is one too.
func Go(fn func()) {
	if r := active.Load(); r != nil && r.self() != nil {
		r.start(fn)
	} else {
		go fn()
	}
}

// Callback wraps a function that the standard library will call on a goroutine of its own. If the caller of
// Callback is a thread, the wrapper runs fn as a new thread.
func Callback(fn func()) func() {
	if r := active.Load(); r != nil && r.self() != nil {
		return func() { r.start(fn) }
	}
	return fn
}

// Yield waits for the calling thread's turn to perform op. If the caller is not a thread, Yield returns false
// at once.
func Yield(op Op) bool {
	r := active.Load()
	if r == nil {
		return false
	}
	th := r.self()
	if th == nil {
		return false
	}
	r.mu.Lock()
	th.op, th.parked = op, true
	hasTurn := r.current == th
	if !hasTurn {
		th.cause = len(r.schedule) - 1
	}
	r.mu.Unlock()
	if hasTurn {
		synctest.Wait() // until the threads that this step started or woke have yielded or blocked
		r.next()
	}
	<-th.resume
	return true
}

func (r *run) self() *thread {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[goid.Get()]
}

func (r *run) start(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	th := &thread{id: r.started, resume: make(chan struct{}, 1)}
	r.threads = append(r.threads, th)
	r.started++
	go func() {
		r.mu.Lock()
		r.byID[goid.Get()] = th
		r.mu.Unlock()
		defer func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if v := recover(); v != nil && r.problem == "" {
				r.problem = fmt.Sprintf("panic: %v\n%s", v, debug.Stack())
			}
			delete(r.byID, goid.Get())
			r.threads = slices.DeleteFunc(r.threads, func(other *thread) bool { return other == th })
		}()
		Yield(Op{On: unsafe.Pointer(th)})
		fn()
	}()
}

// next gives the turn to a thread, and reports whether any was ready. All threads must be parked or blocked.
func (r *run) next() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = nil
	ready := slices.DeleteFunc(slices.Clone(r.threads), func(th *thread) bool {
		return !th.parked || th.op.Unless != nil && th.op.Unless()
	})
	if len(r.schedule) >= r.maxSteps && r.problem == "" {
		r.problem = "livelock: the execution has too many steps"
	}
	if len(ready) == 0 || r.problem != "" {
		return false
	}
	for _, th := range ready {
		if th.op.WritesIf != nil {
			th.op.Writes = th.op.WritesIf()
		}
	}
	th := r.pick(ready)
	th.parked, th.cause = false, -1
	r.current, r.schedule = th, append(r.schedule, th.id)
	th.resume <- struct{}{}
	return true
}

// Fail stops the current execution, and fails the test with its schedule.
func Fail(format string, args ...any) {
	r := active.Load()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.problem == "" {
		r.problem = fmt.Sprintf(format, args...)
	}
}

// execute runs scenario, and all the goroutines that it starts, to the end. It
// returns what went wrong, if anything did.
func execute(t *testing.T, scenario func(), maxSteps int, pick strategy) (problem string) {
	t.Helper()
	r := &run{pick: pick, maxSteps: maxSteps, byID: make(map[uintptr]*thread)}
	active.Store(r)
	defer active.Store(nil)
	defer func() {
		if r.problem != "" {
			_ = recover() // the bubble panics about the goroutines that are left blocked
			problem = fmt.Sprintf("%s\nthreads in the order that they ran: %v", r.problem, r.schedule[:min(len(r.schedule), 2000)])
		}
	}()
	synctest.Test(t, func(*testing.T) {
		r.start(scenario)
		// A thread that yields passes the turn on by itself. If it blocks or ends instead, the bubble's clock
		// advances, and this loop passes the turn on.
		for more := true; more; more = r.next() {
			time.Sleep(time.Nanosecond)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.threads) > 0 && r.problem == "" {
			r.problem = fmt.Sprintf("deadlock: %d goroutines can never continue", len(r.threads))
		}
	})
	return ""
}
