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

// writers tracks which tasks may write a collection, and so decides when it closes. It is guarded by flow.mu.
//
// The task that starts a collection's first writer is its opener. The opener may start more writers, and
// keeps the collection open until it next waits or ends. Apart from the opener, only a writer can start
// another writer. So once a collection has neither, it can never get a writer again, and it is closed.
type writers struct {
	name     string
	id       uint64   // distinct within the flow, once it has had a writer
	grants   int      // how many grants to it are held
	opener   *task    // nil once the opener has waited or ended
	openedAt callSite // where it was given its first writer; zero until then
	onClose  func()
	pattern  *filePattern // nil unless the collection is a Pattern's; constant
	// incomplete is set if a task that might have written the collection has failed or been blocked.
	incomplete bool

	// These are used only for a FileSet.
	vertex   vertex
	isOutSet bool // it is among some app's OutSets

	sampleWriters []string // the names of a few of its writers; set only to report a deadlock
}

// A rest describes the part of a collection that is missing.
type rest struct{ of *writers }

func (r rest) String() string { return "the rest of " + r.of.name }

func (w *writers) closed() bool { return w.openedAt.isSet() && w.grants == 0 && w.opener == nil }

func (w *writers) closeIfDone() {
	if w.closed() {
		w.onClose()
	}
}

// open records that a collection is getting its first writer. The caller must hold f.mu.
func (f *flow) open(w *writers, where callSite) {
	f.collections++
	w.id, w.openedAt = f.collections, where
	if w.pattern != nil {
		f.patterns[*w.pattern] = struct{}{}
		f.plan.update(func() { f.plan.patternSets = append(f.plan.patternSets, w) })
	}
}

// grantWrites allows child to write the named collections and, if inherit is set, those that t may write.
func (t *task) grantWrites(child *task, inherit bool, named []Writable) error {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	if err := t.checkMayGrant(child.name, child.where, named); err != nil {
		return err
	}
	if t.passOn(child); inherit {
		child.writes = t.writes.hold()
	}
	for _, c := range named {
		child.writes = child.writes.extend(c.writable())
	}
	return nil
}

// checkMayGrant checks that t is allowed to start a writer of the collections. It makes t the opener of those
// that have never had a writer. The caller must hold flow.mu.
func (t *task) checkMayGrant(child string, where callSite, named []Writable) error {
	if t.ended {
		return fmt.Errorf("flow: %s is started at %s by %s, which has ended", child, where, t.name)
	}
	for _, c := range named {
		if w := c.writable(); !w.openedAt.isSet() {
			t.flow.open(w, where)
			w.opener, t.opened = t, append(t.opened, w)
		} else if w.opener != t && !t.writes.covers(w) {
			return fmt.Errorf("flow: %s is given a writer at %s, but was given its first at %s and may have closed since: "+
				"name them all in one task before that waits, or start this one from a writer", w.name, where, w.openedAt)
		}
	}
	return nil
}

// releaseOpened ends t's role as the opener of collections, and closes those whose writers have ended. The
// caller must hold flow.mu.
func (t *task) releaseOpened() {
	if t.notePause(); len(t.opened) == 0 || t.flow.isFailing() {
		return
	}
	for _, w := range t.opened {
		w.opener = nil
		w.closeIfDone()
	}
	t.opened = nil
}

// listedWriters is how many writers of a collection the report of a deadlock names.
const listedWriters = 3

// findWriters sets sampleWriters for every open collection, in linear time. The caller must hold f.mu.
func (f *flow) findWriters() {
	visits := map[*grant]int{}
	for _, t := range slices.SortedFunc(maps.Keys(f.tasks), func(a, b *task) int { return strings.Compare(a.name, b.name) }) {
		// Stop at a grant that has enough names. Its ancestors have at least as many.
		for g := t.writes; g != nil && visits[g] <= listedWriters; g = g.parent {
			visits[g]++
			g.to.sampleWriters = append(g.to.sampleWriters, t.name)
		}
	}
}

// describeWriters says what keeps the collection open, for the report of a deadlock.
func (w *writers) describeWriters(waiter *task) string {
	switch {
	case waiter.writes.covers(w):
		return "which it may write itself (a task of flow.Go may write all that its starter may)"
	case !w.openedAt.isSet():
		return "which has no writer"
	case len(w.sampleWriters) > listedWriters:
		return "which may yet be written by " + strings.Join(w.sampleWriters[:listedWriters], ", ") + " and others"
	}
	return "which may yet be written by " + strings.Join(w.sampleWriters, ", ")
}

// spawnSoleWriter starts a task that writes a new collection, and no other.
func (t *task) spawnSoleWriter(name string, where callSite, c Writable, fn func(context.Context) error) {
	child := &task{flow: t.flow, name: name, where: where}
	t.flow.mu.Lock()
	t.flow.open(c.writable(), where)
	t.passOn(child)
	child.writes = child.writes.extend(c.writable())
	t.flow.mu.Unlock()
	t.flow.start(child, fn)
}
