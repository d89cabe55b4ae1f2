package recipe

import (
	"context"
	"maps"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
)

// The first version of a mark has no files, no variables and no time. Such a mark adopts the files
// that its command names as they are now, unless one is newer than the journal's last write then.

// upgradeKey has the stamp that the journal had before any mark of the present version was written to it.
const upgradeKey = "recipe-upgrade"

// openJournal opens the batch's journal, and finds out when marks of the first version were last written.
func (b *batch) openJournal(dir string) (err error) {
	found, absent := executor.StampOf(journal.Path(dir))
	if b.journal, err = journal.Open(dir, false); err != nil || absent != nil {
		return err
	}
	stored, err := journal.Get[executor.Stamp](b.journal, upgradeKey)
	if b.lastOldWrite = found; stored != nil {
		b.lastOldWrite = *stored
	} else if err == nil {
		err = b.journal.Put(map[string]any{upgradeKey: found})
	}
	if err != nil {
		_ = b.journal.Close() // the first error says more
	}
	return err
}

// isNewer reports whether a file was written, or moved into place, after the old marks were.
func (b *batch) isNewer(file executor.Stamp) bool {
	copied := b.lastOldWrite.Changed != b.lastOldWrite.Modified // and then the files were too
	return file.Modified > b.lastOldWrite.Modified || !copied && file.Changed > b.lastOldWrite.Changed
}

// upgrade brings the marks to the present version, and returns why some of their steps must run again.
func (r *review) upgrade(ctx context.Context) (outdated map[step]string) {
	isOld := func(s step) bool { m, known := r.marks[s.key()]; return known && m.Version == 0 }
	if !slices.ContainsFunc(r.steps, isOld) {
		return nil
	}
	u := upgrader{review: r, all: map[string]access{}, namers: map[string]int{}, earlier: map[string]bool{}}
	for _, s := range r.steps {
		c := r.commands.of(s, r.chunks)
		u.blind = u.blind || c.opaque || slices.ContainsFunc(c.mentions, func(m mention) bool { return m.access.has(removes) && m.access.has(matches) })
		for path, a := range r.commands.accesses(c.footprint) {
			u.all[path] |= a
			u.namers[path]++
		}
	}
	outdated = map[step]string{}
	for _, s := range r.steps {
		if isOld(s) {
			m := r.marks[s.key()]
			outdated[s] = u.adopt(ctx, s, &m)
			r.marks[s.key()], r.updates[s.key()] = m, &m
		}
	}
	return outdated
}

type upgrader struct {
	*review
	all     map[string]access // of all the steps together
	namers  map[string]int    // how many steps name each path
	blind   bool              // some step may delete files that it does not name
	earlier map[string]bool   // the paths of the steps that have been upgraded
}

// adopt fills in a mark, and returns why its step must run again, if it must.
func (u *upgrader) adopt(ctx context.Context, s step, m *mark) (reason string) {
	c, accesses := u.commands.of(s, u.chunks), u.accessesOf(s)
	for _, pattern := range c.mentions {
		if pattern.access.has(matches) && len(u.commands.glob(pattern.path)) == 0 { // it stands for what it used to match
			accesses[pattern.path] = accesses[pattern.path].then(pattern.access)
		}
	}
	m.Version, m.Opaque, m.Variables = markVersion, c.opaque, u.commands.env.parameters(s.stage)
	now := u.commands.observe(snapshot{}, accesses)
	// A stage that has no file of its own may work in place.
	inPlace := m.Sum != s.sum && !m.Failed && !slices.ContainsFunc(slices.Collect(maps.Keys(now)), func(path string) bool {
		return accesses[path].has(writes) && !u.earlier[path] && !u.commands.shared[path]
	})
	for _, path := range slices.Sorted(maps.Keys(accesses)) {
		a := accesses[path]
		stamp, exists := now[path]
		f := record{Path: rawPath(path), Fate: adopted, Stamp: stamp, Tested: a.has(tests)}
		switch {
		case !exists && (m.Failed || u.commands.shared[path] || !a.has(writes) && (a != reads || u.earlier[path])):
			continue
		case !exists && (u.blind || u.namers[path] > 1 || a != writes|replaces):
			// It may have been an intermediate, or be no file at all.
		case a.has(writes) && a.has(replaces):
			f.Fate = made
		case a.has(appends | logs):
			f.Fate = logged
		case !a.has(reads | prints):
			continue
		case inPlace && a.has(writes) && u.earlier[path] && !u.commands.shared[path]:
			f.Fate = altered
		case u.all[path].has(appends) || u.all[path].has(writes|logs) && u.all[path].has(replaces) && !u.all[path].has(removes):
			f.Fate = used
		case u.commands.isNewer(stamp):
			reason = naming.Quote(path) + " has changed"
		default:
			if f.Digest = u.commands.digest(ctx, path, stamp); len(s.in) == 0 && (!a.has(writes) || a.has(matches)) {
				f.Fate = input // since no step comes before, and this one would not write it
			}
		}
		m.Files = append(m.Files, f)
	}
	for path := range accesses {
		u.earlier[path] = true
	}
	if !m.Failed && c.piped && u.readNothing(accesses, now) {
		reason = "a pipeline of " + naming.Quote(s.name) + " may have failed unnoticed"
	}
	return reason
}

// readNothing reports whether a step has next to no output, and names a missing file that no step deletes.
// Pipelines were judged by their last command, so that is what a failed one has left.
func (u *upgrader) readNothing(accesses map[string]access, now snapshot) bool {
	const compressedNothing = 32 // bytes
	missing, empty := false, false
	for path, a := range accesses {
		stamp, exists := now[path]
		switch {
		case exists && a.has(replaces) && a.has(writes):
			if empty = stamp.Size <= compressedNothing; !empty {
				return false
			}
		case !exists && a.has(reads) && !a.has(removes|tests) && u.namers[path] <= 1 && !u.commands.shared[path] && path != u.commands.name:
			missing = true
		}
	}
	return missing && empty
}
