package recipe

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tarai/tarai/internal/shared/naming"
)

// shownChunks is how many chunks are shown while the count is unknown.
const shownChunks = 2

// DryRun writes every command for each name to w, in an order in which they could run, without running any. A
// splitjoin is shown as if it had two chunks. It does not consult the journal, as [Recipe.Preview] does.
func (r *Recipe) DryRun(w io.Writer, names []string) error {
	names, err := distinct(names)
	if err != nil {
		return err
	}
	out := &scriptWriter{Recipe: r, Writer: bufio.NewWriter(w)}
	steps := r.steps(shownChunks)
	for _, name := range names {
		for _, s := range steps {
			if err := out.step(name, s, shownChunks, ""); err != nil {
				return errors.Join(out.Flush(), err)
			}
		}
	}
	return out.Flush()
}

// Preview writes to w the commands that [Recipe.Run] would run with the same arguments, if all of them succeeded.
// They form a shell script, whose comments give the reason for each. Preview runs nothing and changes nothing, and
// works while another run has the journal. With opts.Fresh, it is the same as [Recipe.DryRun].
func (r *Recipe) Preview(ctx context.Context, w io.Writer, names []string, opts Options) (err error) {
	if opts.Fresh {
		return r.DryRun(w, names)
	}
	if names, err = distinct(names); err != nil {
		return err
	}
	b, err := r.openBatch(opts, true)
	if err != nil {
		return err
	}
	out := &scriptWriter{Recipe: r, Writer: bufio.NewWriter(w)}
	defer func() { err = errors.Join(cmp.Or(err, out.Flush()), b.journal.Close()) }()
	var toRun, toFail int
	for _, name := range names {
		review, err := b.commandsOf(name).review(ctx)
		switch {
		case err != nil:
			return err
		case review.refusal != "":
			toFail++
			out.comment("%s would fail: %s", naming.Quote(name), strings.Replace(review.refusal, nothingWasRun, "nothing would run", 1))
		case !review.finished:
			if review.isBlockedByUnfit() {
				toFail++
			} else {
				toRun++
			}
			review.reportUnfit(out.comment)
			if err := out.pending(review); err != nil {
				return errors.Join(out.Flush(), err)
			}
		}
	}
	out.comment("%s: %d to run, %d that would fail, %d up to date", english.Plural(len(names), "name", ""), toRun, toFail, len(names)-toRun-toFail)
	return nil
}

// A scriptWriter writes steps as a shell script. After an error in writing, Flush returns that error.
type scriptWriter struct {
	*Recipe
	*bufio.Writer
}

// comment keeps its text on one line, so that no part of it can be read as a command.
func (w *scriptWriter) comment(format string, args ...any) {
	_, _ = w.WriteString("# " + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", `\n`) + "\n")
}

// step writes a step's command, under a comment that ends with note.
func (w *scriptWriter) step(name string, s step, chunks int, note string) error {
	n := chunks
	if s.role == roleChunk {
		n = s.chunk
	}
	script, err := s.script(w.shell, name, n)
	if err != nil {
		return &Error{w.path, s.line, fmt.Sprintf("for %s: %v", naming.Quote(name), err)}
	}
	w.comment("%s: %s%s", naming.Quote(name), naming.Quote(s.label(s.chunk)), note)
	if slices.Contains(s.variables, coresVariable) {
		_, _ = fmt.Fprintf(w, "export %s=%d\n", coresVariable, s.needs.ForJob().Cores)
	}
	if slices.Contains(s.variables, memoryVariable) && s.needs.Memory > 0 {
		_, _ = fmt.Fprintf(w, "export %s=%d\n", memoryVariable, s.needs.Memory)
	}
	_, err = w.WriteString(strings.TrimSpace(script) + "\n")
	return err
}

// pending writes the steps that would run after a review.
func (w *scriptWriter) pending(r *review) error {
	name := r.commands.name
	if pieces := r.oldPieces(); len(pieces) > 0 {
		w.comment("%s: the files of the old chunks are removed first", naming.Quote(name))
		for _, path := range pieces {
			_, _ = fmt.Fprintf(w, "rm -f -- '%s'\n", strings.ReplaceAll(path, "'", `'\''`))
		}
	}
	steps := r.pending()
	if len(r.steps) == 0 || slices.ContainsFunc(steps, func(s step) bool { return s.role == roleCount }) { // it has no records, or no count
		r.chunks, r.steps = shownChunks, w.steps(shownChunks)
		steps = r.pending()
	}
	for _, s := range steps {
		if err := w.step(name, s, r.chunks, ", because "+r.whyPending(s)); err != nil {
			return err
		}
		if s.role == roleCount {
			w.comment("%s: only running the count can tell the number of chunks; %d are shown", naming.Quote(name), shownChunks)
		}
	}
	return nil
}

// whyPending returns the reason why a pending step would run.
func (r *review) whyPending(s step) string {
	m, recorded := r.old[s]
	switch {
	case r.commands.submitted[r.prefix][s.key()] != nil && !r.outdated[s]:
		return "it was sent to a cluster and has no result yet; if a worker finishes it, it does not run again"
	case !recorded:
		return "it has not run yet"
	case m.Running:
		return "it was interrupted"
	case r.dropped[s]:
		return r.reasons[s]
	default:
		return "it failed in an earlier run"
	}
}
