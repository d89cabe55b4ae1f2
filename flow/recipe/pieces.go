package recipe

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tarai/tarai/internal/shared/naming"
)

// The pieces are the files that a split writes, one for each chunk. A split that runs again may write fewer
// pieces than before, and a count or a pattern would then mistake the old ones for new. So old pieces are
// removed first if the recipe is known to have made them. If others would be counted, the split fails.

// firstChunks is how many chunks are always examined, because some splits number their pieces from 1.
const firstChunks = 2

// addPieces adds to a split's accesses the pieces that it may write, which its command seldom names.
func (l *commandList) addPieces(accesses map[string]access) map[string]access {
	for path := range l.chunkFiles(firstChunks) {
		accesses[path] |= writes
	}
	for _, path := range l.counted() {
		accesses[path] |= writes
	}
	return accesses
}

// counted returns the files that the count's patterns match now. It is safe for concurrent use.
func (l *commandList) counted() (paths []string) {
	for _, s := range l.stages {
		if s.role != roleCount {
			continue
		}
		for _, m := range l.prepare(s, l.name, 0).mentions {
			if m.access.has(matches) && !l.shared[m.path] {
				paths = append(paths, l.glob(m.path)...)
			}
		}
	}
	return paths
}

// chunkFiles returns the paths that are specific to one chunk, each with that chunk's number. It does not
// need the count: it examines the first few chunks, and continues for as long as they name a file that
// exists. It is safe for concurrent use.
func (l *commandList) chunkFiles(few int) (numbered map[string]int) {
	numbered = map[string]int{}
	for _, s := range l.stages {
		if s.role != roleChunk {
			continue
		}
		next := l.accesses(l.prepare(s, l.name, 0).footprint)
		for n, more := 0, true; more && n < MaxChunks; n++ {
			named := next
			next, more = l.accesses(l.prepare(s, l.name, n+1).footprint), n+1 < few
			for path := range named {
				if next[path] == 0 {
					_, err := os.Stat(path)
					numbered[path], more = n, more || err == nil
				}
			}
		}
	}
	return numbered
}

// oldPieces returns the chunks' files to remove, if the split is going to run again. It includes a file only if
// the file is unchanged, and was created by steps of this name that are going to run again.
func (r *review) oldPieces() (old []string) {
	at := slices.IndexFunc(r.steps, func(s step) bool { return s.isSplit() && r.dropped[s] })
	if at < 0 {
		return nil
	}
	// A script may have moved or deleted a source that the command does not name. Its pieces may then be the
	// only copy of the data.
	split := r.steps[at]
	keepPieces := r.old[split].Opaque && !slices.ContainsFunc(r.old[split].Files, func(f fileRecord) bool {
		return f.Fate.IsAny(input, used, deleted) && !r.commands.shared[string(f.Path)]
	})
	paths := r.commands.counted()
	for path := range r.commands.chunkFiles(max(r.chunks, firstChunks)) {
		paths = append(paths, path)
	}
	for _, path := range paths {
		now, ours := r.commands.stamp(path)
		created, unchanged := false, false
		for _, e := range r.events[path] {
			ours = ours && e.Fate.IsProduct() && (e.step.stage == nil || r.dropped[e.step]) && (e.step != split || !keepPieces)
			created, unchanged = created || e.Created, unchanged || sameVersion(e.Stamp, now)
		}
		if ours && created && unchanged && isRegular(path) {
			old = append(old, path)
		}
	}
	slices.Sort(old)
	return slices.Compact(old)
}

func removeAll(paths []string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// checkPieces returns an error if the count would find a piece beyond the last that a split has just written.
func (l *commandList) checkPieces(split *observation) error {
	numbers, lastWritten, lastOld, old := l.chunkFiles(firstChunks), -1, -1, ""
	for _, path := range l.counted() {
		n, numbered := numbers[path]
		now, _ := l.stamp(path)
		switch {
		case !numbered:
		case !sameVersion(split.before[path], now):
			lastWritten = max(lastWritten, n)
		case n > lastOld:
			lastOld, old = n, path
		}
	}
	if lastWritten < 0 || lastOld <= lastWritten {
		return nil
	}
	return fmt.Errorf("it did not write %s, which would be counted as a chunk: remove the old pieces, or have the split do so first", naming.Quote(old))
}
