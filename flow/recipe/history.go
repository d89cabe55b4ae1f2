package recipe

import (
	"context"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/sched"
)

// A mark is the journal's record of a stage in one name's run.
type mark struct {
	Version int    `json:"version,omitempty"` // markVersion, or zero from before files and variables were recorded
	Sum     string `json:"sum"`               // the stage's
	Failed  bool   `json:"failed,omitempty"`
	Running bool   `json:"running,omitempty"` // it has not ended, and Files are those that it may delete
	Chunks  int    `json:"chunks,omitempty"`  // what the count printed

	Variables map[string]string `json:"variables,omitempty"` // the digest of each
	Files     []record          `json:"files,omitempty"`
	Opaque    bool              `json:"opaque,omitempty"` // as its footprint was
}

const markVersion = 2

const (
	// finishedLabel has an empty mark once every step of a run has ended, and every final one has succeeded.
	finishedLabel = "finished"
	// endingLabel has the files that a run made or deleted without any one step recording it.
	endingLabel = "ending"
)

// A history is what the journal has of one name's run.
type history struct {
	journal  *journal.Journal
	prefix   string
	marks    map[string]mark // of steps in earlier runs, by label
	ending   mark
	finished bool
}

func (b *batch) prefixOf(name string) string { return "recipe/" + executor.Key(b.id, name) + "/" }

// recall reads a name's history.
func (b *batch) recall(name string) (h *history, err error) {
	h = &history{journal: b.journal, prefix: b.prefixOf(name)}
	h.marks, err = journal.Scan[mark](b.journal, h.prefix)
	h.ending = h.marks[endingLabel]
	_, h.finished = h.marks[finishedLabel]
	delete(h.marks, endingLabel)
	delete(h.marks, finishedLabel)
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

// note returns when the marks, which are by label, are on disk. A nil one deletes its label.
func (h *history) note(ctx context.Context, marks map[string]*mark) (err error) {
	if len(marks) == 0 {
		return nil
	}
	changes := map[string]any{}
	for label, m := range marks {
		if changes[h.prefix+label] = nil; m != nil {
			changes[h.prefix+label] = m
		}
	}
	sched.Blocking(ctx, func() { err = h.journal.Put(changes) })
	return err
}

// key returns the label under which a step's mark is kept. No chunk's is another stage's.
func (s step) key() string { return s.id + strings.TrimPrefix(s.label(s.chunk), s.name) }
