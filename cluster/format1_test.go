package cluster_test

import (
	"archive/zip"
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/blob"
	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/testing/pooltest"
	"github.com/tarai/tarai/internal/testing/storetest"
	"github.com/tarai/tarai/pool"
)

// openFormat1 returns a server on a folder in format 1. The folder was left by a process that was killed
// during the run "old", with the handlers and the seed below. The first asked unit had its answer, work 0 had
// put its four leaves and work 1 two of its four, and no leaf had run.
func openFormat1(t *testing.T) *cluster.Cluster {
	archive, err := zip.OpenReader("testdata/format1.zip")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
	c, err := cluster.Connect(t.Context(), "", cluster.Dir(dir))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func TestABlobOfFormat1Opens(t *testing.T) {
	t.Parallel()
	ctx, h := openFormat1(t).WithBlobs(t.Context()), blob.Handle{ID: "cfd14349d0cea726c728cbd899174868"}
	storetest.Holds(ctx, t, h, []byte("teiai"))
	require.NoError(t, blob.Update(ctx, h, 5, strings.NewReader("!")))
	storetest.Holds(ctx, t, h, []byte("teiai!"))
	require.NoError(t, blob.Free(ctx, h))
}

func TestARunOfFormat1Resumes(t *testing.T) {
	t.Parallel()
	type leaf struct {
		N    int
		Data blob.Handle
	}
	c, leaves, questions := openFormat1(t), pool.NewKind[leaf]("leaf"), pool.NewQuery[int, int]("question")
	var runs [12]atomic.Int32
	p := pool.New[string](c.Pool("old", cluster.JoinWithin(time.Millisecond)))
	pool.Answer(p, questions, func(_ context.Context, n int) (int, error) {
		assert.NotEqual(t, 7, n, "it has its answer")
		return n * n, nil
	})
	pool.Handle(p, leaves, func(ctx context.Context, l leaf) error {
		runs[l.N].Add(1)
		data, err := blob.GetPart(ctx, l.Data, 0, 10)
		assert.Equal(t, strconv.Itoa(l.N/4), string(data))
		return err
	})
	pool.Handle(p, work, func(ctx context.Context, n int) error {
		h, err := blob.Put(ctx, strings.NewReader(strconv.Itoa(n)))
		for i := 0; i < 4 && err == nil; i++ {
			err = leaves.Put(ctx, leaf{4*n + i, h}, 0)
		}
		return err
	})
	require.ErrorContains(t, p.Work(t.Context()), "older format")

	outcome, err := p.Run(deadline(t), func(ctx context.Context) error {
		err := pooltest.PutEach(work, 3)(ctx)
		first, errFirst := questions.Ask(ctx, 7, 100).Read(ctx)
		second, errSecond := questions.Ask(ctx, 8, 0).Read(ctx)
		assert.Equal(t, []int{49, 64}, []int{first, second})
		return errors.Join(err, errFirst, errSecond)
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]pool.Counts{"work": {Done: 3}, "question": {Done: 2}, "leaf": {Done: 12}}, outcome.Stats.Kinds)
	for n := range runs {
		assert.EqualValues(t, 1, runs[n].Load(), "leaf %d", n)
	}
}
