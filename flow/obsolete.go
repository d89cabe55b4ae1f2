package flow

import (
	"cmp"
	"maps"
	"os"
	"slices"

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
	if j == nil {
		return nil
	}
	marked, err := journal.Scan[bool](j, obsoleteKey)
	if err != nil || len(marked) == 0 {
		return err
	}
	successes, errSuccesses := journal.Scan[Success](j, successKey)
	makers, errMakers := journal.Scan[string](j, makerKey)
	outputs, errOutputs := journal.Scan[namedOutput](j, outputKey)
	if err := cmp.Or(errSuccesses, errMakers, errOutputs); err != nil {
		return err
	}

	candidates, needed := withAncestors(successes, slices.Collect(maps.Keys(marked))), slices.Collect(maps.Keys(s.executions))
	for key := range successes {
		if !candidates[key] {
			needed = append(needed, key)
		}
	}
	for path, maker := range makers {
		if !s.isIntermediate(path) {
			needed = append(needed, maker, outputs[path].Previous)
		}
	}
	kept, changes := withAncestors(successes, needed), map[string]any{}
	for key := range candidates {
		if changes[obsoleteKey+key] = nil; kept[key] {
			continue
		}
		changes[successKey+key] = nil
		for _, out := range successes[key].Outputs {
			// Do not use the recorded path: if the folder has been copied, that path leads to the original.
			path := s.intermediatePath(key, out.Name)
			if err := ignoreAbsent(os.Remove(path)); err != nil {
				return err
			}
			changes[makerKey+path], changes[digestKey+path] = nil, nil
		}
	}
	return j.Put(changes)
}

// withAncestors returns the given keys, and the keys of all the successes whose outputs they read, directly
// or indirectly.
func withAncestors(successes map[string]Success, keys []string) map[string]bool {
	found := map[string]bool{}
	for ; len(keys) > 0; keys = keys[1:] {
		if key := keys[0]; key != "" && !found[key] {
			found[key] = true
			for _, in := range successes[key].Inputs {
				keys = append(keys, in.Maker)
			}
		}
	}
	return found
}
