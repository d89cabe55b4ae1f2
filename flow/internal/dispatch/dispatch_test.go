package dispatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/resources"
)

// A testRun is a run in a bubble. A request is "NAME DURATION", and its attempt prints NAME and sleeps.
type testRun struct {
	*testing.T
	net *network

	mu      sync.Mutex
	started map[string]int // by name
	causes  map[string]error
}

func inBubble(t *testing.T, test func(r *testRun)) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{ctx: t.Context(), random: rand.New(rand.NewPCG(1, 2)), workers: map[string]bool{}}
		test(&testRun{T: t, net: net, started: map[string]int{}, causes: map[string]error{}})
	})
}

func cores(n int) resources.Amount { return resources.Amount{Cores: n} }

type testWorker struct {
	*fakeLink
	stop  context.CancelFunc
	ended chan error
}

func (r *testRun) worker(capacity int, idle time.Duration) testWorker {
	ctx, stop := context.WithCancel(r.Context())
	w := testWorker{r.net.connect(false), stop, make(chan error, 1)}
	used := 0
	handle := func(ctx context.Context, a *Assignment) []byte {
		name, text, _ := strings.Cut(string(a.Request), " ")
		d, _ := time.ParseDuration(text)
		r.mu.Lock()
		r.started[name]++
		used += a.spec.Needs.Cores
		assert.LessOrEqual(r, used, capacity)
		r.mu.Unlock()
		a.Stream(strings.NewReader(name))
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		r.mu.Lock()
		used -= a.spec.Needs.Cores
		r.causes[name] = context.Cause(ctx)
		r.mu.Unlock()
		if a.Release(); ctx.Err() != nil {
			return []byte("interrupted")
		}
		return []byte(name)
	}
	go func() {
		w.ended <- Serve(ctx, w, Service{Description: Description{Capacity: cores(capacity)}, Idle: idle, IdleSince: time.Now(), Handle: handle})
	}()
	synctest.Wait()
	return w
}

func (r *testRun) cause(name string) error {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.causes[name]
}

type testSubmitter struct {
	*Dispatcher
	*fakeLink
	joined chan *testSite
}

// A testSite is guarded by the Dispatcher's lock.
type testSite struct {
	*Worker
	busy    resources.Amount
	removed bool
}

func (s *testSite) SetBusy(busy resources.Amount) { s.busy = busy }
func (s *testSite) Remove()                       { s.removed = true }

func (r *testRun) submitter() testSubmitter {
	s := testSubmitter{fakeLink: r.net.connect(true), joined: make(chan *testSite, 100)}
	var err error
	s.Dispatcher, err = Open(r.Context(), s.fakeLink, func(w *Worker, busy resources.Amount) Site {
		site := &testSite{Worker: w, busy: busy}
		s.joined <- site
		return site
	})
	require.NoError(r, err)
	r.Cleanup(s.Close)
	return s
}

// state returns a copy of site, once all messages have arrived.
func (s testSubmitter) state(site *testSite) testSite {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return *site
}

func (s testSubmitter) start(site *testSite, spec Spec, request string) *Attempt {
	spec.Needs.Cores = max(spec.Needs.Cores, 1)
	return s.Start(site.Worker, spec, []byte(request))
}

func wait(ctx context.Context, a *Attempt) (string, error) {
	outcome, err := a.Wait(ctx, io.Discard, func() {})
	return string(outcome), err
}

func (r *testRun) requireOutcome(want string, a *Attempt) {
	r.Helper()
	require.NotNil(r, a)
	got, err := wait(r.Context(), a)
	require.NoError(r, err)
	require.Equal(r, want, got)
}

func (r *testRun) requireError(want error, a *Attempt) {
	r.Helper()
	_, err := wait(r.Context(), a)
	require.ErrorIs(r, err, want)
}

func TestAnAttemptRunsOnceHoweverManyMessagesAreLost(t *testing.T) {
	for seed := range uint64(8) {
		inBubble(t, func(r *testRun) {
			random := rand.New(rand.NewPCG(seed, 0))
			w, s := r.worker(3, 0), r.submitter()
			site := <-s.joined
			r.net.change(func() { r.net.random, r.net.loss = rand.New(rand.NewPCG(seed, 1)), 0.25 })
			var finished, refused int
			for round := range 12 {
				attempts := map[string]*Attempt{}
				for i := range 4 { // more than fit
					name := fmt.Sprint(round, "/", i)
					attempts[name] = s.start(site, Spec{Needs: cores(1 + random.IntN(2))}, fmt.Sprint(name, " ", random.IntN(3000), "ms"))
				}
				lost := false
				for name, a := range attempts {
					outcome, err := wait(r.Context(), a)
					r.mu.Lock()
					starts := r.started[name]
					r.mu.Unlock()
					switch {
					case err == nil:
						assert.Equal(r, []any{name, 1}, []any{outcome, starts})
						finished++
					case errors.Is(err, ErrNotStarted):
						assert.Zero(r, starts)
						refused++
					default:
						assert.ErrorIs(r, err, ErrLost)
						assert.LessOrEqual(r, starts, 1)
						lost = true
					}
				}
				if lost || s.state(site).removed {
					site = <-s.joined
				}
			}
			assert.Greater(r, min(finished, refused), 4)

			r.net.change(func() { r.net.loss = 0 })
			time.Sleep(lease)
			last := make(chan *status, 100)
			require.NoError(r, receive(r.net.connect(false), submitterAddress, func(m report) {
				if m.Status != nil {
					last <- m.Status
				}
			}))
			w.stop()
			assert.Empty(r, (<-last).Finished, "the worker has forgotten the outcomes")
		})
	}
}

func TestOutputArrivesWhileAnAttemptRuns(t *testing.T) {
	inBubble(t, func(r *testRun) {
		r.worker(1, 0)
		s := r.submitter()
		name := strings.Repeat("0123456789", 60_000) // it takes three messages
		var printed strings.Builder
		_, err := s.start(<-s.joined, Spec{}, name+" 10s").Wait(r.Context(), &printed, func() {})
		require.NoError(r, err)
		assert.True(r, name == printed.String(), "%d bytes", printed.Len())
	})
}

func TestASilentWorkerIsLostAfterALease(t *testing.T) {
	inBubble(t, func(r *testRun) {
		w, s := r.worker(2, 0), r.submitter()
		site := <-s.joined
		a := s.start(site, Spec{Key: "k"}, "a 1h")
		synctest.Wait()
		w.setCut(true)
		began := time.Now()
		r.requireError(ErrLost, a)
		assert.InDelta(r, lease+tick, time.Since(began), float64(tick))
		assert.True(r, s.state(site).removed)
		r.requireError(ErrNotStarted, s.start(site, Spec{}, "b 1s"))

		w.setCut(false)
		site = <-s.joined
		assert.ErrorIs(r, r.cause("a"), ErrAborted, "its job has gone to another worker")
		assert.Zero(r, s.state(site).busy.Cores)
	})
}

func TestAWorkerIsNotLostWhileTheSubmitterCannotHearIt(t *testing.T) {
	for name, deafen := range map[string]func(*testRun, testWorker, testSubmitter){
		"an outage": func(r *testRun, w testWorker, _ testSubmitter) {
			time.Sleep(tick / 2)
			w.setCut(true)
			time.Sleep(3 * tick)
			r.net.change(func() { r.net.down = true })
			time.Sleep(time.Minute)
			r.net.change(func() { r.net.down = false })
			time.Sleep(3 * tick) // the worker is slower to reconnect
			w.setCut(false)
		},
		"a submitter that is cut off": func(_ *testRun, _ testWorker, s testSubmitter) {
			s.setCut(true)
			time.Sleep(time.Minute)
			s.setCut(false)
		},
		"a submitter that is behind": func(_ *testRun, _ testWorker, s testSubmitter) { s.delay(time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(r *testRun) {
				w, s := r.worker(1, 0), r.submitter()
				a := s.start(<-s.joined, Spec{}, "a 30s")
				deafen(r, w, s)
				r.requireOutcome("a", a)
			})
		})
	}
}

func TestAWorkerRefusesAStartThatWasDelayedForALease(t *testing.T) {
	inBubble(t, func(r *testRun) {
		w, s := r.worker(1, 0), r.submitter()
		site := <-s.joined
		w.delay(lease + tick)
		r.requireError(ErrNotStarted, s.start(site, Spec{}, "a 1s"))
		time.Sleep(tick)
		assert.Empty(r, r.started)
	})
}

func TestAWorkerThatIsStoppedDeliversItsOutcomesAtOnce(t *testing.T) {
	inBubble(t, func(r *testRun) {
		w, s := r.worker(2, 0), r.submitter()
		site, began := <-s.joined, time.Now()
		a := s.start(site, Spec{}, "a 1h")
		synctest.Wait()
		w.stop()
		r.requireError(ErrNotStarted, s.start(site, Spec{}, "b 1h"))
		r.requireOutcome("interrupted", a)
		require.ErrorIs(r, <-w.ended, context.Canceled)
		assert.True(r, s.state(site).removed)
		assert.Empty(r, s.Workers())

		_, err := r.submitter().Claim(r.Context(), Spec{Key: "k"})
		require.NoError(r, err)
		assert.Zero(r, time.Since(began), "nobody waits for a worker that has left")
	})
}

func TestAWorkerLeavesWhenItHasBeenIdle(t *testing.T) {
	inBubble(t, func(r *testRun) {
		w, s := r.worker(1, time.Minute), r.submitter()
		r.requireOutcome("a", s.start(<-s.joined, Spec{}, "a 1h"))
		began := time.Now()
		require.ErrorIs(r, <-w.ended, ErrIdle)
		assert.InDelta(r, time.Minute, time.Since(began), float64(tick))
	})
}

func TestWaitAbortsItsAttemptWhenItsContextEnds(t *testing.T) {
	inBubble(t, func(r *testRun) {
		r.worker(1, 0)
		s := r.submitter()
		site := <-s.joined
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		outcome, err := wait(ctx, s.start(site, Spec{}, "a 1h"))
		require.NoError(r, err)
		assert.Equal(r, "interrupted", outcome)
		assert.ErrorIs(r, r.cause("a"), ErrAborted)

		a := s.start(site, Spec{}, "b 1h")
		synctest.Wait()
		s.setCut(true)
		_, err = wait(ctx, a)
		require.ErrorIs(r, err, ErrLost)
		assert.Equal(r, 1, s.state(site).busy.Cores, "it may still be running")
		s.setCut(false)
		time.Sleep(2 * tick)
		assert.ErrorIs(r, r.cause("b"), ErrAborted)
		assert.Zero(r, s.state(site).busy.Cores)
	})
}

func TestANewSubmitterClaimsOrAbortsTheOrphans(t *testing.T) {
	inBubble(t, func(r *testRun) {
		r.worker(5, 0)
		first := r.submitter()
		old := <-first.joined
		for _, name := range []string{"claimed", "outdated", "unclaimed", "left"} {
			first.start(old, Spec{Key: name, Job: name}, name+" 1h")
		}
		first.start(old, Spec{}, "keyless 1h")
		synctest.Wait()
		first.setCut(true)

		s, began := r.submitter(), time.Now()
		claimed, err := s.Claim(r.Context(), Spec{Key: "claimed", Job: "claimed"})
		require.NoError(r, err)
		assert.Zero(r, time.Since(began))
		site := <-s.joined
		assert.ErrorIs(r, r.cause("keyless"), ErrAborted)
		assert.Equal(r, 4, s.state(site).busy.Cores)

		for _, spec := range []Spec{{Key: "claimed"}, {Key: "new", Job: "outdated"}} {
			a, err := s.Claim(r.Context(), spec)
			require.NoError(r, err)
			assert.Nil(r, a)
		}
		assert.ErrorIs(r, r.cause("outdated"), ErrAborted)
		assert.Equal(r, 3, s.state(site).busy.Cores)

		first.setCut(false) // it was only frozen
		first.start(old, Spec{}, "late 1h")
		time.Sleep(time.Minute)
		require.NoError(r, r.cause("unclaimed"))
		assert.True(r, s.HasOrphans())
		s.AbortOrphans()
		assert.False(r, s.HasOrphans())
		assert.ErrorIs(r, r.cause("unclaimed"), ErrAborted)
		assert.Equal(r, 1, s.state(site).busy.Cores)

		r.requireOutcome("claimed", claimed)
		assert.Zero(r, s.state(site).busy.Cores)
		assert.Equal(r, map[string]int{"claimed": 1, "outdated": 1, "unclaimed": 1, "left": 1, "keyless": 1}, r.started)
	})
}

func TestANewSubmitterWaitsALeaseForAWorkerThatIsSilent(t *testing.T) {
	for _, silence := range []time.Duration{lease / 2, 2 * lease} {
		inBubble(t, func(r *testRun) {
			w, first := r.worker(1, 0), r.submitter()
			first.start(<-first.joined, Spec{Key: "k"}, "a 1m")
			synctest.Wait()
			first.setCut(true)
			w.setCut(true)
			time.AfterFunc(silence, func() { w.setCut(false) })
			s := r.submitter()
			a, err := s.Claim(r.Context(), Spec{Key: "k"})
			if require.NoError(r, err); silence < lease {
				r.requireOutcome("a", a)
				return
			}
			assert.Nil(r, a)
			<-s.joined
			assert.ErrorIs(r, r.cause("a"), ErrAborted)
		})
	}
}
