package executor

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/flow/internal/schedule"
	"github.com/tarai/tarai/internal/shared/resources"
)

// A mockSite gives the results of attempts without running anything.
type mockSite func() (Result, error)

func (s mockSite) Attempt(context.Context, *Job, func()) (Result, error) { return s() }

func withMockSites(c Config, sites ...mockSite) *Executor {
	e := &Executor{config: c, scheduler: schedule.New(c.schedulerOptions()), locks: func() string { return "" }, tries: 2}
	for i, site := range sites {
		e.scheduler.AddSite(schedule.SiteSpec{Name: fmt.Sprint("site", i), Capacity: resources.Amount{Cores: 1}, Value: site})
	}
	return e
}

func TestOnlyFailuresUseRetries(t *testing.T) {
	fail, broken := errors.New("the command fails"), errors.New("the disk is full")
	for name, c := range map[string]struct {
		ends     []error // of the attempts; the last is repeated
		attempts int
		failure  string
		err      error
	}{
		"a retry succeeds":     {ends: []error{fail, nil}, attempts: 2},
		"retries end":          {ends: []error{fail}, attempts: 2, failure: "exit status 1"},
		"losses are free":      {ends: []error{ErrWorkerLost, fail, ErrPreempted, ErrNotStarted, ErrPreempted, nil}, attempts: 5},
		"lost workers end":     {ends: []error{ErrWorkerLost}, attempts: 2, failure: ErrWorkerLost.Error()},
		"pre-emptions end":     {ends: []error{ErrPreempted}, attempts: 2 * preemptionsPerTry, failure: ErrPreempted.Error()},
		"an error has no more": {ends: []error{broken}, attempts: 1, err: broken},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			e := withMockSites(Config{Retries: 1}, func() (Result, error) {
				calls++
				if end := c.ends[min(calls, len(c.ends))-1]; !errors.Is(end, fail) {
					return Result{}, end
				}
				return Result{Failure: "exit status 1", ExitStatus: 1}, nil
			})
			r, attempts, err := e.Run(t.Context(), &Job{})
			assert.Equal(t, c.err, err)
			assert.Equal(t, c.attempts, attempts)
			assert.Contains(t, r.Failure, c.failure)
			assert.Equal(t, c.failure == "", r.Failure == "")
		})
	}
}

func TestAJobThatABrokenSiteCannotStartUsesNoRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var progress strings.Builder
		m, err := monitor.New(monitor.Options{Progress: &progress})
		require.NoError(t, err)
		e := withMockSites(Config{Monitor: m},
			func() (Result, error) { return Result{Failure: "exit status 127", ExitStatus: 127}, nil },
			func() (Result, error) { return Result{}, nil })
		r, attempts, err := e.Run(t.Context(), &Job{})
		require.NoError(t, errors.Join(err, m.Close(nil)))
		assert.Empty(t, r.Failure)
		assert.Equal(t, 2, attempts)
		assert.Contains(t, progress.String(), "site0 is failing its jobs")
	})
}

func TestAJobThatDoesNotFitFailsWithoutAnAttempt(t *testing.T) {
	require.NoError(t, With(t.Context(), Config{Jobs: 64, Retries: 2}, t.TempDir(), func(ctx context.Context, e *Executor) error {
		assert.Equal(t, 64, e.Cores())
		r, attempts, err := e.Run(ctx, &Job{Needs: resources.Amount{Cores: 65}})
		assert.Zero(t, attempts)
		assert.Equal(t, "it cannot run, because it needs 65 cores, and this machine offers 64 cores; ask for less, or allow more with -j\n"+
			"  command: wide", r.Explain("wide", attempts))
		return err
	}))
}

func TestAJobThatWillNotFitIsReportedOnceForItsKind(t *testing.T) {
	var progress strings.Builder
	m, err := monitor.New(monitor.Options{Progress: &progress})
	require.NoError(t, err)
	require.NoError(t, With(t.Context(), Config{Jobs: 4, Monitor: m}, t.TempDir(), func(_ context.Context, e *Executor) error {
		for cores := range 7 {
			e.WarnIfUnfit(&Job{Name: fmt.Sprint("align ", cores), Kind: "align", Needs: resources.Amount{Cores: cores}})
		}
		return m.Close(nil)
	}))
	assert.Contains(t, progress.String(), "align 5 will fail if it has to run, because it needs 5 cores, and this machine offers 4 cores")
	assert.Equal(t, 1, strings.Count(progress.String(), "will fail"))
}

func TestBadCapacitiesAreRefused(t *testing.T) {
	for _, c := range []Config{{Jobs: -1}, {Memory: -1}, {WorkerWait: -1}, {Resources: map[string]int{"gpu": -1}}, {Resources: map[string]int{"": 1}}} {
		assert.Error(t, With(t.Context(), c, "", nil), "%+v", c)
	}
}

func TestCommandsAreToldTheirShareAndGetTheirOwnGPUs(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	t.Setenv(resources.GPUVariable, "4,6")
	dir := t.TempDir()
	// The two commands meet at a named pipe, so they run at the same time.
	const report = `echo $TARAI_CORES ${TARAI_MEMORY-none} $CUDA_VISIBLE_DEVICES`
	require.NoError(t, With(t.Context(), Config{Jobs: 4, Memory: 100}, dir, func(ctx context.Context, e *Executor) error {
		run := func(needs resources.Amount, script string) string {
			r, _, err := e.Run(ctx, &Job{Command: []string{"sh", "-c", script + "; " + report}, Dir: dir, Needs: needs, Capture: true})
			assert.NoError(t, err)
			return strings.TrimSpace(r.Failure + r.Stdout)
		}
		assert.Equal(t, "1 none 4,6", run(resources.Amount{}, "mkfifo pipe"))
		var reports [2]string
		var both sync.WaitGroup
		for i, meet := range []string{"true <pipe", "true >pipe"} {
			both.Go(func() {
				reports[i] = run(resources.Amount{Cores: 2, Memory: 50, Named: map[string]int{"gpu": 1}}, meet)
			})
		}
		both.Wait()
		assert.ElementsMatch(t, []string{"2 50 4", "2 50 6"}, reports)
		return nil
	}))
}
