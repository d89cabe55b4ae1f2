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

// finishedLabel has an empty mark once every step of a run has ended, and every final one has succeeded.
// That stands whatever becomes of the recipe: the run may have deleted its intermediates, so to
// redo a part could spoil its results.
const finishedLabel = "finished"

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
	if _, h.finished = h.marks[finishedLabel]; h.finished {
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

// note returns when the marks, which are by label, are on disk.
func (h *history) note(ctx context.Context, marks map[string]mark) (err error) {
	changes := map[string]any{}
	for label, m := range marks {
		changes[h.prefix+label] = m
	}
	sched.Blocking(ctx, func() { err = h.journal.Put(changes) })
	return err
}

// key returns the label under which a step's mark is kept. No chunk's is another stage's.
func (s step) key() string { return site.Key(s.name) + strings.TrimPrefix(s.label(s.chunk), s.name) }
