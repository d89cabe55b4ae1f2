package monitor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/terminal"
)

const eraseLine = "\r\x1b[K"

func start(t testing.TB, opts Options) *Monitor {
	t.Helper()
	m, err := New(opts)
	require.NoError(t, err)
	return m
}

// A screen keeps what is sent to a terminal.
type screen struct {
	mu   sync.Mutex
	sent strings.Builder
}

func (s *screen) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent.Write(data)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent.String()
}

// lineAfter returns the last line of the screen, once the bubble's clock has advanced by d.
func (s *screen) lineAfter(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	parts := strings.Split(s.String(), eraseLine)
	return parts[len(parts)-1]
}

func wideConsole(w io.Writer) *terminal.Console {
	return terminal.NewScreen(w, func() int { return 200 })
}

func TestANilMonitorOnlyWarns(t *testing.T) {
	var logged, out bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	m := start(t, Options{})
	require.Nil(t, m)
	m.Expect(1)
	m.Start(Job{}, "here", 1).End(Result{})
	m.Count(Skipped)
	m.Uncount(Skipped)
	m.SetDetail("detail")
	m.Printf("a message")
	m.Warnf("a %s", "warning")
	assert.Same(t, &out, m.Share(&out))
	assert.NoError(t, m.Close(nil))
	assert.Regexp(t, "^.* WARN flow: a warning\n$", logged.String())
}

func TestTheBarFollowsATotalThatGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		m := start(t, Options{Unit: "app", Progress: wideConsole(&s)})
		assert.Empty(t, s.lineAfter(time.Second))

		m.Expect(1)
		first := m.Start(Job{Name: "index\x1b[2J\n"}, "here", 1)
		assert.Equal(t, `apps   0% |               | (0/1) 2s, 1 running: index\x1b[2J\n`, s.lineAfter(time.Second))
		first.End(Result{})
		m.Count(Finished)
		assert.Equal(t, "apps 100% |███████████████| (1/1) 3s", s.lineAfter(time.Second))

		m.Expect(99)
		for range 40 {
			m.Count(Skipped)
		}
		for i := range 9 {
			m.Count(Failed)
			m.Start(Job{Name: fmt.Sprint(i)}, "here", 1)
		}
		assert.Equal(t, "apps  50% |███████        | (50/100) 4s, about 20s left, 9 failed, 9 running: 0, 1, 2, 3, 4, 5, 6, 7, …", s.lineAfter(time.Second))

		require.NoError(t, m.Close(errors.New("interrupted")))
		assert.Equal(t, "tarai: 100 apps in 4s: 1 finished, 9 failed, 40 skipped, 50 unfinished\n", s.lineAfter(0))
	})
}

func TestTheBarIsDrawnByTheClockAndNotForEachJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		m := start(t, Options{Progress: wideConsole(&s)})
		m.Expect(1000)
		for range 1000 {
			a := m.Start(Job{Name: "short"}, "here", 1)
			time.Sleep(time.Millisecond)
			a.End(Result{})
			m.Count(Finished)
		}
		assert.InDelta(t, int(time.Second/barInterval), strings.Count(s.String(), eraseLine), 1)
		assert.Empty(t, m.attempts, "only a timeline needs the attempts that have ended")
		assert.Zero(t, m.running.Len())
		require.NoError(t, m.Close(nil))
	})
}

func TestAStalledTerminalDoesNotHoldUpJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		m := start(t, Options{Progress: wideConsole(w)})
		m.Expect(1)
		time.Sleep(time.Second) // the bar's first drawing is now waiting for a reader
		m.Start(Job{}, "here", 1).End(Result{})
		m.Count(Finished)
		assert.Equal(t, 1, m.snapshot().units[Finished])
		require.NoError(t, r.Close())
		assert.NoError(t, m.Close(nil))
	})
}

func TestTheSummaryMentionsWhatWasUnusual(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		m := start(t, Options{Unit: "app", Progress: &out})
		m.Expect(3)
		m.Count(Skipped)
		m.Uncount(Skipped)
		lost := m.Start(Job{}, "a", 1)
		lost.End(Result{Status: AttemptLost})
		lost.End(Result{Status: AttemptLost})
		m.Start(Job{}, "c", 2).End(Result{Status: AttemptNotStarted})
		m.Start(Job{}, "b", 2).End(Result{Status: AttemptFailed})
		m.Start(Job{}, "b", 1).End(Result{PickedUp: true})
		m.Count(Finished)
		m.Count(Failed)
		m.Count(Blocked)
		m.SetDetail("the detail")
		m.Warnf("a warning")
		time.Sleep(1500 * time.Millisecond)
		require.NoError(t, m.Close(nil))
		assert.Equal(t, "tarai: a warning\ntarai: 3 apps in 1.5s: 1 finished, 1 failed, 0 skipped, 1 blocked; the detail; attempts: 1 repeated, 1 lost, 1 picked up\n", out.String())
	})
}

func TestARunThatCouldNotBeginHasNoSummary(t *testing.T) {
	var out strings.Builder
	m := start(t, Options{Progress: &out})
	m.Expect(3)
	require.NoError(t, m.Close(errors.New("the journal is in use")))
	assert.Empty(t, out.String())
}

// BenchmarkAttempt measures what a job pays for being watched, including its share of the page.
func BenchmarkAttempt(b *testing.B) {
	for _, page := range []bool{false, true} {
		b.Run(fmt.Sprint("timeline=", page), func(b *testing.B) {
			opts := Options{Progress: wideConsole(io.Discard)}
			if page {
				opts.Timeline = filepath.Join(b.TempDir(), "run.html")
			}
			m := start(b, opts)
			b.ReportAllocs()
			for range b.N {
				m.Expect(1)
				m.Start(Job{Name: "align sample", Kind: "align"}, "here", 1).End(Result{Took: time.Second, CPU: time.Second, PeakMemory: 1 << 30})
				m.Count(Finished)
			}
			require.NoError(b, m.Close(nil))
		})
	}
}
