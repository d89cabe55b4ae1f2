package recipe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// A review decides which of a name's marks still stand, before any of its steps runs.
//
// A step is dropped, with all that follow it, if its stage, a variable or an input has changed or
// a result is lost. Then the steps that made what the dropped ones need are dropped too; see restore.go.
type review struct {
	*history // whose marks are those that still stand
	commands *commandList
	chunks   int
	steps    []step
	old      map[step]mark      // all that the journal had
	events   map[string][]event // by path
	dropped  map[step]bool
	updates  map[string]*mark // for the journal, by label

	mayHaveDeleted bool   // a success that no longer stands could have deleted files
	reason         string // for the first step that was dropped
	refusal        string // why the name cannot be brought up to date
}

// An event is a record, with its step. That has no stage if it is the ending's, or has left the recipe.
type event struct {
	record
	step step
}

// review brings a name's history up to date, in the journal too, unless the result has a refusal.
func (h *history) review(ctx context.Context, commands *commandList) (*review, error) {
	r := &review{history: h, commands: commands}
	if len(h.marks) == 0 {
		h.finished, h.ending = false, mark{}
		return r, nil
	}
	var err error
	sched.Blocking(ctx, func() {
		r.read(ctx)
		r.dropChanged(ctx)
		if r.dropMakers(); r.refusal == "" && ctx.Err() == nil {
			err = r.removeOldChunks()
		}
	})
	if err = cmp.Or(context.Cause(ctx), err); err != nil || r.refusal != "" {
		return r, err
	}
	if h.finished && len(r.pending()) > 0 {
		h.finished, r.updates[finishedLabel], r.reason = false, nil, cmp.Or(r.reason, "the recipe has a new stage")
	}
	if len(h.marks) == 0 {
		h.ending, r.updates[endingLabel] = mark{}, nil
	}
	return r, h.note(ctx, r.updates)
}

// read matches the marks with the steps of today's recipe, and lists the events of each file.
func (r *review) read(ctx context.Context) {
	r.old, r.events, r.dropped, r.updates = map[step]mark{}, map[string][]event{}, map[step]bool{}, map[string]*mark{}
	r.chunks = r.chunksOf(r.commands.stages)
	r.steps = r.commands.steps(r.chunks)
	outdated := r.upgrade(ctx)

	note := func(s step, m mark) {
		for _, file := range m.Files {
			// Of the chunks that do the same to one file the last stands for all, so that the list stays short.
			events := r.events[string(file.Path)]
			if last := len(events) - 1; last >= 0 && events[last].step.stage == s.stage && events[last].Fate == file.Fate {
				events = events[:last]
			}
			r.events[string(file.Path)] = append(events, event{file, s})
		}
	}
	orphans := maps.Clone(r.marks)
	for _, s := range r.steps {
		label := s.key()
		if m, known := r.marks[label]; known {
			note(s, m)
			delete(orphans, label)
			if r.old[s] = m; m.Running {
				delete(r.marks, label)
			}
		}
	}
	for label, m := range orphans {
		note(step{}, m)
		r.forget(label)
	}
	note(step{}, r.ending)
	for _, s := range r.steps {
		if m, stands := r.marks[s.key()]; stands && m.Sum != s.sum {
			r.drop(s, fmt.Sprintf("the stage %s has changed", naming.Quote(s.name)))
		} else if outdated[s] != "" {
			r.drop(s, outdated[s])
		}
	}
}

// drop forgets a step and all that follow it.
func (r *review) drop(s step, reason string) {
	if r.dropped[s] {
		return
	}
	r.dropped[s], r.reason = true, cmp.Or(r.reason, reason)
	r.forget(s.key())
	for _, taker := range s.takers {
		for _, next := range r.linked(s, taker) {
			r.drop(next, reason)
		}
	}
}

// forget deletes a mark, if it stands.
func (r *review) forget(label string) {
	if m, stands := r.marks[label]; stands {
		deletes := m.Opaque || slices.ContainsFunc(m.Files, func(f record) bool { return f.Fate == deleted })
		r.mayHaveDeleted = r.mayHaveDeleted || deletes && !m.Failed
		delete(r.marks, label)
		r.updates[label] = nil
	}
}

// linked returns the steps of a stage that s gives a token to, or takes one from.
func (r *review) linked(s step, other *stage) (steps []step) {
	switch {
	case other.role != chunk:
		return []step{{other, 0}}
	case s.role == chunk:
		return []step{{other, s.chunk}}
	}
	for n := range r.chunks {
		steps = append(steps, step{other, n})
	}
	return steps
}

// dropChanged drops the steps whose variables or files are not as they left them.
func (r *review) dropChanged(ctx context.Context) {
	files := r.classify()
	for _, s := range r.steps {
		m, stands := r.marks[s.key()]
		if !stands {
			continue
		}
		if name := r.commands.env.changed(s.stage, m.Variables); name != "" {
			r.drop(s, "$"+name+" has changed")
		} else if reason := cmp.Or(r.changedFile(ctx, s, m, files), r.newFile(s, m, files)); reason != "" {
			r.drop(s, reason)
		}
	}
}

// A kind is what the events of a file, and the commands that mention it, show it to be.
type kind struct {
	product      bool           // the name's steps made it, or may have
	stillProduct bool           // and those steps have not changed
	removed      bool           // the name's steps delete it
	intermediate bool           // a step reads it and makes other files
	last         executor.Stamp // as the name left it
}

func (r *review) classify() map[string]kind {
	files := map[string]kind{}
	for _, s := range r.steps {
		m, ended := r.old[s]
		makes := !ended || m.Failed || slices.ContainsFunc(m.Files, func(f record) bool { return f.Fate == made })
		for _, f := range m.Files {
			if k := files[string(f.Path)]; f.Fate == used && makes {
				k.intermediate = true
				files[string(f.Path)] = k
			}
		}
		if ended && !m.Running {
			continue
		}
		for path, a := range r.accessesOf(s) { // it may have been cut short
			k := files[path]
			k.product, k.removed = k.product || a.has(replaces|appends), k.removed || a.has(removes)
			k.intermediate = k.intermediate || a.has(reads)
			files[path] = k
		}
	}
	for path, events := range r.events {
		k := files[path]
		for _, e := range events {
			k.product, k.removed = k.product || e.Fate.isProduct(), k.removed || e.Fate.isAny(deleted, consumed)
			k.last = e.Stamp
			k.stillProduct = k.stillProduct || e.Fate.isProduct() && !r.dropped[e.step]
		}
		files[path] = k
	}
	return files
}

func (r *review) accessesOf(s step) map[string]access {
	return r.commands.accesses(r.commands.of(s, r.chunks).footprint)
}

// changedFile says which of the files in a mark is not as it should be, if any is.
func (r *review) changedFile(ctx context.Context, s step, m mark, files map[string]kind) (reason string) {
	for i, f := range m.Files {
		path := string(f.Path)
		k := files[path]
		isInput := f.Fate.isAny(input, adopted, consumed) && !k.stillProduct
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
		default: // so that the next run need not read it
			m.Files[i].Stamp, r.updates[s.key()] = now, &m
		}
	}
	return ""
}

// newFile says which file a step would find now and did not then, if there is one.
func (r *review) newFile(s step, m mark, files map[string]kind) (reason string) {
	accesses := r.accessesOf(s)
	for _, f := range m.Files {
		delete(accesses, string(f.Path))
	}
	for _, path := range slices.Sorted(maps.Keys(accesses)) {
		if a := accesses[path]; a.has(reads) && !files[path].product && r.mayBeData(path, a) {
			if _, exists := r.commands.stamp(path); exists {
				return naming.Quote(path) + " is new"
			}
		}
	}
	return ""
}

// mayBeData tells a word that may be a file of data from one like the 2 of "sort -k 2", and from a
// flag that all names only test for, whose coming lets the names that failed go on.
func (r *review) mayBeData(path string, a access) bool {
	return a.has(matches|runs) || !r.commands.shared[path] || a.has(writes) && strings.ContainsAny(path, "./")
}
