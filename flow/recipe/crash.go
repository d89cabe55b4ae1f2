package recipe

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/durable"
)

// The journal is synced, so after a power cut it may have a step's success while the disk lacks what the step wrote.
// A sync costs more than a short command does. So a small file that the step made anew is not synced: it can only
// turn out missing, shorter or older than its record, and the next run looks for that. Any other output is synced.

// needsSync reports whether a file must be synced before its record is written.
func (r record) needsSync(a access) bool {
	const small = 64 << 10 // a larger file may have been given its size first, and its content later
	path := string(r.Path)
	switch {
	case r.Fate == logged:
		return a.has(appends)
	case r.Fate == made && r.Created:
		return r.Stamp.Size > small || isFolder(path)
	default:
		return r.Fate.isAny(made, altered)
	}
}

// syncAll writes a file to disk, or a folder with those of its files that have changed since it had
// the stamp before. Another step may delete them meanwhile.
func syncAll(path string, before executor.Stamp) error {
	paths := []string{path}
	if isFolder(path) {
		for _, member := range membersOf(path) {
			member = filepath.Join(path, member)
			if stamp, err := executor.StampOf(member); err == nil && stamp.Changed >= before.Changed && isRegular(member) {
				paths = append(paths, member)
			}
		}
	}
	if now, _ := executor.StampOf(path); now.Inode != before.Inode { // so its folder has a new entry
		paths = append(paths, filepath.Dir(path))
	}
	for _, path := range paths {
		if err := durable.SyncWritten(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// hasLostWrites reports whether a file is as a power cut may leave one that was not synced: empty, cut
// short with no write since, or the older file that it was to replace. Any other change is the user's edit.
func hasLostWrites(path string, before, now executor.Stamp) bool {
	cutShort := now.Size < before.Size && (now.Size == 0 || now.Modified <= before.Modified)
	older := now.Changed < before.Changed && !sameVersion(before, now)
	return cutShort && !isFolder(path) || older && isRegular(path) // a link to an older file is the user's doing
}
