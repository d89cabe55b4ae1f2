package session

import (
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/blobstore"
)

// An attempt is one call of a unit's handler, or of the seed. It implements [remote.Attempt].
type attempt struct {
	session  *session
	delivery *delivery          // nil for the seed
	steps    *runlog.StepWriter // the delivery's, or the seed's own
	index    int                // of its unit in the batch
	id       string             // of its unit
	kind     int                // an index into the spec's kinds; -1 for the seed
	asked    bool               // the unit's answer is wanted

	// These are set before the handler starts.
	unit       *runlog.Unit // a single unit is not loaded until it runs
	isRetry    bool         // there may have been an earlier attempt
	fetchedAt  time.Time    // guarded by intake.mu
	abortWatch *watch       // nil unless the unit was asked

	children childBuffer
	blobs    attemptBlobs
	permits  permits
	count    attemptCount

	unanswered    sync.Map    // the set of *askedUnit that have no answer, or whose abort is being written
	leavesRunning atomic.Bool // units that it asked, or their descendants, may be running after it has ended

	suspended    atomic.Bool // the handler is waiting for answers, and holds no permits
	mayBeBlocked atomic.Bool // the handler counts as waiting, but keeps its permits
	ended        atomic.Bool

	mu           sync.Mutex
	abortHandler func() // nil until Run is called
	aborted      bool
}

func newAttempt(d *delivery, index int) *attempt {
	s, r := d.session, d.record
	a := &attempt{
		session: s, delivery: d, steps: d.steps, index: index, id: d.unitID(index), kind: s.log.KindIndex(r.Kind),
		asked: r.Status == runlog.StatusAsked, isRetry: d.lease.redelivered || r.Status == runlog.StatusRequeued,
	}
	a.initParts()
	return a
}

func newSeed(s *session, resumed bool) *attempt {
	a := &attempt{session: s, id: runlog.SeedID, kind: -1, isRetry: resumed}
	a.steps = s.log.NewStepWriter(runlog.SeedID, s.targets.onStored, func() { s.life.check(runlog.ErrFenced) })
	a.initParts()
	a.children.schedule.streaming = true // the seed may run for as long as the run does
	return a
}

func (a *attempt) initParts() {
	a.children.attempt = a
	a.blobs.attempt, a.blobs.RunBlobs = a, a.session.log.RunBlobs()
}

func (a *attempt) isSeed() bool { return a.delivery == nil }

func (a *attempt) Kind() int { return a.session.programKinds[a.kind] }

func (a *attempt) Targeted() bool {
	_, targeted := a.delivery.record.Target()
	return targeted
}

func (a *attempt) Context(ctx context.Context) context.Context { return blobstore.With(ctx, &a.blobs) }

func (a *attempt) priority() int {
	if a.unit != nil {
		return a.unit.Priority
	}
	return a.delivery.record.Number
}

// runsBefore orders attempts by priority, and then by position in the log.
func (a *attempt) runsBefore(b *attempt) bool {
	return a.priority() > b.priority() || a.priority() == b.priority() && a.delivery.record.Sequence < b.delivery.record.Sequence
}

// asChild returns the attempt's unit in the form in which it can be requeued.
func (a *attempt) asChild() child {
	r := a.delivery.record
	return child{Route: runlog.Route{Queue: r.Queue(), Kind: r.Kind}, Unit: *a.unit}
}

// markAborted aborts the handler if it is running, and records the abort in case it has yet to start.
func (a *attempt) markAborted() {
	a.mu.Lock()
	a.aborted = true
	abortHandler := a.abortHandler
	a.mu.Unlock()
	if abortHandler != nil {
		abortHandler()
	}
}

func (a *attempt) isAborted() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, abortedHere := a.session.recentAborts.Load(a.id)
	return a.aborted || abortedHere
}

func (a *attempt) Run(ctx context.Context, abortHandler func(), handle func(context.Context, any) (any, error)) {
	s := a.session
	if !a.start(abortHandler) {
		return
	}
	began, returned := time.Now(), false
	var answer any
	var err error
	defer func() {
		var outcome runlog.Record
		if returned {
			outcome = outcomeRecord(answer, err)
		} else {
			outcome = panicRecord(recover())
		}
		took := time.Since(began)
		s.intake.recordHandlerTime(took)
		s.batcher.recordHandlerTime(a.kind, took)
		s.active.remove(a)
		a.finish(outcome, err)
	}()
	unit := reflect.New(s.program.Kinds[a.Kind()].Unit)
	body := a.unit.Body
	a.unit.Body = nil // the batch may stay in memory long after this unit has run
	if err = codec.Decode(body, unit.Interface()); err != nil {
		err = fmt.Errorf("cluster: a unit of %q does not fit its handler: %w", a.delivery.record.Kind, err)
	} else {
		answer, err = handle(ctx, unit.Elem().Interface())
	}
	returned = true
	if !a.asked {
		answer = nil
	}
}

// start prepares to call the handler. It reports false if the handler is not to run after all, and has then
// disposed of the unit.
func (a *attempt) start(abortHandler func()) bool {
	life := a.session.life
	a.mu.Lock()
	a.abortHandler = abortHandler
	a.mu.Unlock()
	if a.asked && a.isAborted() && !a.steps.Fenced() {
		a.commitAnswer(runlog.Record{Status: runlog.StatusDropped}, completion{})
		return false
	}
	a.updateCount()
	var err error
	if a.unit == nil {
		err = a.delivery.loadUnits()
	}
	if !life.check(err) || life.ctx.Err() != nil || a.steps.Fenced() {
		a.abandon(0)
		return false
	}
	a.children.replay.expect(a.unit.Flushed)
	a.session.active.add(a)
	return true
}

// finish acts on the outcome of the handler. If the handler returned an error, cause is that error.
func (a *attempt) finish(outcome runlog.Record, cause error) {
	life := a.session.life
	a.delivery.checkFenced() // an attempt that has been fenced off must not abort units that its retry wants
	if a.asked && outcome.Status != runlog.StatusOK {
		if a.isAborted() {
			outcome = runlog.Record{Status: runlog.StatusAborted}
		}
		a.abortHandler() // as with a future, a failure aborts the units that the handler asked
	}
	a.awaitAborts()
	children, err := a.children.close()
	failsRun := outcome.Status != runlog.StatusOK && !a.asked
	var divergence string
	switch {
	case err != nil || !a.isRetry || failsRun:
	case outcome.Status != runlog.StatusAborted:
		divergence, err = a.checkReplay(life.ctx, "its retry")
		life.check(err)
	case a.children.hasUnrepeated(runlog.ActionPut):
		// The retry was aborted before it had caught up with the earlier attempt. Discard its children, so that
		// the result is as if the earlier attempt had been the one to be aborted.
		children = nil
	}
	switch {
	case err != nil || a.steps.Fenced() || life.ctx.Err() != nil:
		a.abandon(0) // the handler may have been cut short, even if it returned no error
	case divergence != "":
		cause = errRetryDiverged(a.delivery.record.Kind, divergence)
		a.failRun(outcomeRecord(nil, cause), cause)
	case failsRun:
		a.failRun(outcome, cause)
	case a.asked:
		a.commitAnswer(outcome, a.completion(children))
	default:
		a.releaseResources()
		a.commitPut(a.completion(children))
	}
}

// failRun ends the run for all processes with the attempt's error or panic.
func (a *attempt) failRun(outcome runlog.Record, cause error) {
	life := a.session.life
	if _, err := a.session.terminator.endRun(life.ctx, outcome, cause); life.check(err) {
		<-life.ctx.Done()
	}
	a.abandon(0)
}

// abandon ends the attempt without a commit, so that the unit is delivered again after a delay.
func (a *attempt) abandon(after time.Duration) {
	a.releaseResources()
	if !a.steps.Fenced() {
		a.retractCount()
	}
	a.blobs.discard()
	a.delivery.abandon(1, after)
}

// releaseResources releases everything that the attempt holds except its lease.
func (a *attempt) releaseResources() {
	a.ended.Store(true)
	a.permits.release(a.session.limiter)
	if a.abortWatch != nil {
		a.session.watches.cancel(a.abortWatch)
	}
}
