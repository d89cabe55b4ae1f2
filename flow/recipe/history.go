package recipe

import (
	"context"
	"strings"

	"github.com/tarai/tarai/internal/journal"
	"github.com/tarai/tarai/internal/site"
	"github.com/tarai/tarai/sched"
)

// A mark is the journal's record of a stage in one name's run.
type mark struct {
	Sum    string `json:"sum"` // the stage's
	Failed bool   `json:"failed,omitempty"`
	Chunks int    `json:"chunks,omitempty"` // what the count printed
}

// A history is the marks of one name's run, by label. Tokens are not files, so there is nothing
// on disk to check: a success stands until its stage, or one that it follows, is changed.
type history struct {
	journal  *journal.Journal
	prefix   string
	marks    map[string]mark // from earlier runs
	finished bool
}

func (b *batch) prefixOf(name string) string { return "recipe/" + site.Key(b.id, name) + "/" }

// recall reads a name's marks. Unless its run had finished, it deletes those that no longer hold.
func (b *batch) recall(ctx context.Context, name string) (h *history, err error) {
	h = &history{journal: b.journal, prefix: b.prefixOf(name)}
	if h.marks, err = journal.Scan[mark](b.journal, h.prefix); err != nil || len(h.marks) == 0 {
		return h, err
	}
	if h.finished = h.reachedEnd(b.stages); h.finished {
		return h, nil
	}
	current := map[string]bool{}
	for _, s := range b.stages {
		current[s.sum] = true
	}
	stale := map[string]any{}
	for label, m := range h.marks {
		if !current[m.Sum] {
			stale[h.prefix+label] = nil
			delete(h.marks, label)
		}
	}
	if len(stale) > 0 {
		sched.Blocking(ctx, func() { err = b.journal.Put(stale) })
	}
	return h, err
}

// reachedEnd reports whether every final stage has succeeded, whatever its command was then.
// A finished run may have deleted its intermediates, so to redo a part could spoil its results.
func (h *history) reachedEnd(stages []*stage) bool {
	chunks := 0
	for _, s := range stages { // the count comes before the chunks
		steps := 1
		if s.role == chunk {
			steps = chunks
		}
		for n := range steps {
			m, known := h.marks[step{s, n}.key()]
			if s.final() && (!known || m.Failed) {
				return false
			}
			if s.role == counts {
				chunks = m.Chunks
			}
		}
	}
	return true
}

// forget deletes the marks of all the names in one write, before any runs. If it were done for
// each in its turn, an interruption would leave the rest looking finished.
func (b *batch) forget(names []string) error {
	all := map[string]any{}
	for _, name := range names {
		prefix := b.prefixOf(name)
		marks, err := journal.Scan[struct{}](b.journal, prefix)
		if err != nil {
			return err
		}
		for label := range marks {
			all[prefix+label] = nil
		}
	}
	return b.journal.Put(all)
}

// note returns when the mark is on disk.
func (h *history) note(ctx context.Context, label string, m mark) (err error) {
	sched.Blocking(ctx, func() { err = h.journal.Put(map[string]any{h.prefix + label: m}) })
	return err
}

// key returns the label under which a step's mark is kept. No chunk's is another stage's.
func (s step) key() string { return site.Key(s.name) + strings.TrimPrefix(s.label(s.chunk), s.name) }
