package recipe

import (
	"context"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/sched"
)

// These are short names for the parts of package steprecord that this package uses throughout.
type (
	stepRecord = steprecord.Step
	fileRecord = steprecord.File
	rawPath    = steprecord.Path
	fate       = steprecord.Fate
)

const (
	input    = steprecord.Input
	consumed = steprecord.Consumed
	used     = steprecord.Used
	altered  = steprecord.Altered
	deleted  = steprecord.Deleted
	made     = steprecord.Made
	logged   = steprecord.Logged
	adopted  = steprecord.Adopted
)

// A history is the journal's records for one name. Each is stored under the name's prefix and a label.
type history struct {
	journal  *journal.Journal
	prefix   string
	records  map[string]stepRecord // the steps of earlier runs, by label
	ending   stepRecord            // the record under steprecord.EndingLabel
	finished bool                  // whether there is a record under steprecord.FinishedLabel
}

func (b *batch) prefixOf(name string) string {
	return steprecord.Prefix + executor.Key(b.id, name) + "/"
}

// loadHistory reads a name's history from the journal.
func (b *batch) loadHistory(name string) (h *history, err error) {
	h = &history{journal: b.journal, prefix: b.prefixOf(name)}
	h.records, err = journal.Scan[stepRecord](b.journal, h.prefix)
	h.ending = h.records[steprecord.EndingLabel]
	_, h.finished = h.records[steprecord.FinishedLabel]
	delete(h.records, steprecord.EndingLabel)
	delete(h.records, steprecord.FinishedLabel)
	return h, err
}

// forget deletes the records of all the names in one write, before any name runs. If each name's records were
// deleted when its turn came, an interruption would leave the remaining names looking finished.
func (b *batch) forget(names []string) error {
	all := map[string]any{}
	for _, name := range names {
		prefix := b.prefixOf(name)
		records, err := journal.Scan[struct{}](b.journal, prefix)
		if err != nil {
			return err
		}
		for label := range records {
			all[prefix+label] = nil
		}
	}
	return b.journal.Put(all)
}

// write stores records by label, and returns when they are on disk. A nil record deletes its label.
func (h *history) write(ctx context.Context, records map[string]*stepRecord) (err error) {
	if len(records) == 0 {
		return nil
	}
	changes := map[string]any{}
	for label, m := range records {
		if changes[h.prefix+label] = nil; m != nil {
			changes[h.prefix+label] = m
		}
	}
	sched.Blocking(ctx, func() { err = h.journal.Put(changes) })
	return err
}

// key returns the label under which a step's record is stored. It starts with a hash of the stage's name, so
// a chunk's label cannot collide with another stage's.
func (s step) key() string { return s.id + strings.TrimPrefix(s.label(s.chunk), s.name) }
