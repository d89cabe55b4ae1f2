package recipe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// A review decides which of a name's step records are still valid, before any of its steps runs.
//
// To drop a step is to delete its record, so that it runs again. A step is dropped, with all the steps that
// depend on it, if its stage, a variable or an input has changed, or if a result is lost. Then the steps that
// made files which the dropped ones need are dropped too; see restore.go.
type review struct {
	*history // its records are those that are still valid
	commands *commandList
	chunks   int
	steps    []step
	old      map[step]stepRecord    // the records before the review
	events   map[string][]fileEvent // by path
	files    map[string]fileClass   // by path
	dropped  map[step]bool
	outdated map[step]bool          // the steps that were dropped for a change, and not only to restore a file
	reasons  map[step]string        // why each step was dropped
	updates  map[string]*stepRecord // the changes to write to the journal, by label

	mayHaveDeleted bool   // a success whose record was deleted may have deleted files
	reason         string // why the first step was dropped
	refusal        string // why the name cannot be brought up to date
}

// A fileEvent is a file's record together with the step that it belongs to. The step is zero if the record is
// from the ending label, or from a stage that has been removed from the recipe.
type fileEvent struct {
	fileRecord
	step step
}

// review reviews the name's history. It changes neither the journal nor any file.
func (l *commandList) review(ctx context.Context) (*review, error) {
	h, err := l.loadHistory()
	r := &review{history: h, commands: l}
	if err != nil || len(h.records) == 0 {
		h.finished, h.ending = false, stepRecord{}
		return r, cmp.Or(err, context.Cause(ctx))
	}
	sched.Blocking(ctx, func() {
		r.read(ctx)
		r.dropChanged(ctx)
		r.outdated = maps.Clone(r.dropped)
		r.dropMakers()
		r.describeOld()
	})
	if h.finished && len(r.pending()) > 0 {
		h.finished, r.updates[steprecord.FinishedLabel], r.reason = false, nil, cmp.Or(r.reason, "the recipe has a new stage")
	}
	if len(h.records) == 0 {
		h.ending, r.updates[steprecord.EndingLabel] = stepRecord{}, nil
	}
	return r, context.Cause(ctx)
}

// apply removes the old pieces, and makes the review's changes to the journal. The review must have no refusal.
func (r *review) apply(ctx context.Context) (err error) {
	if len(r.dropped) > 0 {
		sched.Blocking(ctx, func() { err = removeAll(r.oldPieces()) })
	}
	switch {
	case err != nil:
		return err
	case r.finished:
		return r.commands.refresh(ctx, r.changes(r.updates))
	default:
		return r.commands.put(ctx, r.changes(r.updates))
	}
}

// read matches the records with the steps of the current recipe, lists each file's events, and drops the
// steps whose stages have changed.
func (r *review) read(ctx context.Context) {
	r.old, r.events, r.dropped, r.updates = map[step]stepRecord{}, map[string][]fileEvent{}, map[step]bool{}, map[string]*stepRecord{}
	r.reasons = map[step]string{}
	r.chunks = r.chunksOf(r.commands.stages)
	r.steps = r.commands.steps(r.chunks)
	outdated := r.upgrade(ctx)

	addEvents := func(s step, m stepRecord) {
		for _, file := range m.Files {
			// If consecutive chunks do the same thing to a file, keep only the last event, so that the list
			// stays short.
			events := r.events[string(file.Path)]
			if last := len(events) - 1; last >= 0 && events[last].step.stage == s.stage && events[last].Fate == file.Fate {
				events = events[:last]
			}
			r.events[string(file.Path)] = append(events, fileEvent{file, s})
		}
	}
	orphans := maps.Clone(r.records)
	for _, s := range r.steps {
		label := s.key()
		if m, known := r.records[label]; known {
			addEvents(s, m)
			delete(orphans, label)
			if r.old[s] = m; m.Running {
				delete(r.records, label)
			}
		}
	}
	for label, m := range orphans {
		addEvents(step{}, m)
		r.forget(label)
	}
	addEvents(step{}, r.ending)
	for _, s := range r.steps {
		if m, valid := r.records[s.key()]; valid && m.Sum != s.sum {
			r.drop(s, fmt.Sprintf("the stage %s has changed", naming.Quote(s.name)))
		} else if outdated[s] != "" {
			r.drop(s, outdated[s])
		}
	}
}

// drop deletes the records of a step and of all the steps that depend on it.
func (r *review) drop(s step, reason string) {
	if r.dropped[s] {
		return
	}
	r.dropped[s], r.reasons[s], r.reason = true, reason, cmp.Or(r.reason, reason)
	r.forget(s.key())
	follows := "it depends on " + naming.Quote(s.label(s.chunk))
	for _, consumer := range s.consumers {
		for _, next := range r.linked(s, consumer) {
			r.drop(next, follows)
		}
	}
}

// forget deletes the record with a label, if there is one.
func (r *review) forget(label string) {
	if m, valid := r.records[label]; valid {
		deletes := m.Opaque || slices.ContainsFunc(m.Files, func(f fileRecord) bool { return f.Fate == deleted })
		r.mayHaveDeleted = r.mayHaveDeleted || deletes && !m.Failed
		delete(r.records, label)
		r.updates[label] = nil
	}
}

// linked returns the steps of the stage other that s gives a token to, or takes one from.
func (r *review) linked(s step, other *stage) (steps []step) {
	switch {
	case other.role != roleChunk:
		return []step{{other, 0}}
	case s.role == roleChunk:
		return []step{{other, s.chunk}}
	}
	for n := range r.chunks {
		steps = append(steps, step{other, n})
	}
	return steps
}

// dropChanged drops the steps whose variables or files have changed since they ran.
func (r *review) dropChanged(ctx context.Context) {
	r.files = r.classify()
	for _, s := range r.steps {
		m, valid := r.records[s.key()]
		if !valid {
			continue
		}
		if name := r.commands.env.changed(s.stage, m.Variables); name != "" {
			r.drop(s, "$"+name+" has changed")
		} else if reason := cmp.Or(r.changedFile(ctx, s, m), r.newFile(s, m)); reason != "" {
			r.drop(s, reason)
		}
	}
}

// A fileClass describes a file's role in a name's run, as shown by its events and by the commands that
// mention it.
type fileClass struct {
	product      bool           // the name's steps made it, or may have
	stillProduct bool           // a step that has not been dropped made it
	removed      bool           // the name's steps delete it
	intermediate bool           // a step reads it and makes other files
	last         executor.Stamp // its stamp in its last event
}

func (r *review) classify() map[string]fileClass {
	files := map[string]fileClass{}
	for _, s := range r.steps {
		m, ended := r.old[s]
		makes := !ended || m.Failed || slices.ContainsFunc(m.Files, func(f fileRecord) bool { return f.Fate == made })
		for _, f := range m.Files {
			if k := files[string(f.Path)]; f.Fate == used && makes {
				k.intermediate = true
				files[string(f.Path)] = k
			}
		}
		if ended && !m.Running {
			continue
		}
		for path, a := range r.accessesOf(s) { // the step may have been interrupted, so rely on its command
			k := files[path]
			k.product, k.removed = k.product || a.has(replaces|appends), k.removed || a.has(removes)
			k.intermediate = k.intermediate || a.has(reads)
			files[path] = k
		}
	}
	for path, events := range r.events {
		k := files[path]
		for _, e := range events {
			k.product, k.removed = k.product || e.Fate.IsProduct(), k.removed || e.Fate.IsAny(deleted, consumed)
			k.last = e.Stamp
			k.stillProduct = k.stillProduct || e.Fate.IsProduct() && !r.dropped[e.step]
		}
		files[path] = k
	}
	return files
}

func (r *review) accessesOf(s step) map[string]access {
	return r.commands.accesses(r.commands.of(s, r.chunks).footprint)
}

// changedFile checks the files in a step's record. It returns the reason to drop the step, or "" if there is
// none.
func (r *review) changedFile(ctx context.Context, s step, m stepRecord) (reason string) {
	for i, f := range m.Files {
		path := string(f.Path)
		k := r.files[path]
		isInput := f.Fate.IsAny(input, adopted, consumed) && !k.stillProduct
		if !isInput && (f.Fate != made || m.Failed || k.intermediate || k.removed) {
			continue
		}
		now, exists := r.commands.stamp(path)
		switch {
		case !isInput:
			if !exists || hasLostWrites(path, k.last, now) {
				return naming.Quote(path) + " is lost"
			}
		case !exists:
			if f.Fate == input && !k.removed {
				return naming.Quote(path) + " is gone"
			}
		case now == f.Stamp && (f.Digest != "" || now.Settled()):
		case f.Fate == consumed && !r.accessesOf(s)[path].has(reads):
		case f.Digest == "" || r.commands.digest(ctx, path, now) != f.Digest:
			return naming.Quote(path) + " has changed"
		default: // only the stamp has changed: update it, so that the next run need not read the file
			m.Files[i].Stamp, r.updates[s.key()] = now, &m
		}
	}
	return ""
}

// newFile looks for a file that the step would read, and that did not exist when it ran. It returns the
// reason to drop the step, or "" if there is none.
func (r *review) newFile(s step, m stepRecord) (reason string) {
	accesses := r.accessesOf(s)
	for _, f := range m.Files {
		delete(accesses, string(f.Path))
	}
	for _, path := range slices.Sorted(maps.Keys(accesses)) {
		if a := accesses[path]; a.has(reads) && !r.files[path].product && r.mayBeData(path, a) {
			if _, exists := r.commands.stamp(path); exists {
				return naming.Quote(path) + " is new"
			}
		}
	}
	return ""
}

// mayBeData reports whether a word may name a data file. It excludes words like the 2 of "sort -k 2". It also
// excludes a flag file that all names only test for: creating one should let the failed names continue, and
// not rerun the finished ones.
func (r *review) mayBeData(path string, a access) bool {
	return a.has(matches|runs) || !r.commands.shared[path] || a.has(writes) && strings.ContainsAny(path, "./")
}
