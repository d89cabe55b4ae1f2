package estimate

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tarai/tarai/flow/internal/journal"
)

func openJournal(t testing.TB) *journal.Journal {
	j, err := journal.Open(t.TempDir(), false)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, j.Close()) })
	return j
}

func expected(times *Times, job Job) time.Duration {
	d, _ := times.Of(job)
	return d.Round(time.Millisecond)
}

func TestAnUnknownJobHasOnlyAWeight(t *testing.T) {
	for _, times := range []*Times{nil, New(openJournal(t), "w")} {
		times.SetAfter(Job{ID: "other"}, 0)
		d, small := times.Of(Job{ID: "a", Size: 1 << 10})
		_, large := times.Of(Job{ID: "b", Size: 1 << 30})
		assert.Zero(t, d)
		assert.Positive(t, small)
		assert.Greater(t, large, small)
		assert.Zero(t, times.After(Job{ID: "a"}))
		assert.NoError(t, times.Save())
	}
}

func TestTimesLastFromRunToRun(t *testing.T) {
	j := openJournal(t)
	a, b, c := Job{ID: "a", Kind: "k"}, Job{ID: "b", Kind: "k"}, Job{ID: "c", Kind: "k"}
	times := New(j, "w")
	times.Record(a, time.Hour)
	times.Record(a, time.Second)
	times.SetAfter(a, time.Minute)
	assert.Equal(t, time.Second, expected(times, b), "a run learns from its own jobs")
	require.NoError(t, times.Save())

	times = New(j, "w")
	times.SetAfter(b, 3*time.Minute)
	times.Record(b, 3*time.Second)
	require.NoError(t, times.Save())

	times = New(j, "w")
	for job, want := range map[Job]time.Duration{a: 1, b: 3, c: 2} {
		assert.Equal(t, want*time.Second, expected(times, job), job.ID)
		assert.Equal(t, want*time.Minute, times.After(job), job.ID)
	}
	assert.Zero(t, expected(times, Job{ID: "d", Kind: "another kind"}))
	assert.Zero(t, expected(New(j, "another workflow"), a))
}

func TestTimesFollowTheSizeOfInputsAsFarAsTheyHaveBefore(t *testing.T) {
	times := New(openJournal(t), "w")
	for _, size := range []int64{100, 200, 300} {
		times.Record(Job{fmt.Sprint("linear", size), "linear", size}, time.Duration(10+size)*time.Second)
		times.Record(Job{fmt.Sprint("fixed", size), "fixed", size}, time.Minute)
	}
	times.Record(Job{"single", "single", 100}, 10*time.Second)
	for job, want := range map[Job]time.Duration{
		{"new", "linear", 1000}: 1010, {"new", "linear", 0}: 210, {"linear100", "linear", 50}: 60,
		{"new", "fixed", 1000}: 60, {"fixed100", "fixed", 1}: 60,
		{"new", "single", 300}: 20,
	} {
		assert.Equal(t, want*time.Second, expected(times, job), job)
	}
}

func TestEstimatesArePositiveAndGrowWithSize(t *testing.T) {
	j := openJournal(t)
	rapid.Check(t, func(t *rapid.T) {
		times, sizes := New(j, "w"), rapid.Int64Range(1, 1<<50)
		for _, id := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 9).Draw(t, "ids") {
			times.Record(Job{ID: id, Size: sizes.Draw(t, "size")}, time.Duration(rapid.Int64Range(0, 1e15).Draw(t, "took")))
		}
		size := sizes.Draw(t, "size")
		small, _ := times.Of(Job{ID: "new", Size: size})
		large, _ := times.Of(Job{ID: "new", Size: 2 * size})
		assert.Positive(t, small)
		assert.GreaterOrEqual(t, large, small)
	})
}

func TestARecordThatCannotBeReadIsReplaced(t *testing.T) {
	j, job := openJournal(t), Job{ID: "a"}
	for _, stored := range []any{"text", record{Version: recordVersion, Entries: []byte("damaged")}, record{Version: recordVersion + 1}} {
		require.NoError(t, j.Put(map[string]any{KeyPrefix + "w": stored}))
		times := New(j, "w")
		assert.Zero(t, expected(times, job))
		times.Record(job, time.Second)
		require.NoError(t, times.Save())
		assert.Equal(t, time.Second, expected(New(j, "w"), job))
	}
}

func TestTrimKeepsTheLatestRunAndTheLongestJobs(t *testing.T) {
	j := openJournal(t)
	times := New(j, "w")
	times.Record(Job{ID: "old and long", Kind: "a"}, time.Hour)
	times.Record(Job{ID: "old and short", Kind: "b"}, time.Minute)
	require.NoError(t, times.Save())
	times = New(j, "w")
	times.Record(Job{ID: "new", Kind: "c"}, time.Second)
	times.trim(2)
	assert.Equal(t, time.Hour, expected(times, Job{ID: "old and long"}))
	assert.Equal(t, time.Second, expected(times, Job{ID: "new"}))
	assert.Zero(t, expected(times, Job{ID: "old and short", Kind: "b"}))
}

// BenchmarkRun times all that a run of 100,000 known jobs does with its estimates.
func BenchmarkRun(b *testing.B) {
	j, took := openJournal(b), time.Second
	for b.Loop() {
		times := New(j, "w")
		took++
		for i := range 100_000 {
			job := Job{ID: fmt.Sprint(i), Kind: "k", Size: int64(i)}
			times.Of(job)
			times.Record(job, took)
		}
		require.NoError(b, times.Save())
	}
}
