package recipe

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/sched"
)

// A record says what became of a file that a step names.
type record struct {
	Path    rawPath        `json:"path"`
	Fate    fate           `json:"fate"`
	Stamp   executor.Stamp `json:"stamp,omitzero"`    // when the step ended
	Digest  string         `json:"digest,omitempty"`  // of an input
	Tested  bool           `json:"tested,omitempty"`  // the command asks whether it exists
	Created bool           `json:"created,omitempty"` // nothing in it is older than the step
}

// A file is original if it was there, as it is, before the name began, and no step that stands has made it.
type fate string

const (
	input    fate = "input"    // it is original, and the step left it alone
	consumed fate = "consumed" // it was original, and the step deleted it
	used     fate = "used"     // an earlier step made it, and this one left it alone
	altered  fate = "altered"  // an earlier step made it, and this one wrote to it
	deleted  fate = "deleted"  // an earlier step made it, and this one deleted it
	made     fate = "made"
	logged   fate = "logged"  // the step appended to it, or sent its standard error there
	adopted  fate = "adopted" // the step ran before files were recorded; see upgrade.go
)

func (f fate) isAny(fates ...fate) bool { return slices.Contains(fates, f) }

// isProduct reports whether the fate shows that the name's own steps made the file.
func (f fate) isProduct() bool { return f.isAny(used, altered, made, logged) }

// A rawPath is stored with escapes, because JSON would change bytes that are not UTF-8.
type rawPath string

func (p rawPath) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(p))), nil }

func (p *rawPath) UnmarshalText(text []byte) error {
	path, err := url.PathUnescape(string(text))
	*p = rawPath(path)
	return err
}

// A ledger watches the files of one name while its steps run.
type ledger struct {
	commands *commandList
	began    snapshot

	mu      sync.Mutex
	records map[string][]record // of the steps that stand, by path
	opaque  bool                // one of those steps is
}

// newLedger looks at the files that the name's commands mention, before any runs.
func newLedger(commands *commandList, h *history) *ledger {
	l := &ledger{commands: commands, began: snapshot{}, records: map[string][]record{}}
	for _, m := range h.marks {
		l.add(m)
	}
	for _, r := range h.ending.Files {
		if r.Fate == made {
			l.add(mark{Files: []record{r}})
		}
	}
	for _, s := range commands.stages {
		commands.observe(l.began, commands.accesses(commands.of(step{s, 0}, 1).footprint))
	}
	commands.observe(l.began, l.commands.addPieces(map[string]access{}))
	return l
}

// add needs mu.
func (l *ledger) add(m mark) {
	l.opaque = l.opaque || m.Opaque
	for _, r := range m.Files {
		// All the chunks may read one file, and one such record says as much.
		if known := l.records[string(r.Path)]; len(known) == 0 || known[len(known)-1] != r {
			l.records[string(r.Path)] = append(known, r)
		}
	}
}

// has needs mu.
func (l *ledger) has(path string, is func(fate) bool) bool {
	return slices.ContainsFunc(l.records[path], func(r record) bool { return is(r.Fate) })
}

// A watch is what was seen of a step's files before it ran.
type watch struct {
	*command
	splits   bool
	accesses map[string]access
	before   snapshot
	original map[string]bool
}

// watch is called before a step runs.
func (l *ledger) watch(s step, chunks int) *watch {
	l.mu.Lock()
	c := l.commands.of(s, chunks)
	l.mu.Unlock()
	w := &watch{command: c, splits: s.isSplit(), accesses: l.commands.accesses(c.footprint), original: map[string]bool{}}
	if w.splits {
		l.commands.addPieces(w.accesses)
	}
	w.before = l.commands.observe(snapshot{}, w.accesses)
	l.mu.Lock()
	defer l.mu.Unlock()
	for path, stamp := range w.before {
		first, existed := l.began[path]
		w.original[path] = existed && sameVersion(first, stamp) && !l.has(path, fate.isProduct)
	}
	return w
}

// atRisk returns records of the original files that the step may delete after reading them.
func (w *watch) atRisk() (records []record) {
	for path, a := range w.accesses {
		if w.original[path] && a.has(removes) && a.has(reads) {
			records = append(records, record{Path: rawPath(path), Fate: consumed})
		}
	}
	return records
}

// settle is called when a step has ended, and puts in its mark what became of its files.
// It syncs those that the next run could not tell from whole ones after a crash.
func (l *ledger) settle(ctx context.Context, w *watch, m *mark) (err error) {
	for path, a := range l.commands.accesses(w.footprint) { // its patterns may match more now
		w.accesses[path] |= a
	}
	if w.splits {
		l.commands.addPieces(w.accesses)
	}
	after := l.commands.observe(snapshot{}, w.accesses)
	m.Opaque, m.Files = w.opaque, nil
	for _, path := range slices.Sorted(maps.Keys(w.accesses)) {
		a := w.accesses[path]
		_, existed := w.before[path]
		r := record{Path: rawPath(path), Fate: w.fateOf(path, after), Stamp: after[path], Tested: a.has(tests)}
		switch r.Fate {
		case "":
			continue
		case input:
			sched.Blocking(ctx, func() { r.Digest = l.commands.digest(ctx, path, r.Stamp) })
		case made:
			isPiece := w.splits && !w.opaque && a == writes // so the split, which does not name it, has not read it
			r.Created = !existed || a.has(replaces) || isPiece
		}
		if r.needsSync(a) {
			sched.Blocking(ctx, func() { err = cmp.Or(err, syncAll(path, w.before[path])) })
		}
		m.Files = append(m.Files, r)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(*m)
	return err
}

// fateOf returns "" for a file that has nothing to do with the step.
func (w *watch) fateOf(path string, after snapshot) fate {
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

// ending returns what has happened to the name's files that no step has recorded, since
// a program may make or delete files that only other stages name.
func (l *ledger) ending(earlier mark, chunks int) (m mark) {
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
			m.Files = append(m.Files, record{Path: rawPath(path), Fate: deleted})
		case exists && l.has(path, fate.isProduct) && stamp.Size < l.records[path][len(l.records[path])-1].Stamp.Size:
			m.Files = append(m.Files, record{Path: rawPath(path), Fate: made, Stamp: stamp}) // or it would look truncated
		case !exists || !madeEarlier[rawPath(path)] && (existed && sameVersion(first, stamp) || l.has(path, fate.isProduct)):
		case recorded && !l.opaque && !madeEarlier[rawPath(path)] && !isFolder(path):
			// No command can have changed this input, so the user did, and the next run is to see that.
		default:
			m.Files = append(m.Files, record{Path: rawPath(path), Fate: made})
		}
	}
	return m
}
