package flow

import (
	"context"
	"fmt"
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
	tasks   map[*task]struct{}
	offerer *task
	namedAt place // zero until it has had a writer
	onClose func()
}

func (w *writers) closed() bool { return w.namedAt != 0 && len(w.tasks) == 0 && w.offerer == nil }

// bequeath lets child write the collections that are named, besides those that it has from t.
func (t *task) bequeath(child *task, named []Writable) error {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	if err := t.grant(child, named); err != nil {
		return err
	}
	for _, w := range child.writes {
		w.tasks[child] = struct{}{}
	}
	return nil
}

// grant adds to child.writes the collections that are named, if t has the right to. It needs flow.mu.
func (t *task) grant(child *task, named []Writable) error {
	if t.ended {
		return fmt.Errorf("flow: %s is started at %s by %s, which has ended", child.name, child.where, t.name)
	}
	for _, c := range named {
		switch w := c.writable(); {
		case slices.Contains(child.writes, w):
			continue
		case slices.Contains(t.writes, w):
		case w.namedAt == 0:
			w.namedAt, w.offerer, w.tasks = child.where, t, map[*task]struct{}{}
			t.offers = append(t.offers, w)
		case w.offerer != t:
			return fmt.Errorf("flow: %s is given a writer at %s, but was given its first at %s and may have closed since: "+
				"name them all in one task before that waits, or start this one from a writer", w.name, child.where, w.namedAt)
		}
		child.writes = append(child.writes, c.writable())
	}
	return nil
}

func (t *task) withdrawOffers() {
	if len(t.offers) == 0 || t.flow.doomed() {
		return
	}
	for _, w := range t.offers {
		w.offerer = nil
		w.leave(t)
	}
	t.offers = nil
}

func (w *writers) leave(t *task) {
	if delete(w.tasks, t); w.closed() {
		w.onClose()
	}
}

// holders describes who keeps the collection open, for a task that waits.
func (w *writers) holders(waiter *task) string {
	if _, itself := w.tasks[waiter]; itself {
		return "which it may write itself (a task of flow.Go may write all that its starter may)"
	}
	if w.namedAt == 0 {
		return "which has no writer"
	}
	var names []string
	for t := range w.tasks {
		if names = append(names, t.name); len(names) == 3 {
			break // or a report of many waits would take quadratic time
		}
	}
	if slices.Sort(names); len(w.tasks) > len(names) {
		names = append(names, fmt.Sprint(len(w.tasks)-len(names), " more"))
	}
	return "which may yet be written by " + strings.Join(names, ", ")
}

// spawnSoleWriter starts a task that writes a new collection, and no other.
func (t *task) spawnSoleWriter(name string, where place, c Writable, fn func(context.Context) error) {
	w := c.writable()
	child := &task{flow: t.flow, name: name, where: where, writes: []*writers{w}}
	w.namedAt, w.tasks = where, map[*task]struct{}{child: {}}
	t.flow.start(child, fn)
}
