package recipe

import (
	"context"
	"maps"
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
	prefix   string
	records  map[string]stepRecord // the steps of earlier runs, by label
	ending   stepRecord            // the record under the ending label
	finished bool                  // whether there is a record under the finished label
}

func (b *batch) prefixOf(name string) string {
	return steprecord.Prefix + executor.Key(b.id, b.journal.Root().StoredText(name)) + "/"
}

// loadHistory reads the name's history from the journal.
func (l *commandList) loadHistory() (h *history, err error) {
	h = &history{prefix: l.prefix}
	h.records, err = journal.Scan[stepRecord](l.journal, h.prefix)
	h.ending = h.records[steprecord.EndingLabel]
	_, h.finished = h.records[steprecord.FinishedLabel]
	delete(h.records, steprecord.EndingLabel)
	delete(h.records, steprecord.FinishedLabel)
	return h, err
}

// forget deletes the records of all the names in one write, before any name runs. If each name's records were
// deleted when its turn came, an interruption would leave the remaining names looking finished.
func (b *batch) forget(names []string) error {
	changes := map[string]any{}
	for _, name := range names {
		prefix := b.prefixOf(name)
		records, err := journal.Scan[struct{}](b.journal, prefix)
		if err != nil {
			return err
		}
		for label := range records {
			changes[prefix+label] = nil
		}
		for label, s := range b.submitted[prefix] {
			s.Sum = "" // it matches no stage now, so its attempt will be withdrawn
			changes[submissionKey(prefix, label)] = s
		}
	}
	return b.journal.Put(changes)
}

// changes returns the changes to the journal that store records by label. A nil record deletes its label.
func (h *history) changes(records map[string]*stepRecord) map[string]any {
	changes := make(map[string]any, len(records))
	for label, m := range records {
		if m == nil {
			changes[h.prefix+label] = nil
		} else {
			changes[h.prefix+label] = m
		}
	}
	return changes
}

// put makes changes to the journal, and returns when they are on disk.
func (b *batch) put(ctx context.Context, changes map[string]any) (err error) {
	if len(changes) > 0 {
		sched.Blocking(ctx, func() { err = b.journal.Put(changes) })
	}
	return err
}

// refresh is like put, for the changes that a review makes to a name that has nothing to run. The next review
// would make them again if they were lost, so those of many names share one write.
func (b *batch) refresh(ctx context.Context, changes map[string]any) error {
	const perWrite = 4096
	var due map[string]any
	b.refreshing.Lock()
	if maps.Copy(b.refreshed, changes); len(b.refreshed) >= perWrite {
		due, b.refreshed = b.refreshed, map[string]any{}
	}
	b.refreshing.Unlock()
	return b.put(ctx, due)
}

// flushRefreshed writes what refresh has left, once every name has ended.
func (b *batch) flushRefreshed() error { return b.put(context.Background(), b.refreshed) }

// key returns the label under which a step's record is stored. It starts with a hash of the stage's name, so
// a chunk's label cannot collide with another stage's.
func (s step) key() string { return s.id + strings.TrimPrefix(s.label(s.chunk), s.name) }
