package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A session is this process's part in a run.
type session struct {
	*runLog
	program remote.Program
	own     []int // for each kind of the charter, its index in the program
	process string
	numbers []int   // of its seats; none if it only submits
	ledger  *ledger // nil unless it is the submitter
	seed    *attempt

	ctx  context.Context // ends when the run does here
	host remote.Host

	intake    intake
	leases    leases
	watches   watches
	gates     gates
	commits   commits
	census    census
	lapses    lapses
	paces     []pace   // by kind
	withdrawn sync.Map // the ids of units that were aborted here a moment ago, which the log may not say yet

	subscriptions []*nats.Subscription
	stopHeartbeat func()
	stateChanged  chan struct{}
	spare         atomic.Bool // Close is to leave the run as it is

	mu      sync.Mutex
	closing bool
	tasks   sync.WaitGroup
}

func newSession(l *runLog, p remote.Program, submit, resumed bool) *session {
	s := &session{runLog: l, program: p, process: rand.Text(), paces: make([]pace, len(l.Kinds)), stateChanged: make(chan struct{}, 1)}
	for _, kind := range l.Kinds {
		s.own = append(s.own, slices.IndexFunc(p.Kinds, func(k remote.Kind) bool { return k.Name == kind.Name }))
	}
	s.intake.init(p.Workers)
	s.gates.suspect = make(chan struct{}, 1)
	if submit {
		s.ledger = newLedger(s)
		s.seed = newSeed(s, resumed)
	}
	return s
}

func (s *session) kindNamed(name string) int {
	return slices.IndexFunc(s.Kinds, func(k charterKind) bool { return k.Name == name })
}

func (s *session) subscribe() error {
	handlers := map[string]nats.MsgHandler{stateSubject: s.noteState, callSubject: s.heedCall}
	if s.ledger != nil {
		handlers[beatSubject] = s.ledger.hear
		handlers[refusalSubject] = s.hearRefusal
		handlers[submitterSubject] = func(m *nats.Msg) { _ = m.Respond(nil) } // or it is taken for dead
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
	s.stopHeartbeat = s.startHeartbeat()
	s.every(s.Lease/5, s.checkAttempts)
	s.every(s.Lease/5, s.pollWatches)
	s.every(holdFor/2, s.giveBackStale)
	if s.ledger != nil {
		s.spawn(s.ledger.follow)
	}
}

// startHeartbeat renews leases and beats until stop, which is after the run has ended here: a handler that
// is slow to stop must keep its unit and its token until it has.
func (s *session) startHeartbeat() (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	var beating sync.WaitGroup
	beating.Go(func() {
		for delay.For(ctx, s.Lease/5) {
			s.renewLeases()
			s.beat()
		}
	})
	return func() {
		cancel()
		beating.Wait()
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

// spawnOrRun is spawn for what must be done even if the session is closing.
func (s *session) spawnOrRun(fn func()) {
	if !s.spawn(fn) {
		fn()
	}
}

func (s *session) every(period time.Duration, fn func()) {
	s.spawn(func() {
		for delay.For(s.ctx, period) {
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
			if s.ledger == nil && isRefusal(err) { // or the submitter would wait for workers that cannot work
				s.announce(refusalSubject, err.Error())
			}
			s.leave(err)
		}
	}
	return err == nil
}

// leave ends this process's part in the run, which can be resumed.
func (s *session) leave(cause error) {
	s.spare.Store(true)
	s.host.End(remote.Ending{Err: fmt.Errorf("cluster: in the run %q: %w", s.name, cause)})
}

func (s *session) hearRefusal(m *nats.Msg) {
	var text string
	if decoder.Unmarshal(m.Data, &text) == nil {
		s.spawn(func() { s.leave(fmt.Errorf("a worker had to leave: %s", text)) })
	}
}

func (s *session) vanished() {
	s.ended.Store(true)
	s.spare.Store(true)
	var e remote.Ending
	if s.ledger != nil {
		e.Err = fmt.Errorf("cluster: the run %q has been removed, perhaps by a second submitter of that name", s.name)
	}
	s.host.End(e)
}

func (s *session) WorkerNumber(seat int) int {
	if len(s.numbers) == 0 {
		return -1
	}
	return s.numbers[seat]
}

func (s *session) Seed() remote.Attempt {
	s.census.enter(s.seed)
	return s.seed
}

func (s *session) FinishSeed(ctx context.Context) error {
	seed := s.seed
	if err := s.checkSeed(ctx); err != nil {
		return err
	}
	if err := seed.release(everyChild); err != nil {
		return err
	}
	seed.Suspend()
	s.census.leave(seed)
	// An earlier seed's units precede this one's first step, so this process has written the later sequence.
	s.ledger.seededAt(s.latest.Load())
	return nil
}
