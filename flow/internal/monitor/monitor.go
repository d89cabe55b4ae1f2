// Package monitor shows a run to its user: as a progress bar and a summary, as a timeline page, and as a graph.
// Every front end of the engine uses it.
//
// A [Monitor] hears of two things:
//
//   - A unit is what the progress bar and the summary count: an app of a flow, or the run of a recipe for one name.
//     The front end calls [Monitor.Expect] as it learns of units, and [Monitor.Count] as each one ends.
//   - An attempt is one execution of a job's command. The executor calls [Monitor.Start] and [Attempt.End].
//
// Those calls only change counters and lists in memory, so a slow terminal or disk never holds up a job. The
// Monitor's own goroutines draw the bar and write the page.
package monitor

import (
	"cmp"
	"container/list"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/terminal"
)

// Options says what a Monitor shows.
type Options struct {
	Title    string    // names the run on the timeline page
	Unit     string    // the noun for one unit, such as "app"
	Progress io.Writer // receives messages and the summary, and the bar if it is a terminal; may be nil
	Timeline string    // the path of the timeline page; empty for none
}

// A Monitor follows one run. Its methods are safe for concurrent use, and a nil Monitor shows nothing. Unless it
// writes a timeline, its memory is proportional to the number of attempts that are running.
type Monitor struct {
	opts    Options
	began   time.Time
	console *terminal.Console // nil without opts.Progress

	closing    chan struct{}
	background sync.WaitGroup

	mu       sync.Mutex
	totals   totals
	running  list.List  // of *Attempt, oldest first
	attempts []*Attempt // all that have started, in order, if there is a timeline
	detail   string     // the front end's part of the summary
}

// An Outcome is the way in which a unit ended.
type Outcome int

// These are the outcomes of a unit.
const (
	Finished Outcome = iota // it ran and succeeded
	Failed                  // it ran and failed
	Skipped                 // the journal shows that it need not run
	Blocked                 // it could not run, because something that it needs failed
	outcomeCount
)

type totals struct {
	expected int               // units
	units    [outcomeCount]int // by outcome
	attempts [statusCount]int  // of those that have ended, by status
	retries  int               // attempts that were not their job's first
	pickedUp int               // attempts that an earlier submitter started
}

// ended returns the number of units that have an outcome.
func (t *totals) ended() (n int) {
	for _, count := range t.units {
		n += count
	}
	return n
}

// known returns the number of units that have been expected or counted.
func (t *totals) known() int { return max(t.expected, t.ended()) }

// New starts a Monitor, which the caller must close. It returns nil if opts asks for nothing. It fails if the
// timeline cannot be written, so that the user does not learn of that at the end of a long run.
func New(opts Options) (*Monitor, error) {
	if opts.Progress == nil && opts.Timeline == "" {
		return nil, nil
	}
	opts.Unit = cmp.Or(opts.Unit, "job")
	m := &Monitor{opts: opts, began: time.Now(), closing: make(chan struct{})}
	if opts.Timeline != "" {
		var err error
		if m.opts.Timeline, err = checkTimelinePath(opts.Timeline); err != nil {
			return nil, fmt.Errorf("the timeline %s: %w", opts.Timeline, err)
		}
		m.background.Go(m.refreshTimeline)
	}
	if opts.Progress != nil {
		if m.console = terminal.NewConsole(opts.Progress); m.console.ShowsStatus() {
			m.background.Go(m.refreshBar)
		}
	}
	return m, nil
}

// sleep waits for d, and reports whether the Monitor is still open.
func (m *Monitor) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-m.closing:
		return false
	}
}

// update calls change with mu held, unless m is nil.
func (m *Monitor) update(change func()) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		change()
	}
}

// Expect adds n to the number of units in the run.
func (m *Monitor) Expect(n int) { m.update(func() { m.totals.expected += n }) }

// Count records that a unit has ended.
func (m *Monitor) Count(o Outcome) { m.update(func() { m.totals.units[o]++ }) }

// Uncount undoes a call of Count, for a unit that has to run after all. An example is a skipped app whose
// intermediate turns out to be lost.
func (m *Monitor) Uncount(o Outcome) { m.update(func() { m.totals.units[o]-- }) }

// SetDetail sets the front end's own part of the summary, which follows the counts of units.
func (m *Monitor) SetDetail(text string) { m.update(func() { m.detail = text }) }

// Share returns the writer to use in place of w for what commands print, so that it appears above the bar.
func (m *Monitor) Share(w io.Writer) io.Writer {
	if m == nil || m.console == nil {
		return w
	}
	return m.console.Share(w)
}

// Printf prints a message above the bar. It adds the prefix "tarai: " and the final newline, and escapes control
// characters. Without Options.Progress it does nothing.
func (m *Monitor) Printf(format string, args ...any) {
	if m != nil && m.console != nil {
		m.console.Printf("tarai: "+format, args...)
	}
}

// Warnf is like Printf, for a message that must not be lost. Without Options.Progress, even if m is nil, it logs
// a warning through log/slog.
func (m *Monitor) Warnf(format string, args ...any) {
	if m == nil || m.console == nil {
		slog.Warn("flow: " + fmt.Sprintf(format, args...))
	}
	m.Printf(format, args...)
}

// Close removes the bar, prints the summary and writes the timeline. runErr is the error with which the run
// ended, or nil. Close returns only an error in writing the timeline.
func (m *Monitor) Close(runErr error) error {
	if m == nil {
		return nil
	}
	close(m.closing)
	m.background.Wait()
	s := m.snapshot()
	// After a run that could not begin, a summary would only distract from its error.
	if runErr == nil || s.ended() > 0 || s.attempts != [statusCount]int{} {
		m.Printf("%s", s.summary())
	}
	if m.opts.Timeline == "" {
		return nil
	}
	return m.writeTimeline(true, runErr)
}
