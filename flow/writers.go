package flow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Writable is a [*Collection] of any type, or a [*FileSet].
type Writable interface{ writable() *writers }

// writers is who may write a collection. It is guarded by flow.mu.
//
// Only a writer can make another, except for the task that names the first. That one keeps
// the collection open too until it waits or ends. So once there are none, none can come.
type writers struct {
	name    string
	id      uint64 // distinct within the flow, once it has had a writer
	grants  int    // how many grants to it are held
	offerer *task
	namedAt place // zero until it has had a writer
	onClose func()
	pattern *filePattern // nil unless the collection is a Pattern's; constant

	someTasks []string // the names of a few that may write it; set only to report a deadlock
}

func (w *writers) closed() bool { return w.namedAt != 0 && w.grants == 0 && w.offerer == nil }

func (w *writers) closeIfDone() {
	if w.closed() {
		w.onClose()
	}
}

// open notes that a collection is being given its first writer. It needs f.mu.
func (f *flow) open(w *writers, where place) {
	f.collections++
	w.id, w.namedAt = f.collections, where
	if w.pattern != nil {
		f.patterns[*w.pattern] = struct{}{}
	}
}

// bequeath lets child write the collections that are named and, with inherit, those that t may.
func (t *task) bequeath(child *task, inherit bool, named []Writable) error {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	if err := t.mayName(child.name, child.where, named); err != nil {
		return err
	}
	if inherit {
		child.writes = t.writes.hold()
	}
	for _, c := range named {
		child.writes = child.writes.extend(c.writable())
	}
	return nil
}

// mayName checks that t has the right to start a writer of the collections, and makes it
// the offerer of those that have had none. It needs flow.mu.
func (t *task) mayName(child string, where place, named []Writable) error {
	if t.ended {
		return fmt.Errorf("flow: %s is started at %s by %s, which has ended", child, where, t.name)
	}
	for _, c := range named {
		if w := c.writable(); w.namedAt == 0 {
			t.flow.open(w, where)
			w.offerer, t.offers = t, append(t.offers, w)
		} else if w.offerer != t && !t.writes.covers(w) {
			return fmt.Errorf("flow: %s is given a writer at %s, but was given its first at %s and may have closed since: "+
				"name them all in one task before that waits, or start this one from a writer", w.name, where, w.namedAt)
		}
	}
	return nil
}

func (t *task) withdrawOffers() {
	if len(t.offers) == 0 || t.flow.doomed() {
		return
	}
	for _, w := range t.offers {
		w.offerer = nil
		w.closeIfDone()
	}
	t.offers = nil
}

// listedWriters is how many writers of a collection the report of a deadlock names.
const listedWriters = 3

// findWriters sets someTasks for every open collection, in linear time. It needs f.mu.
func (f *flow) findWriters() {
	visits := map[*grant]int{}
	for _, t := range slices.SortedFunc(maps.Keys(f.tasks), func(a, b *task) int { return strings.Compare(a.name, b.name) }) {
		// A grant's parents have been visited at least as often as it has.
		for g := t.writes; g != nil && visits[g] <= listedWriters; g = g.parent {
			visits[g]++
			g.to.someTasks = append(g.to.someTasks, t.name)
		}
	}
}

// holders describes who keeps the collection open, for a task that waits.
func (w *writers) holders(waiter *task) string {
	switch {
	case waiter.writes.covers(w):
		return "which it may write itself (a task of flow.Go may write all that its starter may)"
	case w.namedAt == 0:
		return "which has no writer"
	case len(w.someTasks) > listedWriters:
		return "which may yet be written by " + strings.Join(w.someTasks[:listedWriters], ", ") + " and others"
	}
	return "which may yet be written by " + strings.Join(w.someTasks, ", ")
}

// spawnSoleWriter starts a task that writes a new collection, and no other.
func (t *task) spawnSoleWriter(name string, where place, c Writable, fn func(context.Context) error) {
	child := &task{flow: t.flow, name: name, where: where}
	t.flow.mu.Lock()
	t.flow.open(c.writable(), where)
	child.writes = child.writes.extend(c.writable())
	t.flow.mu.Unlock()
	t.flow.start(child, fn)
}
