package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tarai/tarai/flow/recipe"
	"github.com/tarai/tarai/internal/site"
)

// A tally is what "tarai run" prints on standard error: its progress, and what commands print
// there. That is a courtesy, so errors in writing it are ignored.
type tally struct {
	mu    sync.Mutex
	out   io.Writer
	bar   *progressbar.ProgressBar // nil unless out is a terminal
	began time.Time

	runs, finished, blocked int
	skipped                 []string
	stages                  recipe.Outcome
}

func newTally(out io.Writer, names []string) *tally {
	t := &tally{out: out, began: time.Now(), runs: len(slices.Compact(slices.Sorted(slices.Values(names))))}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		t.bar = progressbar.NewOptions(t.runs, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("runs"),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetRenderBlankState(true))
	}
	return t
}

func (t *tally) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bar != nil {
		_ = t.bar.Clear()
	}
	return t.out.Write(p)
}

func (t *tally) printf(format string, args ...any) { _, _ = fmt.Fprintf(t, format, args...) }

func (t *tally) add(o recipe.Outcome) {
	const listed = 10
	t.stages.Ran, t.stages.Resumed, t.stages.Failed = t.stages.Ran+o.Ran, t.stages.Resumed+o.Resumed, t.stages.Failed+o.Failed
	switch {
	case o.Skipped:
		t.skipped = append(t.skipped, o.Name)
	case len(o.Blocked) == 0:
		t.finished++
	default:
		t.blocked++
		text := fmt.Sprintf("tarai: %s did not get through %s:", site.Quote(o.Name), some(o.Blocked))
		for _, failure := range o.Failures[:min(len(o.Failures), listed)] {
			text += "\n  " + strings.ReplaceAll(failure, "\n", "\n  ")
		}
		if more := len(o.Failures) - listed; more > 0 {
			text += fmt.Sprintf("\n  and %d more failures", more)
		}
		t.printf("%s\n", text)
	}
	if t.bar != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		_ = t.bar.Add(1)
	}
}

// some names the first few of a list.
func some(names []string) string {
	const listed = 5
	if len(names) > listed {
		return fmt.Sprintf("%s and %d more", site.Quote(names[:listed]...), len(names)-listed)
	}
	return site.Quote(names...)
}

// finish prints the summary. If all the runs ended, it returns an error unless all finished.
func (t *tally) finish(ended bool) error {
	if len(t.skipped) > 0 {
		t.printf("tarai: skipped %s, finished earlier; --fresh runs a name again\n", some(t.skipped))
	}
	if ended || t.finished+t.blocked+len(t.skipped) > 0 {
		t.printf("tarai: %d runs in %v: %d finished, %d failed, %d skipped; stages: %d succeeded, %d failed, %d done earlier\n",
			t.runs, time.Since(t.began).Round(time.Millisecond), t.finished, t.blocked, len(t.skipped), t.stages.Ran, t.stages.Failed, t.stages.Resumed)
	}
	if ended && t.blocked > 0 {
		return fmt.Errorf("%d of %d runs failed; the same command goes on from there", t.blocked, t.runs)
	}
	return nil
}
