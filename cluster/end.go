package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/internal/delay"
	"github.com/tarai/tarai/internal/remote"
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
		} else if state.status != statusReady {
			s.host.End(s.endingOf(state))
			return
		}
	}
}

func (s *session) unrepeatedBySeed() (put, asked int) {
	if s.seed == nil {
		return 0, 0
	}
	return s.seed.children.unrepeated()
}

// seedIsTheSame waits until a resumed seed has made all the units that earlier ones did. It
// reports false if the seed stops short of that.
func (s *session) seedIsTheSame() bool {
	for stalled := time.Duration(0); stalled < s.Lease; {
		if put, asked := s.unrepeatedBySeed(); put+asked == 0 {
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
	won, err := s.addAfter(ctx, r, state.sequence)
	if !won && err == nil {
		state, err = s.currentState(ctx)
		won = state != nil && state.list == r.list
	}
	signal(s.stateChanged)
	return won, err
}

func (s *session) Stop(_ context.Context, result any) bool {
	if s.ctx.Err() != nil {
		return false
	}
	r := recordOf(result, nil)
	// The end of the run must not keep its author from hearing that it is the one.
	ctx, cancel := s.lingering()
	defer cancel()
	won, err := s.conclude(ctx, r, nil)
	if put, asked := s.unrepeatedBySeed(); s.ok(err) && put+asked == 0 { // or the end waits for the seed, which this may be
		<-s.ctx.Done()
	}
	return won && r.status == statusOK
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
	s.watches.dropAll()
	for _, sub := range s.subscriptions {
		_ = sub.Unsubscribe() // which fails only if the connection has closed
	}
	ctx, cancel := s.lingering()
	defer cancel()
	if s.ledger != nil && !s.spare.Load() {
		s.remove(ctx, cause)
	} else if s.c.nc.IsConnected() {
		_ = s.c.nc.FlushTimeout(time.Second) // or what was handed back waits for its lease
	}
}

// remove tells the workers that the run has ended, and deletes it. If the server cannot be
// reached for that, the run can be resumed.
func (s *session) remove(ctx context.Context, cause error) {
	r := record{status: statusDrained}
	if cause != nil {
		r = recordOf(nil, cause)
	}
	if _, err := s.conclude(ctx, r, nil); err != nil || s.delete(ctx) != nil {
		return
	}
	s.ledger.mu.Lock()
	handles := s.ledger.handles
	s.ledger.mu.Unlock()
	for _, handle := range handles {
		s.free(context.WithoutCancel(ctx), handle)
	}
}
