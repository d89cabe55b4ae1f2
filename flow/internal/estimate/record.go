package estimate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/tarai/tarai/flow/internal/journal"
)

// KeyPrefix begins the journal's keys for times. The name of a workflow follows it.
const KeyPrefix = "times/"

// A record is the stored form of [Times].
type record struct {
	Version int    `json:"version"`
	Run     uint32 `json:"run"`
	Entries []byte `json:"entries"` // Times.entries in CBOR, which is several times faster to read than JSON
}

const (
	recordVersion = 1
	maxEntries    = 1 << 17 // the most that a record keeps, and the largest map that package cbor reads by default
)

// load reads the record. Times are only hints, so a record that cannot be read counts as empty.
func (t *Times) load() {
	t.run, t.entries, t.kinds = 1, map[uint64]entry{}, map[uint64]*kind{}
	r, err := journal.Get[record](t.journal, t.key)
	if err != nil || r == nil || r.Version != recordVersion {
		return
	}
	var entries map[uint64]entry
	if cbor.Unmarshal(r.Entries, &entries) != nil || entries == nil {
		return
	}
	t.run, t.entries = max(r.Run+1, 1), entries
	for _, e := range entries {
		t.count(e, 1)
	}
}

// Save writes the times to the journal, if they have changed.
func (t *Times) Save() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.changed {
		return nil
	}
	t.trim(maxEntries)
	entries, err := cbor.Marshal(t.entries)
	if err != nil {
		return err
	}
	t.changed = false
	return t.journal.Put(map[string]any{t.key: record{recordVersion, t.run, entries}})
}

// trim forgets all but n entries. It keeps those of the latest runs, and among them the longest jobs.
func (t *Times) trim(n int) {
	if len(t.entries) <= n {
		return
	}
	ids := slices.SortedFunc(maps.Keys(t.entries), func(a, b uint64) int {
		x, y := t.entries[a], t.entries[b]
		return cmp.Or(cmp.Compare(y.Run, x.Run), cmp.Compare(y.Took, x.Took))
	})
	for _, id := range ids[n:] {
		t.count(t.entries[id], -1)
		delete(t.entries, id)
	}
}
