package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/remote"
)

// A session is this process's part in a run.
type session struct {
	*runLog
	program remote.Program
	own     []int // for each kind of the charter, its index in the program
	process string
	numbers []int // of its seats; none if it only submits
	resumed bool
	ledger  *ledger // nil unless it is the submitter
	seed    *attempt

	ctx  context.Context // ends when the run does here
	host remote.Host

	intake  intake
	leases  leases
	watches watches
	gates   gates
	commits commits
	census  census

	subscriptions []*nats.Subscription
	stateChanged  chan struct{}
	spare         atomic.Bool // Close is to leave the run as it is

	mu      sync.Mutex
	closing bool
	tasks   sync.WaitGroup
}

func newSession(l *runLog, p remote.Program, submit, resumed bool) *session {
	s := &session{runLog: l, program: p, process: rand.Text(), resumed: resumed, stateChanged: make(chan struct{}, 1)}
	for _, kind := range l.Kinds {
		s.own = append(s.own, slices.IndexFunc(p.Kinds, func(k remote.Kind) bool { return k.Name == kind.Name }))
	}
	s.intake.init(p.Seats)
	s.gates.suspect = make(chan struct{}, 1)
	if submit {
		s.ledger = newLedger(s)
		s.seed = &attempt{s: s, id: "seed", kind: -1, retried: resumed}
	}
	return s
}

func (s *session) kindNamed(name string) int {
	return slices.IndexFunc(s.Kinds, func(k charterKind) bool { return k.Name == name })
}

func (s *session) subscribe() error {
	handlers := map[string]nats.MsgHandler{stateSubject: func(*nats.Msg) { signal(s.stateChanged) }, callSubject: s.heedCall}
	if s.ledger != nil {
		handlers[beatSubject] = s.ledger.hear
	}
	for subject, handler := range handlers {
		sub, err := s.c.nc.Subscribe(s.prefix+live+subject, handler)
		if err != nil {
			return err
		}
		s.subscriptions = append(s.subscriptions, sub)
	}
	return nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *session) Start(ctx context.Context, host remote.Host) {
	s.mu.Lock()
	s.ctx, s.host = ctx, host
	s.mu.Unlock()
	if len(s.numbers) > 0 {
		s.openLanes()
	}
	s.spawn(s.followState)
	s.every(s.Lease/5, s.renewLeases)
	s.every(s.Lease/5, s.beat)
	s.every(s.Lease/5, s.pollWatches)
	s.every(holdFor/2, s.giveBackStale)
	if s.ledger != nil {
		s.spawn(s.ledger.follow)
	}
}

// spawn runs fn on a goroutine that Close waits for. It reports false if it is too early or too late.
func (s *session) spawn(fn func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || s.ctx == nil {
		return false
	}
	s.tasks.Go(fn)
	return true
}

func (s *session) every(period time.Duration, fn func()) {
	s.spawn(func() {
		for sleep(s.ctx, period) {
			fn()
		}
	})
}

// ok reports whether err, which is from the cluster, is nil. If not, this process can do no more.
func (s *session) ok(err error) bool {
	if err != nil && s.ctx.Err() == nil {
		// The stream goes when the run ends, and the note of that may not have been seen.
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			s.vanished()
		} else {
			s.spare.Store(true)
			s.host.End(remote.Ending{Err: fmt.Errorf("cluster: in the run %q: %w", s.name, err)})
		}
	}
	return err == nil
}

func (s *session) vanished() {
	s.spare.Store(true)
	var e remote.Ending
	if s.ledger != nil {
		e.Err = fmt.Errorf("cluster: the run %q has been removed, perhaps by a second submitter of that name", s.name)
	}
	s.host.End(e)
}

func (s *session) Number(seat int) int {
	if len(s.numbers) == 0 {
		return -1
	}
	return s.numbers[seat]
}

func (s *session) Seed() remote.Attempt {
	s.census.enter(s.seed)
	return s.seed
}

func (s *session) Seeded(ctx context.Context) error {
	if err := s.seed.settleChildren(); err != nil {
		return err
	}
	s.census.leave(s.seed)
	state, err := s.state(ctx, "")
	if err == nil {
		s.ledger.seededAt(state.LastSeq)
	}
	return err
}

// followState ends the run here when the log says that it has ended.
func (s *session) followState() {
	const sure = 3 // a server that is still recovering may not know of the stream
	for misses := 0; misses < sure; {
		select {
		case <-s.ctx.Done():
			return
		case <-s.stateChanged:
			misses = sure - 1 // the submitter may have removed the stream already
		case <-time.After(s.Lease / 5):
		}
		switch state, err := s.last(s.ctx, stateSubject); {
		case state == nil && (err == nil || errors.Is(err, jetstream.ErrStreamNotFound)):
			misses++
		case !s.ok(err):
			return
		case state.status == statusReady:
			misses = 0
		default:
			s.host.End(s.endingOf(state))
			return
		}
	}
	s.vanished()
}

func (s *session) endingOf(state *record) (e remote.Ending) {
	if s.ledger == nil {
		return e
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
	state, err := s.last(ctx, stateSubject)
	if state == nil || state.status != statusReady {
		return false, err
	}
	r.subject, r.list = stateSubject, rand.Text()
	if s.ledger != nil && cause != nil && !s.ledger.ownError.CompareAndSwap(nil, &ownError{r.list, cause}) {
		return false, nil
	}
	won, err := s.addAfter(ctx, r, state.sequence)
	if !won && err == nil {
		state, err = s.last(ctx, stateSubject)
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
	if s.ok(err) {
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
			sleep(ctx, s.Lease)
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
	if _, err := s.conclude(ctx, recordOf(nil, cause), nil); err != nil {
		return
	}
	if err := s.c.retry(ctx, func(ctx context.Context) error { return s.c.js.DeleteStream(ctx, streamName(s.name)) }); err != nil {
		return
	}
	for _, handle := range s.ledger.handles {
		s.free(context.WithoutCancel(ctx), handle)
	}
}
