package flow

import (
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
)

// markObsolete adds changes that mark the successes with these keys as candidates for removal.
func markObsolete(changes map[string]any, keys ...string) {
	for _, key := range keys {
		if key != "" {
			changes[obsoleteKey+key] = true
		}
	}
}

// removeObsolete is the garbage collector for the journal. Its candidates are the successes that are marked
// as obsolete, and their ancestors. It removes their records and intermediate files, unless this run, another
// success, or one of the last two versions of a named output depends on them. It is called when every task
// has ended.
func (s *store) removeObsolete() error {
	j := s.opened
	marked, err := journal.Keys(j, obsoleteKey)
	if err != nil || len(marked) == 0 {
		return err
	}
	p, err := readProvenance(j)
	if err != nil {
		return err
	}

	candidates, needed := p.withAncestors(marked), sortedKeys(s.executions)
	for key := range p.successes {
		if !candidates[key] {
			needed = append(needed, key)
		}
	}
	for path, maker := range p.makers {
		if !s.isIntermediate(path) {
			needed = append(needed, maker, p.outputs[path].Previous)
		}
	}
	for _, record := range p.published {
		needed = append(needed, record.Makers()...)
	}
	kept, changes := p.withAncestors(needed), map[string]any{}
	for key := range candidates {
		if changes[obsoleteKey+key] = nil; kept[key] {
			continue
		}
		changes[successKey+key], changes[listingKey+key] = nil, nil
		for _, out := range p.successes[key].Outputs {
			// Do not use the recorded path: the journal's folder may have been moved or copied by itself.
			path := s.intermediatePath(key, out.Name)
			if err := executor.RemoveFolder(path); err != nil {
				return err
			}
			changes[makerKey+path], changes[digestKey+path] = nil, nil
		}
	}
	return putRecords(j, changes)
}
