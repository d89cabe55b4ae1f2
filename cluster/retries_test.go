package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/testing/pooltest"
	"github.com/tarai/tarai/internal/testing/storetest"
	"github.com/tarai/tarai/pool"
)

// A crew is a server and processes, each of which is a connection that a test can cut without warning.
type crew struct {
	t        *testing.T
	server   *server.Server
	c        *cluster.Cluster // which is never cut
	register func(p *pool.Pool[string])
	running  sync.WaitGroup
}

type connectionKey struct{}

func newCrew(t *testing.T, register func(p *pool.Pool[string])) *crew {
	t.Parallel()
	cr := &crew{t: t, register: register}
	cr.server, cr.c = limitedServer(t, "", "", "")
	t.Cleanup(cr.running.Wait)
	return cr
}

func (cr *crew) pool(c *cluster.Cluster, opts ...cluster.RunOption) *pool.Pool[string] {
	p := pool.New[string](pool.Workers(2), c.Pool("crew", append(opts, cluster.Lease(shortLease))...))
	cr.register(p)
	return p
}

// connect returns a new connection, and the context under which die cuts it.
func (cr *crew) connect(address string) (context.Context, *cluster.Cluster) {
	c, err := cluster.Connect(cr.t.Context(), "nats://u:p@"+address)
	require.NoError(cr.t, err)
	cr.t.Cleanup(func() { _ = c.Close() })
	return context.WithValue(deadline(cr.t, time.Minute), connectionKey{}, c), c
}

// die cuts the connection of the handler's process, which to the others is a kill.
func die(ctx context.Context) error {
	_ = ctx.Value(connectionKey{}).(*cluster.Cluster).Close()
	<-ctx.Done()
	return ctx.Err()
}

// work starts a worker, and a second if that dies.
func (cr *crew) work() {
	first, firstConnection := cr.connect(cr.server.Addr().String())
	second, secondConnection := cr.connect(cr.server.Addr().String())
	cr.running.Go(func() {
		if cr.pool(firstConnection).Work(first) != nil {
			_ = cr.pool(secondConnection).Work(second)
		}
	})
}

func (cr *crew) run(seed func(context.Context) error) (pool.Outcome[string], error) {
	ctx, c := cr.connect(cr.server.Addr().String())
	return cr.pool(c, cluster.SubmitOnly()).Run(ctx, seed)
}

// stored returns how many messages the server has.
func (cr *crew) stored() int {
	info, err := cr.server.Jsz(nil)
	require.NoError(cr.t, err)
	return int(info.Messages)
}

type job struct {
	ID int
	At time.Time
}

var (
	jobs        = pool.NewQuery[job, int]("job")
	limitedJobs = pool.NewKind[job]("limited job")
	writer      = pool.NewQuery[blob.Handle, blob.Handle]("writer")
)

// A tally counts the runs of each job.
type tally [100]atomic.Int32

func (runs *tally) register(p *pool.Pool[string]) {
	pool.Answer(p, jobs, func(_ context.Context, j job) (int, error) { return int(runs[j.ID].Add(1)), nil })
	pool.Handle(p, limitedJobs, func(_ context.Context, j job) error { runs[j.ID].Add(1); return nil }, pool.Limit(1))
}

func (runs *tally) assertEachOnce(t *testing.T) {
	for id := range runs {
		assert.EqualValues(t, 1, runs[id].Load(), "job %d", id)
	}
}

// inMapOrder calls put on each job's id, in another order each time, and halfway before the second half.
func inMapOrder(halfway func() error, put func(id int) error) (err error) {
	ids, n := map[int]bool{}, 0
	for id := range len(tally{}) {
		ids[id] = true
	}
	for id := range ids {
		if n++; n == len(ids)/2+1 && err == nil {
			err = halfway()
		}
		if err == nil {
			err = put(id)
		}
	}
	return err
}

// once returns a function that calls fn the first time, and then does nothing.
func once(fn func(context.Context) error) func(context.Context) error {
	var called atomic.Bool
	return func(ctx context.Context) error {
		if called.Swap(true) {
			return nil
		}
		return fn(ctx)
	}
}

func TestADeadAttemptLeavesNoChildren(t *testing.T) {
	putStamped := func(ctx context.Context, id int) error { return jobs.Put(ctx, job{id, time.Now()}, 0) }
	// A pause this long would release units that have no time in them.
	pauseOnce := once(func(context.Context) error { time.Sleep(1500 * time.Millisecond); return nil })
	for name, c := range map[string]struct {
		put  func(ctx context.Context, id int) error
		seed func(context.Context) error
	}{
		"put":        {putStamped, pooltest.PutEach(asker.Kind, 1)},
		"in a batch": {putStamped, pooltest.PutEach(asker.Kind, 500)},
		"slowly": {func(ctx context.Context, id int) error {
			return errors.Join(putStamped(ctx, id), pauseOnce(ctx))
		}, pooltest.PutEach(asker.Kind, 1)},
		"asked": {putStamped, func(ctx context.Context) error { _, err := asker.Ask(ctx, 0, 0).Read(ctx); return err }},
		"of several lanes": {func(ctx context.Context, id int) error {
			return []pool.Kind[job]{jobs.Kind, limitedJobs}[id%2].Put(ctx, job{id, time.Now()}, id%3-1)
		}, pooltest.PutEach(asker.Kind, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			var runs tally
			dieOnce := once(die)
			cr := newCrew(t, func(p *pool.Pool[string]) {
				runs.register(p)
				pool.Answer(p, asker, func(ctx context.Context, n int) (int, error) {
					if n > 0 {
						return 0, nil
					}
					return 0, inMapOrder(func() error { return dieOnce(ctx) }, func(id int) error { return c.put(ctx, id) })
				})
			})
			cr.work()
			outcome, err := cr.run(c.seed)
			require.NoError(t, err)
			runs.assertEachOnce(t)
			assert.EqualValues(t, len(runs), outcome.Stats.Done-outcome.Stats.Kinds[asker.Name()].Done)
		})
	}
}

func TestACommitThatArrivesLateIsRefused(t *testing.T) {
	for _, deliverAt := range []string{"the retry's start", "a job's start"} {
		t.Run(deliverAt, func(t *testing.T) {
			var runs tally
			var slow *link
			var cr *crew
			resume, late := make(chan func(), 1), pool.NewKind[int]("late")
			deliver := once(func(context.Context) error {
				(<-resume)()
				time.Sleep(shortLease / 2) // in which the held commit would land
				return nil
			})
			stallOnce := once(func(context.Context) error { resume <- slow.stall(); cr.work(); return nil })
			var attempts atomic.Int32
			cr = newCrew(t, func(p *pool.Pool[string]) {
				runs.register(p)
				pool.Handle(p, late, func(ctx context.Context, _ int) error { return deliver(ctx) })
				pool.Handle(p, work, func(ctx context.Context, _ int) error {
					if attempts.Add(1) > 1 && deliverAt == "the retry's start" {
						_ = deliver(ctx)
					}
					err := inMapOrder(func() error { return stallOnce(ctx) }, func(id int) error { return jobs.Put(ctx, job{id, time.Now()}, 0) })
					return errors.Join(err, late.Put(ctx, 0, 0))
				})
			})
			slow = newLink(t, cr.server.Addr().String())
			ctx, c := cr.connect(slow.address)
			cr.running.Go(func() { _ = cr.pool(c).Work(ctx) })
			outcome, err := cr.run(pooltest.PutEach(work, 1))
			require.NoError(t, err)
			assert.EqualValues(t, 2, attempts.Load())
			assert.EqualValues(t, len(runs), outcome.Stats.Kinds[jobs.Name()].Done)
			runs.assertEachOnce(t)
		})
	}
}

func TestARetryMustRepeatWhatWasReleasedEarly(t *testing.T) {
	wait := func(ctx context.Context) error { _, err := question.Ask(ctx, 0, 0).Read(ctx); return err }
	for _, c := range []struct {
		name    string
		asks    bool
		stamped bool
		units   int // that the seed puts, of which one makes jobs
		want    string
	}{
		{name: "the same puts", units: 1},
		{name: "the same puts, from a batch", units: 500},
		{name: "the same asks", asks: true, units: 1},
		{name: "the same asks, from a batch", asks: true, units: 500},
		{name: "other puts", stamped: true, units: 1, want: `50 units that its retry does not put, of the kind "job"`},
		{name: "other puts, from a batch", stamped: true, units: 500, want: `50 units that its retry does not put, of the kind "job"`},
		{name: "other asks", asks: true, stamped: true, units: 1, want: `50 units that its retry does not ask, of the kind "job"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var runs tally
			var cr *crew
			firstHalfDone := func() bool {
				n := 0
				for id := range runs {
					n += int(runs[id].Load())
				}
				return n == len(runs)/2
			}
			dieOnce := once(func(ctx context.Context) error {
				assert.Eventually(t, firstHalfDone, time.Minute, time.Millisecond)
				return die(ctx)
			})
			cr = newCrew(t, func(p *pool.Pool[string]) {
				runs.register(p)
				pool.Answer(p, question, func(context.Context, int) (int, error) { return 0, nil })
				pool.Handle(p, work, func(ctx context.Context, n int) error {
					if n > 0 {
						return nil
					}
					return inMapOrder(func() error { return errors.Join(wait(ctx), dieOnce(ctx)) }, func(id int) error {
						j := job{ID: id}
						if c.stamped {
							j.At = time.Now()
						}
						if c.asks {
							jobs.Ask(ctx, j, 0) //tarai:ignore the question is left unread
							return nil
						}
						return jobs.Put(ctx, j, 0)
					})
				})
			})
			cr.work()
			outcome, err := cr.run(pooltest.PutEach(work, c.units))
			if c.want != "" {
				require.ErrorContains(t, err, `a unit of the kind "work"`)
				require.ErrorContains(t, err, c.want)
				return
			}
			require.NoError(t, err)
			assert.EqualValues(t, len(runs), outcome.Stats.Kinds[jobs.Name()].Done)
			for id := range runs {
				assert.Positive(t, runs[id].Load(), "job %d", id) // the dead worker's may run again
			}
		})
	}
}

func TestAResumedSeedMustRepeatWhatItAsked(t *testing.T) {
	var runs tally
	cr := newCrew(t, runs.register)
	ask := func(at time.Time, then func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := jobs.Ask(ctx, job{At: at}, 0).Read(ctx)
			return errors.Join(err, then(ctx))
		}
	}
	goOn := func(context.Context) error { return nil }
	cr.work()
	_, err := cr.run(ask(time.Time{}, die))
	require.Error(t, err)
	_, err = cr.run(ask(time.Now(), goOn))
	require.ErrorContains(t, err, `1 units that this seed does not ask, of the kind "job"`)
	_, err = cr.run(ask(time.Time{}, goOn))
	require.NoError(t, err)
}

func TestHeldChildrenAddNoHang(t *testing.T) {
	for name, parent := range map[string]func(ctx context.Context, ran <-chan struct{}) error{
		"it blocks": func(ctx context.Context, ran <-chan struct{}) error {
			for range 100 { // which would take too long if each had to be waited out
				if err := work.Put(ctx, 1, 0); err != nil {
					return err
				}
				<-ran
			}
			return nil
		},
		"it blocks on units with the time in them": func(ctx context.Context, ran <-chan struct{}) error {
			for range 100 {
				if err := jobs.Put(ctx, job{At: time.Now()}, 0); err != nil {
					return err
				}
				<-ran
			}
			return nil
		},
		"it has asked, and blocks": func(ctx context.Context, ran <-chan struct{}) error {
			asker.Ask(ctx, 0, 0) //tarai:ignore the question is left unread
			<-ran
			return nil
		},
		"it holds too much": func(ctx context.Context, ran <-chan struct{}) error {
			err := work.Put(ctx, 1, 100)
			for ballast := make([]byte, 512<<10); len(ran) == 0 && err == nil; {
				err = pool.NewKind[[]byte]("ballast").Put(ctx, ballast, 0)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			ran := make(chan struct{}, 1)
			cr := newCrew(t, func(p *pool.Pool[string]) {
				pool.Handle(p, pool.NewKind[[]byte]("ballast"), func(context.Context, []byte) error { return nil })
				pool.Answer(p, asker, func(context.Context, int) (int, error) { ran <- struct{}{}; return 0, nil })
				pool.Answer(p, jobs, func(context.Context, job) (int, error) { ran <- struct{}{}; return 0, nil })
				pool.Handle(p, work, func(ctx context.Context, n int) error {
					if n == 0 {
						return parent(ctx, ran)
					}
					ran <- struct{}{}
					return nil
				})
			})
			cr.work()
			_, err := cr.run(pooltest.PutEach(work, 1))
			require.NoError(t, err)
		})
	}
}

func TestABatchIsSharedWithAnIdleProcess(t *testing.T) {
	var inside sync.WaitGroup
	inside.Add(4) // which takes both seats of two processes
	cr := newCrew(t, func(p *pool.Pool[string]) {
		pool.Handle(p, work, func(_ context.Context, n int) error {
			if n < 4 {
				inside.Done()
				inside.Wait()
			}
			return nil
		})
		pool.Answer(p, asker, func(ctx context.Context, n int) (int, error) { return 0, pooltest.PutEach(work, n)(ctx) })
	})
	cr.work()
	cr.work()
	outcome, err := cr.run(func(ctx context.Context) error { return asker.Put(ctx, 1000, 0) })
	require.NoError(t, err)
	assert.Equal(t, pool.Counts{Done: 1000}, outcome.Stats.Kinds[work.Name()])
}

func TestUnitsShareTheirWrites(t *testing.T) {
	const units = 20_000
	var cr *crew
	var done, writes atomic.Int64
	cr = newCrew(t, func(p *pool.Pool[string]) {
		pool.Handle(p, tree, func(ctx context.Context, s span) error {
			if done.Add(1) == units {
				writes.Store(int64(cr.stored()))
			}
			return growTree(ctx, s)
		})
	})
	cr.work()
	_, err := cr.run(func(ctx context.Context) error {
		err := tree.Put(ctx, span{Hi: units / 2}, 0)
		for n := 0; n < units/2 && err == nil; n++ {
			err = tree.Put(ctx, span{Hi: 1}, 0)
		}
		return err
	})
	require.NoError(t, err)
	assert.Positive(t, writes.Load())
	assert.Less(t, writes.Load(), int64(units/5))
}

func TestALargeSeedResumes(t *testing.T) {
	units := 50_000
	if *long {
		units = 1_000_000
	}
	cr := newCrew(t, func(p *pool.Pool[string]) { pool.Handle(p, work, func(context.Context, int) error { return nil }) })
	_, err := cr.run(func(ctx context.Context) error {
		err := pooltest.PutEach(work, units)(ctx)
		question.Ask(ctx, 0, 0).Abort() // which stores the puts too
		return errors.Join(err, die(ctx))
	})
	require.Error(t, err)
	cr.work()
	outcome, err := cr.run(func(ctx context.Context) (err error) {
		for i := units; i >= 0 && err == nil; i-- {
			err = work.Put(ctx, i, 0)
		}
		return err
	})
	require.NoError(t, err)
	assert.EqualValues(t, units+1, outcome.Stats.Kinds[work.Name()].Done)
}

func increment(ctx context.Context, h blob.Handle) error {
	old, err := blob.GetPart(ctx, h, 0, 1)
	if err != nil {
		return err
	}
	return blob.Update(ctx, h, 0, bytes.NewReader([]byte{old[0] + 1}))
}

func TestARetrysBlobWritesCountOnce(t *testing.T) {
	zero := func(ctx context.Context) (blob.Handle, error) { return blob.Put(ctx, bytes.NewReader([]byte{0})) }
	incrementer := pool.NewQuery[blob.Handle, int]("incrementer")
	viaChild := func(ctx context.Context, h blob.Handle) error {
		_, err := incrementer.Ask(ctx, h, 0).Read(ctx)
		return err
	}
	for name, c := range map[string]struct {
		write func(ctx context.Context, given blob.Handle) (blob.Handle, error) // after which the first attempt dies
		want  byte
		fails string
	}{
		"to its own": {want: 1, write: func(ctx context.Context, _ blob.Handle) (blob.Handle, error) {
			h, err := zero(ctx)
			return h, errors.Join(err, increment(ctx, h))
		}},
		"to its own, and then it waits": {want: 1, write: func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
			h, err := zero(ctx)
			return h, errors.Join(err, increment(ctx, h), viaChild(ctx, given))
		}},
		"by its child, after its own": {want: 6, write: func(ctx context.Context, _ blob.Handle) (blob.Handle, error) {
			h, err := zero(ctx)
			return h, errors.Join(err, blob.Update(ctx, h, 0, bytes.NewReader([]byte{5})), viaChild(ctx, h))
		}},
		"the same, to another's": {want: 6, write: func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
			return given, errors.Join(blob.Update(ctx, given, 0, bytes.NewReader([]byte{5})), viaChild(ctx, given))
		}},
		"another, to another's": {fails: "1 updates of blobs that its retry does not make", write: func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
			return given, increment(ctx, given)
		}},
		"a free of its input": {want: 1, write: func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
			h, err := blob.Copy(ctx, given)
			err = errors.Join(err, increment(ctx, h), blob.Free(ctx, given))
			if _, gone := blob.Size(ctx, given); !errors.Is(gone, blob.ErrNotFound) {
				return h, errors.New("it can still see what it has freed")
			}
			return h, err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dieOnce := once(die)
			cr := newCrew(t, func(p *pool.Pool[string]) {
				pool.Answer(p, incrementer, func(ctx context.Context, h blob.Handle) (int, error) { return 0, increment(ctx, h) })
				pool.Answer(p, writer, func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
					h, err := c.write(ctx, given)
					return h, errors.Join(err, dieOnce(ctx))
				})
			})
			cr.work()
			var given, written blob.Handle
			_, err := cr.run(func(ctx context.Context) (err error) {
				if given, err = zero(ctx); err == nil {
					written, err = writer.Ask(ctx, given, 0).Read(ctx)
				}
				return err
			})
			if c.fails != "" {
				require.ErrorContains(t, err, c.fails)
				return
			}
			require.NoError(t, err)
			ctx := cr.c.WithBlobs(t.Context())
			storetest.Holds(ctx, t, written, []byte{c.want})
			require.NoError(t, blob.Free(ctx, written))
			if err := blob.Free(ctx, given); given == written || strings.Contains(name, "free") {
				require.ErrorIs(t, err, blob.ErrNotFound)
			}
			assert.Zero(t, cr.stored(), "the dead attempt's blobs go with the run")
		})
	}
}

func TestAResumedSeedMayUseAgainWhatItFreed(t *testing.T) {
	cr := newCrew(t, func(p *pool.Pool[string]) {
		pool.Answer(p, writer, func(_ context.Context, h blob.Handle) (blob.Handle, error) { return h, nil })
	})
	dieOnce := once(die)
	seed := func(ctx context.Context) error {
		h, err := blob.Put(ctx, strings.NewReader("input"))
		require.NoError(t, err)
		_, err = writer.Ask(ctx, h, 0).Read(ctx)
		require.NoError(t, err)
		storetest.Holds(ctx, t, h, []byte("input"))
		return errors.Join(blob.Free(ctx, h), dieOnce(ctx))
	}
	cr.work()
	_, err := cr.run(seed)
	require.Error(t, err)
	outcome, err := cr.run(seed)
	require.NoError(t, err)
	assert.EqualValues(t, 1, outcome.Stats.Done)
	assert.Zero(t, cr.stored())
}

func TestAResumedSeedMayReadAgainWhatOthersWroteAndItFreed(t *testing.T) {
	cr := newCrew(t, func(p *pool.Pool[string]) {
		pool.Answer(p, writer, func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
			h, err := blob.Put(ctx, strings.NewReader("answer"))
			return h, errors.Join(err, increment(ctx, given))
		})
	})
	input, err := blob.Put(cr.c.WithBlobs(t.Context()), strings.NewReader("input"))
	require.NoError(t, err)
	dieOnce := once(die)
	seed := func(ctx context.Context) error {
		counter, err := blob.Put(ctx, bytes.NewReader([]byte{0}))
		require.NoError(t, err)
		answer, err := writer.Ask(ctx, counter, 0).Read(ctx)
		require.NoError(t, err)
		for h, want := range map[blob.Handle]string{input: "input", counter: "\x01", answer: "answer"} {
			storetest.Holds(ctx, t, h, []byte(want))
			require.NoError(t, blob.Free(ctx, h))
			require.ErrorIs(t, blob.Free(ctx, h), blob.ErrNotFound)
		}
		return dieOnce(ctx)
	}
	cr.work()
	_, err = cr.run(seed)
	require.Error(t, err)
	outcome, err := cr.run(seed)
	require.NoError(t, err)
	assert.EqualValues(t, 1, outcome.Stats.Done)
	assert.Zero(t, cr.stored())
}

func TestWhatASeedFreesDoesNotFillAQuota(t *testing.T) {
	t.Parallel()
	_, c := limitedServer(t, "", "", "max_file: 8MB")
	p := pool.New[string](c.Pool("quota"))
	pool.Answer(p, writer, func(ctx context.Context, _ blob.Handle) (blob.Handle, error) {
		return blob.Put(ctx, bytes.NewReader(make([]byte, 1<<20)))
	})
	_, err := p.Run(deadline(t, time.Minute), func(ctx context.Context) error {
		for range 12 {
			h, err := writer.Ask(ctx, blob.Handle{}, 0).Read(ctx)
			if err = errors.Join(err, blob.Free(ctx, h)); err != nil {
				return err
			}
		}
		return nil
	})
	require.NoError(t, err)
}

func TestBlobsOutlastTheRunUnlessTheyAreForIt(t *testing.T) {
	const many = 1200 // more than one record can list
	var mu sync.Mutex
	var lasting []blob.Handle
	put := func(ctx context.Context, n int) (h blob.Handle, err error) {
		for i := 0; i < n && err == nil; i++ {
			h, err = blob.Put(ctx, strings.NewReader("lasting"))
			mu.Lock()
			lasting = append(lasting, h)
			mu.Unlock()
		}
		_, errTemporary := blob.Put(blobstore.ForRun(ctx), strings.NewReader("temporary"))
		_, errNamed := blob.Put(blobstore.WithNamer(blobstore.ForRun(ctx), func([32]byte) string { return h.ID[1:] + "0" }), strings.NewReader("named"))
		return h, errors.Join(err, errTemporary, errNamed)
	}
	cr := newCrew(t, func(p *pool.Pool[string]) {
		pool.Answer(p, asker, func(ctx context.Context, n int) (int, error) {
			_, err := put(ctx, n)
			return 0, errors.Join(err, work.Put(ctx, 1, 0))
		})
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			h, err := put(ctx, 1)
			p.Stop(ctx, h.ID)
			return err
		})
	})
	cr.work()
	outcome, err := cr.run(func(ctx context.Context) error {
		_, err := put(ctx, 1)
		return errors.Join(err, asker.Put(ctx, many, 0))
	})
	require.NoError(t, err)
	require.Contains(t, lasting, blob.Handle{ID: outcome.Result})
	cr.running.Wait()
	for _, h := range slices.Concat(lasting[:3], lasting[many-3:]) {
		storetest.Holds(cr.c.WithBlobs(t.Context()), t, h, []byte("lasting"))
	}
	assert.Equal(t, 2*(many+2), cr.stored(), "a head and a chunk for each")
}

func TestNothingStaysOfTransfersThatWereCutShort(t *testing.T) {
	large := pool.NewQuery[[]byte, []byte]("large")
	data := storetest.Bytes(1, 3<<20)
	var cr *crew
	// dieDuring cuts the connection as soon as some of the next large body is on the server.
	dieDuring := once(func(ctx context.Context) error {
		before := cr.stored()
		c := ctx.Value(connectionKey{}).(*cluster.Cluster)
		cr.running.Go(func() {
			for cr.stored() < before+3 && t.Context().Err() == nil {
				time.Sleep(100 * time.Microsecond)
			}
			_ = c.Close()
		})
		return nil
	})
	cr = newCrew(t, func(p *pool.Pool[string]) {
		pool.Answer(p, large, func(ctx context.Context, data []byte) ([]byte, error) { return data, dieDuring(ctx) })
	})
	seed := func(then func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			if got, err := large.Ask(ctx, data, 0).Read(ctx); err != nil || !bytes.Equal(got, data) {
				return fmt.Errorf("the answer differs: %w", err)
			}
			return then(ctx)
		}
	}
	cr.work()
	_, err := cr.run(seed(func(ctx context.Context) error {
		_, err := blob.Put(ctx, &dyingReader{ctx, bytes.NewReader(data)})
		return err
	}))
	require.Error(t, err)
	_, err = cr.run(seed(func(context.Context) error { return nil }))
	require.NoError(t, err)
	assert.Zero(t, cr.stored())
}

// A dyingReader kills its process when its data are used up.
type dyingReader struct {
	ctx  context.Context
	data *bytes.Reader
}

func (r *dyingReader) Read(p []byte) (int, error) {
	if r.data.Len() == 0 {
		return 0, die(r.ctx)
	}
	return r.data.Read(p)
}
