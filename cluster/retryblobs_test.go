package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/shared/blobstore"
	"github.com/tarai/tarai/internal/testing/storetest"
	"github.com/tarai/tarai/pool"
)

func increment(ctx context.Context, h blob.Handle) error {
	old, err := blob.GetPart(ctx, h, 0, 1)
	if err != nil {
		return err
	}
	return blob.Update(ctx, h, 0, bytes.NewReader([]byte{old[0] + 1}))
}

func TestARetrysBlobWritesCountOnce(t *testing.T) {
	t.Parallel()
	zero := func(ctx context.Context) (blob.Handle, error) { return blob.Put(ctx, bytes.NewReader([]byte{0})) }
	incrementer := pool.NewQuery[blob.Handle, int]("incrementer")
	viaChild := func(ctx context.Context, h blob.Handle) error {
		_, err := incrementer.Ask(ctx, h, 0).Read(ctx)
		return err
	}
	for name, c := range map[string]struct {
		write func(ctx context.Context, given blob.Handle) (blob.Handle, error) // the first attempt dies after this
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
			t.Parallel()
			dieOnce := once(die)
			kr := newKillableRun(t, func(p *pool.Pool[string]) {
				pool.Answer(p, incrementer, func(ctx context.Context, h blob.Handle) (int, error) { return 0, increment(ctx, h) })
				pool.Answer(p, writer, func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
					h, err := c.write(ctx, given)
					return h, errors.Join(err, dieOnce(ctx))
				})
			})
			kr.work()
			var given, written blob.Handle
			_, err := kr.run(func(ctx context.Context) (err error) {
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
			ctx := kr.c.WithBlobs(t.Context())
			storetest.Holds(ctx, t, written, []byte{c.want})
			require.NoError(t, blob.Free(ctx, written))
			if err := blob.Free(ctx, given); given == written || strings.Contains(name, "free") {
				require.ErrorIs(t, err, blob.ErrNotFound)
			}
			assert.Zero(t, kr.stored(), "the dead attempt's blobs go with the run")
		})
	}
}

func TestAResumedSeedMayUseAgainWhatItFreed(t *testing.T) {
	t.Parallel()
	kr := newKillableRun(t, func(p *pool.Pool[string]) {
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
	kr.work()
	_, err := kr.run(seed)
	require.Error(t, err)
	outcome, err := kr.run(seed)
	require.NoError(t, err)
	assert.EqualValues(t, 1, outcome.Stats.Done)
	assert.Zero(t, kr.stored())
}

func TestAResumedSeedMayReadAgainWhatOthersWroteAndItFreed(t *testing.T) {
	t.Parallel()
	kr := newKillableRun(t, func(p *pool.Pool[string]) {
		pool.Answer(p, writer, func(ctx context.Context, given blob.Handle) (blob.Handle, error) {
			h, err := blob.Put(ctx, strings.NewReader("answer"))
			return h, errors.Join(err, increment(ctx, given))
		})
	})
	input, err := blob.Put(kr.c.WithBlobs(t.Context()), strings.NewReader("input"))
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
	kr.work()
	_, err = kr.run(seed)
	require.Error(t, err)
	outcome, err := kr.run(seed)
	require.NoError(t, err)
	assert.EqualValues(t, 1, outcome.Stats.Done)
	assert.Zero(t, kr.stored())
}

func TestWhatASeedFreesDoesNotFillAQuota(t *testing.T) {
	_, c := limitedServer(t, "", "", "max_file: 2MB")
	p := pool.New[string](c.Pool("quota"))
	pool.Answer(p, writer, func(ctx context.Context, _ blob.Handle) (blob.Handle, error) {
		return blob.Put(ctx, bytes.NewReader(make([]byte, 256<<10)))
	})
	_, err := p.Run(deadline(t), func(ctx context.Context) error {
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

func TestBlobsOutlastTheRunUnlessTheyAreTemporary(t *testing.T) {
	many := cluster.Size(1200, 520) // more than one record can list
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
	kr := newKillableRun(t, func(p *pool.Pool[string]) {
		pool.Answer(p, parentQuery, func(ctx context.Context, n int) (int, error) {
			_, err := put(ctx, n)
			return 0, errors.Join(err, work.Put(ctx, 1, 0))
		})
		pool.Handle(p, work, func(ctx context.Context, _ int) error {
			h, err := put(ctx, 1)
			p.Stop(ctx, h.ID)
			return err
		})
	})
	kr.useLongLease()
	kr.work()
	outcome, err := kr.run(func(ctx context.Context) error {
		_, err := put(ctx, 1)
		return errors.Join(err, parentQuery.Put(ctx, many, 0))
	})
	require.NoError(t, err)
	require.Contains(t, lasting, blob.Handle{ID: outcome.Result})
	kr.running.Wait()
	for _, h := range slices.Concat(lasting[:3], lasting[many-3:]) {
		storetest.Holds(kr.c.WithBlobs(t.Context()), t, h, []byte("lasting"))
	}
	assert.Equal(t, 2*(many+2), kr.stored(), "a head and a chunk for each")
}

func TestInterruptedTransfersLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	large := pool.NewQuery[[]byte, []byte]("large")
	data := storetest.Bytes(1, cluster.Size(3<<20, 1100<<10)) // more than a message holds
	var kr *killableRun
	// dieDuring cuts the connection as soon as some of the next large body is on the server.
	dieDuring := once(func(ctx context.Context) error {
		before := kr.stored()
		c := ctx.Value(connectionKey{}).(*cluster.Cluster)
		kr.running.Go(func() {
			for kr.stored() < before+3 && t.Context().Err() == nil {
				time.Sleep(time.Millisecond / 2)
			}
			_ = c.Close()
		})
		return nil
	})
	kr = newKillableRun(t, func(p *pool.Pool[string]) {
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
	kr.work()
	_, err := kr.run(seed(func(ctx context.Context) error {
		_, err := blob.Put(ctx, &dyingReader{ctx, bytes.NewReader(data)})
		return err
	}))
	require.Error(t, err)
	_, err = kr.run(seed(func(context.Context) error { return nil }))
	require.NoError(t, err)
	assert.Zero(t, kr.stored())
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
