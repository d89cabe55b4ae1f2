package recipe

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/localpath"
)

// After a power cut, the journal may record a step's success while the disk lacks what the step wrote.
// Syncing every output would prevent that, but a sync takes longer than a short command. So a small file that
// the step created is not synced. A power cut can only leave such a file missing, shorter or older than its
// record, and the next run checks for that. Every other output is synced.

// needsSync reports whether a file must be synced before its record is written.
func needsSync(r fileRecord, a access) bool {
	const small = 64 << 10 // a larger file may have been given its size first, and its content later
	path := string(r.Path)
	switch {
	case r.Fate == logged:
		return a.has(appends)
	case r.Fate == made && r.Created:
		return r.Stamp.Size > small || localpath.IsFolder(path)
	default:
		return r.Fate.IsAny(made, altered)
	}
}

// syncAll syncs a file, or a folder and those of its files that have changed since the stamp before was
// taken. It ignores files that another step deletes meanwhile.
func syncAll(path string, before executor.Stamp) error {
	paths := []string{path}
	if localpath.IsFolder(path) {
		for _, member := range steprecord.MembersOf(path) {
			member = filepath.Join(path, member)
			if stamp, err := executor.StampOf(member); err == nil && stamp.Changed >= before.Changed && isRegular(member) {
				paths = append(paths, member)
			}
		}
	}
	if now, _ := executor.StampOf(path); now.Inode != before.Inode { // the file is new, so its folder has changed too
		paths = append(paths, filepath.Dir(path))
	}
	for _, path := range paths {
		if err := durable.SyncWritten(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// hasLostWrites reports whether a file looks as an unsynced one may after a power cut: it is empty, it is
// shorter with no later write, or it is the older file that it should have replaced. Any other change is
// taken to be the user's edit. A folder is synced, so it counts only if all its files have gone.
func hasLostWrites(path string, before, now executor.Stamp) bool {
	if now.Size < before.Size && localpath.IsFolder(path) {
		return len(steprecord.MembersOf(path)) == 0
	}
	cutShort := now.Size < before.Size && (now.Size == 0 || now.Modified <= before.Modified)
	older := now.Changed < before.Changed && !sameVersion(before, now)
	return cutShort || older && isRegular(path) // only the user would make it a link to an older file
}
