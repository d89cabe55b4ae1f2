package monitor

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
)

const (
	barInterval = 200 * time.Millisecond // between two drawings of the bar
	barWidth    = 15                     // in columns, which leaves room for the names of jobs
	barNames    = 8                      // the most running jobs that the bar names
	// estimateAfter is how many units must have run before the bar estimates the time that is left.
	estimateAfter = 10
)

// A snapshot is the state of a run at one moment. Its size is bounded.
type snapshot struct {
	totals
	unit, detail string
	elapsed      time.Duration
	running      int      // attempts
	oldest       []string // the names of the jobs that have been running longest
}

func (m *Monitor) snapshot() (s snapshot) {
	m.update(func() { s = m.snapshotLocked() })
	return s
}

func (m *Monitor) snapshotLocked() snapshot {
	s := snapshot{totals: m.totals, unit: m.opts.Unit, detail: m.detail, elapsed: time.Since(m.began), running: m.running.Len()}
	for e := m.running.Front(); e != nil && len(s.oldest) < barNames; e = e.Next() {
		s.oldest = append(s.oldest, e.Value.(*Attempt).job.Name)
	}
	return s
}

// refreshBar keeps the bar current until the Monitor closes, and then removes it.
func (m *Monitor) refreshBar() {
	for m.sleep(barInterval) {
		m.console.SetStatus(m.snapshot().bar())
	}
	m.console.SetStatus("")
}

// bar returns the progress bar. Its least important parts come last, where a narrow terminal cuts it.
func (s snapshot) bar() string {
	if s.known() == 0 {
		return ""
	}
	// A ProgressBar that has once been full cannot grow again, so each drawing uses a new one.
	bar := progressbar.NewOptions(s.known(), progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetWidth(barWidth),
		progressbar.OptionSetDescription(english.PluralWord(2, s.unit, "")), progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false))
	_ = bar.Set(s.ended()) // fails only beyond the maximum
	text := strings.TrimSpace(bar.String()) + " " + s.elapsed.Truncate(time.Second).String()
	// Skipped and blocked units take no time, so they say nothing about the rest.
	if ran, left := s.units[Finished]+s.units[Failed], s.known()-s.ended(); ran >= estimateAfter && left > 0 {
		text += fmt.Sprintf(", about %v left", max(s.elapsed/time.Duration(ran)*time.Duration(left), time.Second).Round(time.Second))
	}
	text += ifAny(", %d failed", s.units[Failed])
	if s.running > 0 {
		text += fmt.Sprintf(", %d running: %s", s.running, strings.Join(s.oldest, ", "))
	}
	if s.running > len(s.oldest) {
		text += ", …"
	}
	return text
}

// summary returns the totals of the run, in one line.
func (s snapshot) summary() string {
	text := fmt.Sprintf("%s in %v: %s", english.Plural(s.known(), s.unit, ""), s.elapsed.Round(time.Millisecond), s.outcomes())
	if s.detail != "" {
		text += "; " + s.detail
	}
	if unusual := s.unusualAttempts(); unusual != "" {
		text += "; attempts: " + unusual
	}
	return text
}

func (t *totals) outcomes() string {
	return fmt.Sprintf("%d finished, %d failed, %d skipped", t.units[Finished], t.units[Failed], t.units[Skipped]) +
		ifAny(", %d blocked", t.units[Blocked]) + ifAny(", %d unfinished", t.known()-t.ended())
}

func (t *totals) unusualAttempts() string {
	return strings.TrimPrefix(ifAny(", %d repeated", t.retries)+ifAny(", %d lost", t.attempts[AttemptLost])+ifAny(", %d picked up", t.pickedUp), ", ")
}

// ifAny formats n, unless it is zero.
func ifAny(format string, n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(format, n)
}
