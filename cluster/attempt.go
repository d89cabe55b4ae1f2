package cluster

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/internal/panics"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

// An attempt is one run of a unit's handler, or of the seed.
type attempt struct {
	s         *session
	chain     *chain
	delivery  *delivery // nil for the seed
	index     int       // of its unit in the parcel
	id        string
	kind      int   // in the charter; -1 for the seed
	unit      *unit // nil until it runs, if it is alone in its parcel
	asked     bool
	retried   bool // it has been delivered before
	tries     int  // that were on record when it was fetched
	fetchedAt time.Time
	watch     *watch // for its abort

	children      children
	blobs         journal
	questions     sync.Map    // those that have no answer, or whose abort is being written
	leavesRunning atomic.Bool // there may be such questions under it when it has ended
	gate          gate

	mu      sync.Mutex
	abort   func() // once it is running
	aborted bool
}

func newAttempt(d *delivery, index int) *attempt {
	s, r := d.s, d.record
	a := &attempt{
		s: s, chain: d.chain, delivery: d, index: index, id: d.memberID(index), kind: s.kindNamed(r.kind),
		asked: r.status == statusAsked, retried: d.lease.again || r.status == statusAgain,
	}
	a.blobs.runStore, a.blobs.a = runStore{s.c.blobs, s.runLog}, a
	return a
}

func newSeed(s *session, resumed bool) *attempt {
	a := &attempt{s: s, id: seedID, kind: -1, retried: resumed}
	a.chain = newChain(s, seedID, func() { s.ok(errSuperseded) })
	a.children.hold.streaming = true // it may run for as long as the run does
	a.blobs.runStore, a.blobs.a = runStore{s.c.blobs, s.runLog}, a
	return a
}

const seedID = "seed"

func (a *attempt) isSeed() bool { return a.delivery == nil }

func (a *attempt) Kind() int { return a.s.own[a.kind] }

func (a *attempt) priority() int {
	if a.unit != nil {
		return a.unit.Priority
	}
	return a.delivery.record.number
}

func (a *attempt) before(b *attempt) bool {
	return a.priority() > b.priority() || a.priority() == b.priority() && a.delivery.record.sequence < b.delivery.record.sequence
}

// asChild returns its unit, for another parcel.
func (a *attempt) asChild() child {
	r := a.delivery.record
	return child{route: route{lane: r.token(laneToken), kind: r.kind}, unit: *a.unit}
}

// vet reports whether a unit that is alone in its parcel should be run now. If not, it has dealt with it.
// It calls waiting before it waits for a token.
func (a *attempt) vet(waiting func()) bool {
	s := a.s
	over, err := a.lookBack()
	switch {
	case !s.ok(err):
		a.giveBack(0)
	case over:
		a.letGo()
		a.delivery.settle(1)
	case a.isAborted():
		a.answer(record{status: statusDropped}, completion{})
	case a.tries+1 >= s.Tries:
		a.answer(record{status: statusAside}, completion{})
	case !a.tryToPassAlone():
		a.giveBack(s.Lease / 5)
	case !a.takeToken(waiting):
		a.giveBack(0)
	default:
		return true
	}
	return false
}

// lookBack reads what the log says of the unit, and reports whether it is complete.
func (a *attempt) lookBack() (over bool, err error) {
	s, d := a.s, a.delivery
	// Format 1 left no steps, by which a holder would find out that the server has forgotten a delivery.
	if d.lease.again || d.record.isFormat1Unit() {
		if over, err = a.takeOver(s.ctx); over || err != nil {
			return over, err
		}
	}
	if a.retried {
		if answer, err := s.last(s.ctx, answerSubject(a.id)); answer != nil || err != nil {
			return true, err
		}
		tries, err := s.last(s.ctx, trySubject(a.id))
		if err != nil {
			return false, err
		}
		if tries != nil {
			a.tries = tries.number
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

// takeOver learns what earlier attempts released, and fences them off unless one has completed.
func (a *attempt) takeOver(ctx context.Context) (complete bool, err error) {
	if err := a.recallFormat1(ctx); err != nil || !a.retried {
		return false, err
	}
	h, err := a.chain.takeOver(ctx, 1)
	a.children.earlier.add(h.released[0]...)
	return h.closed[0], err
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
	return blobstore.With(ctx, &a.blobs)
}

func (a *attempt) Run(ctx context.Context, abort func(), handle func(context.Context, any) (any, error)) {
	s := a.s
	a.mu.Lock()
	a.abort = abort
	a.mu.Unlock()
	if a.asked && a.isAborted() && !a.chain.superseded.Load() {
		a.answer(record{status: statusDropped}, completion{})
		return
	}
	a.noteBlame()
	var err error
	if a.unit == nil {
		err = a.delivery.unpack()
	}
	if !s.ok(err) || s.ctx.Err() != nil || a.chain.superseded.Load() {
		a.giveBack(0)
		return
	}
	a.children.earlier.add(a.unit.Released...)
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
		took := time.Since(began)
		s.intake.notePace(took)
		s.paces[a.kind].note(took)
		s.census.leave(a)
		a.end(r, err)
	}()
	unit := reflect.New(s.program.Kinds[a.Kind()].Unit)
	body := a.unit.Body
	a.unit.Body = nil // a batch outlasts its units
	if err = decoder.Unmarshal(body, unit.Interface()); err != nil {
		err = fmt.Errorf("cluster: a unit of %q does not fit its handler: %w", a.delivery.record.kind, err)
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
	return PanicError{Value: fmt.Sprint(panics.Original(value)), Stack: panics.Stack()}
}

// end commits r, which is the handler's outcome, together with what the handler has left to commit.
func (a *attempt) end(r record, cause error) {
	s := a.s
	a.delivery.checkLatest() // so that one that has been superseded aborts nothing that its successor wants
	if a.asked && r.status != statusOK {
		if a.isAborted() {
			r = record{status: statusAborted}
		}
		a.abort() // as with a future, failure aborts what it asked
	}
	a.awaitAborts()
	children, err := a.children.close()
	var differences string
	switch {
	case err != nil || !a.retried || r.status != statusOK && !a.asked:
	case r.status != statusAborted:
		differences, err = a.unrepeated(s.ctx, "its retry")
		s.ok(err)
	case a.children.awaitsRepeats(putRole): // so it is as if the earlier attempt had been the one to be aborted
		children = nil
	}
	switch {
	case err != nil || a.chain.superseded.Load() || s.ctx.Err() != nil: // even if it returned no error, it may have been cut short
		a.giveBack(0)
	case differences != "":
		cause = a.errUnrepeated(differences)
		a.failRun(recordOf(nil, cause), cause)
	case a.asked:
		a.answer(r, a.completion(children))
	case r.status == statusOK:
		a.letGo()
		a.delivery.complete(a, a.completion(children))
	default:
		a.failRun(r, cause)
	}
}

func (a *attempt) completion(children []child) completion {
	keeps, frees, _ := a.blobs.close()
	return completion{children, keeps, frees}
}

func (a *attempt) failRun(r record, cause error) {
	if _, err := a.s.conclude(a.s.ctx, r, cause); a.s.ok(err) {
		<-a.s.ctx.Done()
	}
	a.giveBack(0)
}

// giveBack has the unit delivered again, after a delay.
func (a *attempt) giveBack(delay time.Duration) {
	a.letGo()
	if !a.chain.superseded.Load() {
		a.absolve()
	}
	a.dropBlobs()
	a.delivery.giveUp(1, delay)
}

// dropBlobs frees what an attempt that will not commit has made, which the run's sweep may be too early for.
// If the run is over, no retry will need what the attempt meant to free either.
func (a *attempt) dropBlobs() {
	s := a.s
	_, frees, garbage := a.blobs.close()
	if s.ended.Load() || s.ledger != nil && s.ctx.Err() != nil && !s.spare.Load() {
		garbage = append(garbage, frees...)
	}
	if len(garbage) > 0 && s.c.nc.IsConnected() {
		ctx, cancel := s.lingering()
		defer cancel()
		_ = s.freeAll(ctx, garbage) // at worst they take up room
	}
}

// letGo ends all that the attempt holds but its lease.
func (a *attempt) letGo() {
	a.closeGate()
	if a.watch != nil {
		a.s.watches.drop(a.watch)
	}
}
