package recipe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/sched"
)

// A fileTracker observes the files of one name before and after each step, to find out their fates.
type fileTracker struct {
	commands *commandList
	began    snapshot // the files before the first step ran

	mu      sync.Mutex
	records map[string][]fileRecord // from the steps whose records are valid, by path
	opaque  bool                    // one of those steps has an opaque footprint
}

// newFileTracker takes a snapshot of the files that the name's commands mention. It must be called before any
// of them runs.
func newFileTracker(commands *commandList, h *history) *fileTracker {
	l := &fileTracker{commands: commands, began: snapshot{}, records: map[string][]fileRecord{}}
	for _, m := range h.records {
		l.add(m)
	}
	for _, r := range h.ending.Files {
		if r.Fate == made {
			l.add(stepRecord{Files: []fileRecord{r}})
		}
	}
	for _, s := range commands.stages {
		commands.observe(l.began, commands.accesses(commands.of(step{s, 0}, 1).footprint))
	}
	commands.observe(l.began, l.commands.addPieces(map[string]access{}))
	return l
}

// add takes in the files of a step's record. The caller must hold mu.
func (l *fileTracker) add(m stepRecord) {
	l.opaque = l.opaque || m.Opaque
	for _, r := range m.Files {
		// Skip repeats, since every chunk may read the same file.
		if known := l.records[string(r.Path)]; len(known) == 0 || known[len(known)-1] != r {
			l.records[string(r.Path)] = append(known, r)
		}
	}
}

// has reports whether any record of a path has a fate for which is returns true. The caller must hold mu.
func (l *fileTracker) has(path string, is func(fate) bool) bool {
	return slices.ContainsFunc(l.records[path], func(r fileRecord) bool { return is(r.Fate) })
}

// An observation is the state of a step's files just before the step ran.
type observation struct {
	*command
	splits   bool // the step is the split of a splitjoin
	accesses map[string]access
	before   snapshot
	original map[string]bool
}

// beforeStep prepares a step's command and observes its files.
func (l *fileTracker) beforeStep(s step, chunks int) *observation {
	l.mu.Lock()
	c := l.commands.of(s, chunks)
	l.mu.Unlock()
	w := &observation{command: c, splits: s.isSplit(), accesses: l.commands.accesses(c.footprint), original: map[string]bool{}}
	if w.splits {
		l.commands.addPieces(w.accesses)
	}
	w.before = l.commands.observe(snapshot{}, w.accesses)
	l.mu.Lock()
	defer l.mu.Unlock()
	for path, stamp := range w.before {
		first, existed := l.began[path]
		w.original[path] = existed && sameVersion(first, stamp) && !l.has(path, fate.IsProduct)
	}
	return w
}

// atRisk returns records of the original files that the step may delete after reading them.
func (w *observation) atRisk() (records []fileRecord) {
	for path, a := range w.accesses {
		if w.original[path] && a.has(removes) && a.has(reads) {
			records = append(records, fileRecord{Path: rawPath(path), Fate: consumed})
		}
	}
	return records
}

// afterStep takes in the record of a step that has ended.
func (l *fileTracker) afterStep(m stepRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(m)
}

// fates observes a step's files again when it has ended, and returns what happened to them. It also syncs the
// files whose loss in a crash the next run could not detect. It is safe for concurrent use.
func (l *commandList) fates(ctx context.Context, w *observation) (files []fileRecord, err error) {
	for path, a := range l.accesses(w.footprint) { // its patterns may match new files
		w.accesses[path] |= a
	}
	if w.splits {
		l.addPieces(w.accesses)
	}
	after := l.observe(snapshot{}, w.accesses)
	for _, path := range slices.Sorted(maps.Keys(w.accesses)) {
		a := w.accesses[path]
		_, existed := w.before[path]
		r := fileRecord{Path: rawPath(path), Fate: w.fateOf(path, after), Stamp: after[path], Tested: a.has(tests)}
		switch r.Fate {
		case "":
			continue
		case input:
			sched.Blocking(ctx, func() { r.Digest = l.digest(ctx, path, r.Stamp) })
		case made:
			isPiece := w.splits && !w.opaque && a == writes // the split does not name it, so has not read it
			r.Created = !existed || a.has(replaces) || isPiece
		}
		if needsSync(r, a) {
			sched.Blocking(ctx, func() { err = cmp.Or(err, syncAll(path, w.before[path])) })
		}
		files = append(files, r)
	}
	return files, err
}

// fateOf returns the fate of a file, or "" if the file has nothing to do with the step.
func (w *observation) fateOf(path string, after snapshot) fate {
	a, original := w.accesses[path], w.original[path]
	before, existed := w.before[path]
	now, exists := after[path]
	changed := !existed || !sameVersion(before, now)
	switch {
	case !existed && !exists:
		return ""
	case !exists && original:
		return consumed
	case !exists:
		return deleted
	case a.has(appends|logs) && !a.has(writes):
		return logged
	case a.has(writes) && a.has(replaces):
		return made
	case changed && a.has(writes) && existed && !original:
		return altered
	case changed && a.has(writes):
		return made
	case !a.has(reads | prints):
		return ""
	case original && !changed:
		return input
	default:
		return used
	}
}

// ending returns the record for the ending label: the changes to the name's files that no step has recorded. A
// program may create or delete files that only other stages name.
func (l *fileTracker) ending(earlier stepRecord, chunks int) (m stepRecord) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.commands.stages) == 1 {
		return m
	}
	named := map[string]access{}
	for _, s := range l.commands.steps(min(chunks, 1)) {
		maps.Copy(named, l.commands.accesses(l.commands.of(s, chunks).footprint))
	}
	for path := range l.records {
		named[path] = reads
	}
	madeEarlier := map[rawPath]bool{}
	for _, r := range earlier.Files {
		madeEarlier[r.Path] = r.Fate == made
	}
	now := l.commands.observe(snapshot{}, named)
	for _, path := range slices.Sorted(maps.Keys(named)) {
		first, existed := l.began[path]
		stamp, exists := now[path]
		recorded := len(l.records[path]) > 0
		switch {
		case !exists && recorded:
			m.Files = append(m.Files, fileRecord{Path: rawPath(path), Fate: deleted})
		case exists && l.has(path, fate.IsProduct) && stamp.Size < l.records[path][len(l.records[path])-1].Stamp.Size:
			// A later step has shortened the file. Record its new size, or it would look truncated by a
			// crash.
			m.Files = append(m.Files, fileRecord{Path: rawPath(path), Fate: made, Stamp: stamp})
		case !exists || !madeEarlier[rawPath(path)] && (existed && sameVersion(first, stamp) || l.has(path, fate.IsProduct)):
		case recorded && !l.opaque && !madeEarlier[rawPath(path)] && !localpath.IsFolder(path):
			// No command can have changed this input, so the user did. Record nothing, so that the next run
			// sees the change.
		default:
			m.Files = append(m.Files, fileRecord{Path: rawPath(path), Fate: made})
		}
	}
	return m
}
