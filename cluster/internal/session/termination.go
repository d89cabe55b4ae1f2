package session

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A terminator makes all the processes agree on how the run ended.
//
// A process ends the run by replacing the state "ready" with an outcome, in a compare-and-swap, so only one
// process succeeds. Every process watches the state, and stops its own part when the state changes. Finally the
// submitter removes the run.
type terminator struct {
	life       *lifecycle
	seed       *attempt // nil unless this process is the submitter
	resultType reflect.Type
	newPanic   func(value, stack string) any

	stateChanged chan struct{}
	localError   atomic.Pointer[localError] // used only by the submitter
}

// A localError is the error with which one of the submitter's own handlers has tried to end the run. If that
// succeeds, Run returns the original error, and not the text that was stored.
type localError struct {
	recordID string
	err      error
}

// onState handles the live notification of a state record.
func (t *terminator) onState(m *nats.Msg) {
	log := t.life.log
	log.Ended.Store(log.Parse("", 0, m.Header, nil).Status != runlog.StatusReady)
	signal(t.stateChanged)
}

// watchState ends the run in this process when the log says that the run has ended. It also polls, in case a
// notification is lost.
func (t *terminator) watchState() {
	life := t.life
	for {
		select {
		case <-life.ctx.Done():
			return
		case <-t.stateChanged:
		case <-time.After(life.tick()):
		}
		if !life.isSubmitter && life.log.Ended.Load() { // the stream may already have been removed
			life.host.End(remote.Ending{})
			return
		}
		switch state, err := life.log.State(life.ctx); {
		case !life.check(err):
		case state.Status == runlog.StatusReady:
			continue
		case state.Status == runlog.StatusRemoving:
			life.endAsRemoved()
		default:
			life.log.Ended.Store(true)
			life.host.End(t.endingOf(state))
		}
		return
	}
}

// endingOf decodes a final state record. Only the submitter learns how the run ended.
func (t *terminator) endingOf(state *runlog.Record) (e remote.Ending) {
	life := t.life
	if !life.isSubmitter {
		return e
	}
	if !t.awaitSeedReplay() {
		return remote.Ending{Err: fmt.Errorf("cluster: the run %q was begun with other input, so its result has been dropped; run it again", life.log.Name)}
	}
	if local := t.localError.Load(); local != nil && local.recordID == state.List {
		return remote.Ending{Err: local.err}
	}
	result := reflect.New(t.resultType)
	switch panicked, err := decodeOutcome(life.ctx, life.log, state, result.Interface()); {
	case panicked != nil:
		return remote.Ending{Panic: t.newPanic(panicked.Value, panicked.Stack), Err: err}
	case err != nil:
		return remote.Ending{Err: err}
	}
	return remote.Ending{Stopped: true, Result: result.Elem().Interface()}
}

// seedIsReplaying reports whether a resumed seed has yet to repeat some of the units of earlier seeds.
func (t *terminator) seedIsReplaying() bool {
	return t.seed != nil && t.seed.children.hasUnrepeated(runlog.ActionPut, runlog.ActionAsk)
}

// awaitSeedReplay waits until a resumed seed has repeated all the units of earlier seeds, which shows that the
// run's result belongs to this seed's input. It reports false if the seed spends a whole lease waiting instead.
func (t *terminator) awaitSeedReplay() bool {
	const pollPeriod = 10 * time.Millisecond
	for waited := time.Duration(0); waited < t.life.log.Lease; {
		if !t.seedIsReplaying() {
			return true
		}
		if !delay.For(t.life.ctx, pollPeriod) {
			break
		}
		if t.seed.isWaiting() {
			waited += pollPeriod
		}
	}
	return false
}

// endRun ends the run for all processes with an outcome. It reports false if the run had already ended. If the
// outcome is a handler's error, cause is the original.
func (t *terminator) endRun(ctx context.Context, outcome runlog.Record, cause error) (won bool, err error) {
	log := t.life.log
	state, err := log.State(ctx)
	if err != nil || state.Status != runlog.StatusReady {
		return false, err
	}
	outcome.Subject, outcome.List = runlog.StateSubject, rand.Text()
	if t.life.isSubmitter && cause != nil && !t.localError.CompareAndSwap(nil, &localError{outcome.List, cause}) {
		return false, nil
	}
	sequence, err := log.AppendAfter(ctx, outcome, state.Sequence)
	won = sequence != 0
	if !won && err == nil { // the record may have been stored by a try whose acknowledgement was lost
		state, err = log.State(ctx)
		won = state != nil && state.List == outcome.List
	}
	signal(t.stateChanged)
	return won, err
}

// stop ends the run with a result, and keeps the uploads that the result may refer to. It reports whether this
// result is the run's.
func (t *terminator) stop(result any, uploads []string) bool {
	life := t.life
	outcome := outcomeRecord(result, nil)
	// life.ctx may end as soon as the record is stored, before this process has learned that it won.
	ctx, cancel := life.graceContext()
	defer cancel()
	var err error
	won := false
	if outcome.Keeps, err = life.log.KeepList(ctx, uploads); err == nil {
		won, err = t.endRun(ctx, outcome, nil)
	}
	// Wait for the end to take effect here. But the end waits for a seed that is replaying, which may be the caller.
	if life.check(err) && !t.seedIsReplaying() {
		<-life.ctx.Done()
	}
	return won && outcome.Status == runlog.StatusOK
}

// removeRun is the submitter's last act. It tells the other processes that the run has ended, unless they have
// been told, and removes the run. If the server cannot be reached, the run stays and can be resumed.
func (t *terminator) removeRun(cause error) {
	log := t.life.log
	ctx, cancel := t.life.graceContext()
	defer cancel()
	outcome := runlog.Record{Status: runlog.StatusDrained}
	if cause != nil {
		outcome = outcomeRecord(nil, cause)
	}
	if _, err := t.endRun(ctx, outcome, nil); err != nil {
		return
	}
	log.Ended.Store(true)
	ctx = context.WithoutCancel(ctx) // the server is reachable, and there may be many blobs to free
	// The caller of Run has the handles of the seed's blobs, so those are kept however the run ended.
	keeps, _, _ := t.seed.blobs.close()
	if log.Keep(ctx, keeps) == nil {
		_ = log.Remove(ctx) // if this fails, the next run of this name finishes the removal
	}
}
