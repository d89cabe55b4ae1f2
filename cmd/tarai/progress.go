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

// A progressPrinter writes the standard error of "tarai run": its messages, its progress bar, and what
// commands print there. It ignores write errors, because a run must not fail for lack of a reader.
type progressPrinter struct {
	mu      sync.Mutex
	out     io.Writer
	bar     *progressbar.ProgressBar // nil unless out is a terminal
	shown   bool                     // the last line shows the bar
	midLine bool                     // the last line is a command's unfinished output, which must stay
	began   time.Time

	// These totals are for the summary.
	runs, finished, blocked int            // counts of names
	redone                  int            // names for which stages ran again
	skipped                 []string       // names that had nothing to run
	stages                  recipe.Outcome // the sums of Ran, Resumed and Failed
}

func newProgressPrinter(out io.Writer, names []string) *progressPrinter {
	p := &progressPrinter{out: out, began: time.Now(), runs: len(slices.Compact(slices.Sorted(slices.Values(names))))}
	if terminalWidth(out) > 0 && os.Getenv("TERM") != "dumb" {
		p.bar = progressbar.NewOptions(p.runs, progressbar.OptionSetWriter(io.Discard), progressbar.OptionSetDescription("runs"),
			progressbar.OptionShowCount(), progressbar.OptionSetWidth(30), progressbar.OptionSetRenderBlankState(true))
		p.draw()
	}
	return p
}

// terminalWidth returns the width of w in columns, or zero if w is not a terminal.
func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	width, _, _ := term.GetSize(int(f.Fd())) // some terminals report no size
	return cmp.Or(max(width, 0), 80)
}

const eraseLine = "\r\x1b[K"

// draw shows the bar. The callers of draw, erase and write must hold mu.
func (p *progressPrinter) draw() {
	if p.bar != nil && !p.midLine {
		line := []rune(strings.TrimSpace(p.bar.String()))
		line = line[:min(len(line), max(terminalWidth(p.out)-1, 0))] // a wrapped line could not be erased
		_, _ = io.WriteString(p.out, eraseLine+string(line))
		p.shown = true
	}
}

func (p *progressPrinter) erase() {
	if p.shown {
		_, _ = io.WriteString(p.out, eraseLine)
		p.shown = false
	}
}

func (p *progressPrinter) write(data []byte) {
	if len(data) > 0 {
		p.erase()
		_, _ = p.out.Write(data)
		p.midLine = data[len(data)-1] != '\n'
		p.draw()
	}
}

// Write passes on what a command prints.
func (p *progressPrinter) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.write(data)
	return len(data), nil
}

// printf prints a message of our own, from the start of a line.
func (p *progressPrinter) printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.midLine {
		format = "\n" + format
	}
	p.write([]byte(escapeControls(fmt.Sprintf(format, args...))))
}

// maxListed limits the failures that are printed for one name, and the messages about names that ran again.
const maxListed = 10

// add counts one name's outcome, and prints its failures.
func (p *progressPrinter) add(o recipe.Outcome) {
	p.stages.Ran, p.stages.Resumed, p.stages.Failed = p.stages.Ran+o.Ran, p.stages.Resumed+o.Resumed, p.stages.Failed+o.Failed
	if o.Redone != "" {
		if p.redone++; p.redone <= maxListed {
			p.printf("tarai: ran stages of %s again, because %s\n", naming.Quote(o.Name), o.Redone)
		}
	}
	switch {
	case o.Skipped:
		p.skipped = append(p.skipped, o.Name)
	case len(o.Blocked) == 0:
		p.finished++
	default:
		p.blocked++
		text := fmt.Sprintf("tarai: %s did not get through %s:", naming.Quote(o.Name), quoteFirstFew(o.Blocked))
		for _, failure := range o.Failures[:min(len(o.Failures), maxListed)] {
			text += "\n  " + strings.ReplaceAll(failure, "\n", "\n  ")
		}
		if more := len(o.Failures) - maxListed; more > 0 {
			text += fmt.Sprintf("\n  and %d more failures", more)
		}
		p.printf("%s\n", text)
	}
	if p.bar != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.bar.Add(1)
		p.draw()
	}
}

// quoteFirstFew quotes the first few names of a list, and says how many more there are.
func quoteFirstFew(names []string) string {
	const few = 5
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", naming.Quote(names[:few]...), len(names)-few)
	}
	return naming.Quote(names...)
}

// finish removes the bar and prints the summary. After a run that did not end normally, it omits the totals
// if no name has an outcome.
func (p *progressPrinter) finish(ended bool) {
	p.mu.Lock()
	p.erase()
	p.bar = nil
	p.mu.Unlock()
	if p.redone > maxListed {
		p.printf("tarai: ran stages of %s again\n", english.Plural(p.redone-maxListed, "more name", ""))
	}
	if len(p.skipped) > 0 {
		p.printf("tarai: skipped %s, finished earlier; --fresh runs a name again\n", quoteFirstFew(p.skipped))
	}
	if ended || p.finished+p.blocked+len(p.skipped) > 0 {
		p.printf("tarai: %s in %v: %d finished, %d failed, %d skipped; stages: %d succeeded, %d failed, %d done earlier\n",
			english.Plural(p.runs, "run", ""), time.Since(p.began).Round(time.Millisecond), p.finished, p.blocked, len(p.skipped), p.stages.Ran, p.stages.Failed, p.stages.Resumed)
	}
}
