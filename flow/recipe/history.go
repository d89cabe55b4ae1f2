package recipe

import (
	"context"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/sched"
)

// A stepRecord is the journal's record of one step. Its JSON field names are a stored format.
type stepRecord struct {
	Version int    `json:"version,omitempty"` // recordVersion, or 0 for a record without files and variables
	Sum     string `json:"sum"`               // the stage's sum when it ran
	Failed  bool   `json:"failed,omitempty"`
	Running bool   `json:"running,omitempty"` // the step has not ended; Files lists the inputs that it may delete
	Chunks  int    `json:"chunks,omitempty"`  // what the count printed

	Variables map[string]string `json:"variables,omitempty"` // the digest of each variable's value
	Files     []fileRecord      `json:"files,omitempty"`
	Opaque    bool              `json:"opaque,omitempty"` // the command's footprint was opaque
}

const recordVersion = 2

const (
	// finishedLabel holds an empty record once every step of a name has ended, and every final step has
	// succeeded.
	finishedLabel = "finished"
	// endingLabel holds the files that a name's run made or deleted, and that no single step recorded.
	endingLabel = "ending"
)

// A history is the journal's records for one name. Each is stored under the name's prefix and a label.
type history struct {
	journal  *journal.Journal
	prefix   string
	records  map[string]stepRecord // the steps of earlier runs, by label
	ending   stepRecord            // the record under endingLabel
	finished bool                  // whether there is a record under finishedLabel
}

func (b *batch) prefixOf(name string) string { return "recipe/" + executor.Key(b.id, name) + "/" }

// loadHistory reads a name's history from the journal.
func (b *batch) loadHistory(name string) (h *history, err error) {
	h = &history{journal: b.journal, prefix: b.prefixOf(name)}
	h.records, err = journal.Scan[stepRecord](b.journal, h.prefix)
	h.ending = h.records[endingLabel]
	_, h.finished = h.records[finishedLabel]
	delete(h.records, endingLabel)
	delete(h.records, finishedLabel)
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
