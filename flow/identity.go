package flow

import (
	"encoding/binary"
	"hash/fnv"
	"strconv"

	"github.com/tarai/tarai/flow/internal/executor"
)

// An execution's key changes with its command and the content of its inputs. An app's ID does not: it says which
// app of an earlier run this one succeeds. The ID finds the app's earlier time, its failed folder, an outdated
// attempt on a worker, and the record against which a dry run explains a change. It never decides whether an app
// is skipped.

// A lineage is a hash of a task's name and the names of its ancestors, which is the same in every run.
type lineage uint64

// child returns the lineage of a task that follows so many siblings with the same name.
func (l lineage) child(name string, repeats uint64) lineage {
	data := binary.AppendUvarint(binary.LittleEndian.AppendUint64(make([]byte, 0, 128), uint64(l)), repeats)
	h := fnv.New64a()
	_, _ = h.Write(append(data, name...)) // a hash never fails
	return lineage(h.Sum64())
}

// nextLineage returns the lineage of a task that t starts. It tells apart tasks of one name only if they are
// consecutive, so that t can start any number in bounded memory. The caller must hold flow.mu.
func (t *task) nextLineage(name string) lineage {
	if t.repeats++; name != t.lastChild {
		t.lastChild, t.repeats = name, 0
	}
	return t.lineage.child(name, t.repeats)
}

// identify returns the ID of an app that t starts. The caller must hold flow.mu.
//
// An app with named outputs is known by their paths, which no other app has. Any other app is known by the task
// that starts it, its name and the names of its files. Only if that task has started another such app does the
// command count, and after that the order.
func (t *task) identify(a *startedApp) string {
	var named []string
	for _, name := range sortedKeys(a.Out) {
		if file := a.Out[name]; !file.temp {
			named = append(named, file.path)
		}
	}
	if len(named) > 0 {
		return executor.Key(named...)
	}
	parts := []string{strconv.FormatUint(uint64(t.lineage), 16), a.Name}
	for _, files := range []Files{a.In, a.Out} {
		for _, name := range sortedKeys(files) {
			parts = append(parts, files[name].String())
			// Whether another task has started the maker yet depends on timing.
			if maker := files[name].maker; maker != nil && maker.starter == t.lineage {
				parts = append(parts, maker.id)
			}
		}
	}
	for _, sets := range []FileSets{a.InSets, a.OutSets} {
		for _, name := range sortedKeys(sets) {
			parts = append(parts, sets[name].name)
		}
	}
	if t.appIDs == nil {
		t.appIDs = map[string]int{}
	}
	id := executor.Key(parts...)
	if t.appIDs[id] > 0 {
		id = executor.Key(append([]string{id}, a.Command...)...)
	}
	if t.appIDs[id]++; t.appIDs[id] > 1 {
		id = executor.Key(id, strconv.Itoa(t.appIDs[id]))
	}
	return id
}
