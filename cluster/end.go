package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

func (s *session) noteState(m *nats.Msg) {
	s.ended.Store(s.parse("", 0, m.Header, nil).status != statusReady)
	signal(s.stateChanged)
}

// followState ends the run here when the log says that it has ended.
func (s *session) followState() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.stateChanged:
		case <-time.After(s.Lease / 5):
		}
		if s.ledger == nil && s.ended.Load() { // the stream may be gone already
			s.host.End(remote.Ending{})
			return
		}
		if state, err := s.currentState(s.ctx); !s.ok(err) {
			return
		} else if state.status == statusRemoving {
			s.vanished()
			return
		} else if state.status != statusReady {
			s.ended.Store(true)
			s.host.End(s.endingOf(state))
			return
		}
	}
}

// seedLags reports whether a resumed seed has yet to make some of the units that earlier ones did.
func (s *session) seedLags() bool {
	return s.seed != nil && s.seed.children.awaitsRepeats(putRole, askedRole)
}

// seedIsTheSame waits until a resumed seed has made all the units that earlier ones did. It
// reports false if the seed stops short of that.
func (s *session) seedIsTheSame() bool {
	for stalled := time.Duration(0); stalled < s.Lease; {
		if !s.seedLags() {
			return true
		}
		if !delay.For(s.ctx, holdFor/10) {
			break
		}
		if s.seed.isAway() {
			stalled += holdFor / 10
		}
	}
	return false
}

func (s *session) endingOf(state *record) (e remote.Ending) {
	if s.ledger == nil {
		return e
	}
	if !s.seedIsTheSame() {
		return remote.Ending{Err: fmt.Errorf("cluster: the run %q was begun with other input, so its result has been dropped; run it again", s.name)}
	}
	if mine := s.ledger.ownError.Load(); mine != nil && mine.id == state.list {
		return remote.Ending{Err: mine.err}
	}
	result := reflect.New(s.program.Result)
	if e.Panic, e.Err = s.outcome(s.ctx, state, result.Interface()); e.Panic == nil && e.Err == nil {
		e.Stopped, e.Result = true, result.Elem().Interface()
	}
	return e
}

// conclude ends the run for everybody, with r, and reports false if it had already ended.
// If r is an error, cause is the original.
func (s *session) conclude(ctx context.Context, r record, cause error) (bool, error) {
	state, err := s.currentState(ctx)
	if err != nil || state.status != statusReady {
		return false, err
	}
	r.subject, r.list = stateSubject, rand.Text()
	if s.ledger != nil && cause != nil && !s.ledger.ownError.CompareAndSwap(nil, &ownError{r.list, cause}) {
		return false, nil
	}
	sequence, err := s.addAfter(ctx, r, state.sequence)
	won := sequence != 0
	if !won && err == nil {
		state, err = s.currentState(ctx)
		won = state != nil && state.list == r.list
	}
	signal(s.stateChanged)
	return won, err
}

func (s *session) Stop(caller context.Context, result any) bool {
	if s.ctx.Err() != nil {
		return false
	}
	r := recordOf(result, nil)
	// The end of the run must not keep its author from hearing that it is the one.
	ctx, cancel := s.lingering()
	defer cancel()
	var err error
	won := false
	if r.keeps, err = s.listKept(ctx, s.uploadsFor(caller)); err == nil {
		won, err = s.conclude(ctx, r, nil)
	}
	if s.ok(err) && !s.seedLags() { // or the end waits for the seed, which this may be
		<-s.ctx.Done()
	}
	return won && r.status == statusOK
}

// uploadsFor returns those that the result of a Stop may name: its handler's, or if ctx does not say which
// that is, any running handler's.
func (s *session) uploadsFor(ctx context.Context) (uploads []string) {
	if j, ok := blobstore.From(ctx).(*journal); ok && j.a.s == s {
		return j.share()
	}
	for _, a := range s.census.all() {
		uploads = append(uploads, a.blobs.share()...)
	}
	return uploads
}

// lingering returns a context that ends a while after the run has here.
func (s *session) lingering() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	go func() {
		defer cancel()
		select {
		case <-s.ctx.Done():
			delay.For(ctx, s.Lease)
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

func (s *session) Close(cause error) {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.tasks.Wait()
	s.stopHeartbeat()
	if s.seed != nil {
		_, _ = s.seed.children.close()
	}
	s.watches.dropAll()
	for _, sub := range s.subscriptions {
		_ = sub.Unsubscribe() // which fails only if the connection has closed
	}
	ctx, cancel := s.lingering()
	defer cancel()
	if s.ledger != nil && !s.spare.Load() {
		s.finishRun(ctx, cause)
	} else if s.c.nc.IsConnected() {
		_ = s.c.nc.FlushTimeout(time.Second) // or what was handed back waits for its lease
	}
}

// finishRun tells the workers that the run has ended, and removes it. If the server cannot be
// reached for that, the run can be resumed.
func (s *session) finishRun(ctx context.Context, cause error) {
	r := record{status: statusDrained}
	if cause != nil {
		r = recordOf(nil, cause)
	}
	if _, err := s.conclude(ctx, r, nil); err != nil {
		return
	}
	s.ended.Store(true)
	ctx = context.WithoutCancel(ctx)    // the server is there, and may have much to free
	keeps, _, _ := s.seed.blobs.close() // the caller of Run has the seed's handles, however the run ended
	if s.keep(ctx, keeps) == nil {
		_ = s.remove(ctx) // or the next run of this name does
	}
}
