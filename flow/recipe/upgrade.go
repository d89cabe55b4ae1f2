package recipe

import (
	"context"
	"maps"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A step record of version 0 has no files, no variables and no time. This file upgrades such a record: it
// adopts the files that the step's command names, in their current state. If one of those files is newer than
// the last write to the old journal, the step runs again. A record of version 2 lacks only its description.

// loadLastOldWrite sets b.lastOldWrite. No record of version 0 is newer than that stamp.
func (b *batch) loadLastOldWrite() error {
	stamp, err := journal.Get[executor.Stamp](b.journal, journal.LastOldWriteKey)
	if stamp != nil {
		b.lastOldWrite = *stamp
	}
	return err
}

// describeOld brings the valid records of version 2 to the present version. Their stages have not changed, so
// their commands are known.
func (r *review) describeOld() {
	for _, s := range r.steps {
		if m, valid := r.records[s.key()]; valid && m.Version == undescribedVersion {
			m.Version, m.Description = steprecord.Version, r.commands.describe(s, r.commands.of(s, r.chunks))
			r.records[s.key()], r.updates[s.key()] = m, &m
		}
	}
}

const undescribedVersion = 2

// isNewer reports whether a file was written or renamed after the last record of version 0.
func (b *batch) isNewer(file executor.Stamp) bool {
	copied := b.lastOldWrite.Changed != b.lastOldWrite.Modified // if the journal was copied, so were the files
	return file.Modified > b.lastOldWrite.Modified || !copied && file.Changed > b.lastOldWrite.Changed
}

// upgrade converts the records of version 0. It returns the reason for each of their steps that must run
// again.
func (r *review) upgrade(ctx context.Context) (outdated map[step]string) {
	isOld := func(s step) bool { m, known := r.records[s.key()]; return known && m.Version == 0 }
	if !slices.ContainsFunc(r.steps, isOld) {
		return nil
	}
	u := upgrader{review: r, all: map[string]access{}, namedBy: map[string]int{}, earlier: map[string]bool{}}
	for _, s := range r.steps {
		c := r.commands.of(s, r.chunks)
		u.deletesUnnamed = u.deletesUnnamed || c.opaque || slices.ContainsFunc(c.mentions, func(m mention) bool { return m.access.has(removes) && m.access.has(matches) })
		for path, a := range r.commands.accesses(c.footprint) {
			u.all[path] |= a
			u.namedBy[path]++
		}
	}
	outdated = map[step]string{}
	for _, s := range r.steps {
		if isOld(s) {
			m := r.records[s.key()]
			outdated[s] = u.adopt(ctx, s, &m)
			r.records[s.key()], r.updates[s.key()] = m, &m
		}
	}
	return outdated
}

// An upgrader converts the records of one name.
type upgrader struct {
	*review
	all            map[string]access // the accesses of all the steps together
	namedBy        map[string]int    // how many steps name each path
	deletesUnnamed bool              // some step may delete files that it does not name
	earlier        map[string]bool   // the paths that the steps upgraded so far name
}

// adopt fills in a record's files and variables. It returns the reason why the step must run again, or "".
func (u *upgrader) adopt(ctx context.Context, s step, m *stepRecord) (reason string) {
	c, accesses := u.commands.of(s, u.chunks), u.accessesOf(s)
	for _, pattern := range c.mentions {
		// A pattern that matches nothing is recorded itself, to represent the files that it used to match.
		if pattern.access.has(matches) && len(u.commands.glob(pattern.path)) == 0 {
			accesses[pattern.path] = accesses[pattern.path].then(pattern.access)
		}
	}
	m.Version, m.Opaque, m.Variables = undescribedVersion, c.opaque, u.commands.env.parameters(s.stage)
	now := u.commands.observe(snapshot{}, accesses)
	// A changed stage that writes no file of its own may have altered an earlier step's file.
	inPlace := m.Sum != s.sum && !m.Failed && !slices.ContainsFunc(slices.Collect(maps.Keys(now)), func(path string) bool {
		return accesses[path].has(writes) && !u.earlier[path] && !u.commands.shared[path]
	})
	for _, path := range slices.Sorted(maps.Keys(accesses)) {
		a := accesses[path]
		stamp, exists := now[path]
		f := fileRecord{Path: rawPath(path), Fate: adopted, Stamp: stamp, Tested: a.has(tests)}
		switch {
		case !exists && (m.Failed || u.commands.shared[path] || !a.has(writes) && (a != reads || u.earlier[path])):
			continue
		case !exists && (u.deletesUnnamed || u.namedBy[path] > 1 || a != writes|replaces):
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
				f.Fate = input // no earlier step can have made it, and this one would not write it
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

// readNothing reports whether a step's outputs are almost empty, and it names a missing file that no step
// deletes. That is the trace of a failed pipeline. A record of version 0 may show it as a success, because
// only the pipeline's last command was checked.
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
		case !exists && a.has(reads) && !a.has(removes|tests) && u.namedBy[path] <= 1 && !u.commands.shared[path] && path != u.commands.name:
			missing = true
		}
	}
	return missing && empty
}
