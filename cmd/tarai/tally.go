package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tarai/tarai/flow/recipe"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A tally is what "tarai run" prints on standard error: its progress, and what commands print
// there. That is a courtesy, so errors in writing it are ignored.
type tally struct {
	mu      sync.Mutex
	out     io.Writer
	bar     *progressbar.ProgressBar // nil unless out is a terminal
	shown   bool                     // the bar is on the last line
	midLine bool                     // a command's unfinished line is, and must not be drawn over
	began   time.Time

	runs, finished, blocked int
	redone                  int
	skipped                 []string
	stages                  recipe.Outcome
}

func newTally(out io.Writer, names []string) *tally {
	t := &tally{out: out, began: time.Now(), runs: len(slices.Compact(slices.Sorted(slices.Values(names))))}
	if terminalWidth(out) > 0 && os.Getenv("TERM") != "dumb" {
		t.bar = progressbar.NewOptions(t.runs, progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetDescription("runs"),
			progressbar.OptionShowCount(), progressbar.OptionSetWidth(30), progressbar.OptionSetRenderBlankState(true))
		t.draw()
	}
	return t
}

// terminalWidth returns zero unless w is a terminal.
func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	width, _, _ := term.GetSize(int(f.Fd())) // some do not know
	return cmp.Or(max(width, 0), 80)
}

const eraseLine = "\r\x1b[K"

// draw, erase and write need mu.
func (t *tally) draw() {
	if t.bar != nil && !t.midLine {
		line := []rune(strings.TrimSpace(t.bar.String()))
		line = line[:min(len(line), max(terminalWidth(t.out)-1, 0))] // one that wrapped could not be erased
		_, _ = io.WriteString(t.out, eraseLine+string(line))
		t.shown = true
	}
}

func (t *tally) erase() {
	if t.shown {
		_, _ = io.WriteString(t.out, eraseLine)
		t.shown = false
	}
}

func (t *tally) write(p []byte) {
	if len(p) > 0 {
		t.erase()
		_, _ = t.out.Write(p)
		t.midLine = p[len(p)-1] != '\n'
		t.draw()
	}
}

// Write passes on what a command prints.
func (t *tally) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.write(p)
	return len(p), nil
}

// printf prints a message of our own, from the start of a line.
func (t *tally) printf(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.midLine {
		format = "\n" + format
	}
	t.write([]byte(defused(fmt.Sprintf(format, args...))))
}

// listed is how many failures of one name, and how many names that were redone, get a message each.
const listed = 10

func (t *tally) add(o recipe.Outcome) {
	t.stages.Ran, t.stages.Resumed, t.stages.Failed = t.stages.Ran+o.Ran, t.stages.Resumed+o.Resumed, t.stages.Failed+o.Failed
	if o.Redone != "" {
		if t.redone++; t.redone <= listed {
			t.printf("tarai: ran stages of %s again, because %s\n", naming.Quote(o.Name), o.Redone)
		}
	}
	switch {
	case o.Skipped:
		t.skipped = append(t.skipped, o.Name)
	case len(o.Blocked) == 0:
		t.finished++
	default:
		t.blocked++
		text := fmt.Sprintf("tarai: %s did not get through %s:", naming.Quote(o.Name), some(o.Blocked))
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
		t.draw()
	}
}

// some names the first few of a list.
func some(names []string) string {
	const few = 5
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", naming.Quote(names[:few]...), len(names)-few)
	}
	return naming.Quote(names...)
}

// finish removes the bar, and prints the summary if there is anything to say.
func (t *tally) finish(ended bool) {
	t.mu.Lock()
	t.erase()
	t.bar = nil
	t.mu.Unlock()
	if t.redone > listed {
		t.printf("tarai: ran stages of %s again\n", english.Plural(t.redone-listed, "more name", ""))
	}
	if len(t.skipped) > 0 {
		t.printf("tarai: skipped %s, finished earlier; --fresh runs a name again\n", some(t.skipped))
	}
	if ended || t.finished+t.blocked+len(t.skipped) > 0 {
		t.printf("tarai: %s in %v: %d finished, %d failed, %d skipped; stages: %d succeeded, %d failed, %d done earlier\n",
			english.Plural(t.runs, "run", ""), time.Since(t.began).Round(time.Millisecond), t.finished, t.blocked, len(t.skipped), t.stages.Ran, t.stages.Failed, t.stages.Resumed)
	}
}
