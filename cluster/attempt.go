package cluster

import (
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/blobstore"
)

// An attempt is one run of a unit's handler, or of the seed.
type attempt struct {
	s         *session
	id        string
	kind      int // in the charter; -1 for the seed
	unit      *record
	asked     bool
	lease     *lease
	retried   bool // it has been delivered before
	tries     int  // that were on record when it was fetched
	fetchedAt time.Time
	watch     *watch // for its abort

	name       string        // tells its tries in the log from others'
	lastTry    uint64        // the sequence of the last before it
	lapses     atomic.Uint64 // the session's count when it last knew that it was the latest
	superseded atomic.Bool

	children      children
	questions     sync.Map    // those that have no answer, or whose abort is being written
	leavesRunning atomic.Bool // there may be such questions under it when it has ended
	gate          gate

	mu      sync.Mutex
	abort   func() // once it is running
	aborted bool
}

func (a *attempt) Kind() int { return a.s.own[a.kind] }

func (a *attempt) before(b *attempt) bool {
	return a.unit.number > b.unit.number || a.unit.number == b.unit.number && a.unit.sequence < b.unit.sequence
}

// vet returns an attempt at a leased unit, unless that should not be run, or not now. It
// calls waiting before it waits for a token.
func (s *session) vet(l *lease, waiting func()) *attempt {
	if l == nil {
		return nil
	}
	msg := l.msg
	unit := s.parse(msg.Subject(), must(msg.Metadata()).Sequence.Stream, msg.Headers(), msg.Data())
	a := &attempt{s: s, id: unit.id(), kind: s.kindNamed(unit.kind), unit: unit, asked: unit.asked(), lease: l, retried: l.again}
	a.name = fmt.Sprint(s.process, "-", s.attempts.Add(1))
	a.lapses.Store(s.lapseCount())
	over, err := a.lookBack()
	switch {
	case !s.ok(err):
		a.giveBack(0)
	case over:
		a.letGo()
		s.finish(l)
	case a.isAborted():
		a.commit(record{status: statusDropped})
	case a.tries+1 >= s.Tries:
		a.commit(record{status: statusAside})
	case !a.tryToPassAlone():
		a.giveBack(s.Lease / 5)
	case !a.takeToken(waiting):
		a.giveBack(0)
	default:
		return a
	}
	return nil
}

// lookBack reads what the log says of the unit, and reports whether it has its answer.
func (a *attempt) lookBack() (over bool, err error) {
	s := a.s
	if a.retried {
		if answer, err := s.last(s.ctx, answerSubject(a.id)); answer != nil || err != nil {
			return true, err
		}
		tries, err := s.last(s.ctx, trySubject(a.id))
		if err != nil {
			return false, err
		}
		if tries != nil {
			a.tries, a.lastTry = tries.number, tries.sequence
		}
	}
	if a.asked {
		if a.watch, err = s.watch(abortSubject(a.id), a.noteAbort); err != nil {
			return false, err
		}
		a.watch.polled.Store(true)
		if !s.look(a.watch) {
			return false, context.Cause(s.ctx)
		}
	}
	return false, nil
}

func (a *attempt) noteAbort(*record) {
	a.mu.Lock()
	a.aborted = true
	abort := a.abort
	a.mu.Unlock()
	if abort != nil {
		abort()
	}
}

func (a *attempt) isAborted() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, withdrawn := a.s.withdrawn.Load(a.id)
	return a.aborted || withdrawn
}

func (a *attempt) Context(ctx context.Context) context.Context {
	return blobstore.WithNamer(a.s.c.WithBlobs(ctx), func(sum [32]byte) string { return a.nameFor("blob", sum[:]) })
}

func (a *attempt) Run(ctx context.Context, abort func(), handle func(context.Context, any) (any, error)) {
	s := a.s
	a.mu.Lock()
	a.abort = abort
	a.mu.Unlock()
	if a.isAborted() {
		a.commit(record{status: statusDropped})
		return
	}
	a.noteBlame()
	body, err := s.load(s.ctx, a.unit)
	if !s.ok(err) || s.ctx.Err() != nil {
		a.giveBack(0)
		return
	}
	s.census.enter(a)
	began, returned := time.Now(), false
	var answer any
	defer func() {
		var r record
		if !returned {
			r = record{status: statusPanic, body: must(encoder.Marshal(panicOf(recover())))}
		} else {
			r = recordOf(answer, err)
		}
		s.intake.notePace(time.Since(began))
		s.census.leave(a)
		a.end(r, err)
	}()
	unit := reflect.New(s.program.Kinds[a.Kind()].Unit)
	if err = decoder.Unmarshal(body, unit.Interface()); err != nil {
		err = fmt.Errorf("cluster: a unit of %q does not fit its handler: %w", a.unit.kind, err)
	} else {
		answer, err = handle(ctx, unit.Elem().Interface())
	}
	if returned = true; !a.asked {
		answer = nil
	}
}

func panicOf(value any) PanicError {
	if value == nil {
		value = "runtime.Goexit was called"
	}
	return PanicError{Value: fmt.Sprint(value), Stack: string(debug.Stack())}
}

// end sees to r, which is what the handler came to.
func (a *attempt) end(r record, cause error) {
	s := a.s
	_ = a.checkLatest() // so that one that has been superseded aborts nothing that its successor wants
	if a.asked && r.status != statusOK {
		if a.isAborted() {
			r = record{status: statusAborted}
		}
		a.abort() // as with a future, failure aborts what it asked
	}
	a.awaitAborts()
	switch {
	case a.checkLatest() != nil && a.superseded.Load():
		a.letGo()
		s.stopRenewing(a.lease)
	case s.ctx.Err() != nil: // even if it returned no error, it may have been cut short
		a.giveBack(0)
	case r.status == statusOK && !a.asked:
		a.letGo()
		s.commitDone(a)
	case a.asked:
		a.commit(r)
	default:
		if _, err := s.conclude(s.ctx, r, cause); s.ok(err) {
			<-s.ctx.Done()
		}
		a.giveBack(0)
	}
}

// commit stores the unit's answer, unless it has one, and only then ends its lease.
func (a *attempt) commit(r record) {
	s := a.s
	a.letGo()
	r.subject = answerSubject(a.id)
	s.commits.begin(1)
	store := func() {
		defer s.commits.end(1)
		var err error
		if more := a.retried || a.leavesRunning.Load(); more && r.status == statusOK {
			r.number = leftRunning
		} else if more {
			err = s.abortAskedBy(s.ctx, a.id, false)
		}
		if err == nil {
			_, err = s.addOnce(s.ctx, r)
		}
		if s.ok(err) {
			s.finish(a.lease)
		} else {
			a.giveBack(0)
		}
	}
	if !s.spawn(store) {
		store()
	}
}

func (a *attempt) giveBack(delay time.Duration) {
	a.letGo()
	a.absolve()
	a.s.release(a.lease, delay)
}

// letGo ends all that the attempt holds but its lease.
func (a *attempt) letGo() {
	a.closeGate()
	if a.watch != nil {
		a.s.watches.drop(a.watch)
	}
}
