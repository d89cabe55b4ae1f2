package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/localpath"
)

// A journal in format 1 has no log, and no record of its root. Its other records mean the same in format 2,
// provided that the origin is where the project was when they were written.

// LastOldWriteKey holds the [executor.Stamp] that a journal in format 1 had before this version first wrote to
// it. Recipes need it, because their oldest records have no times.
const LastOldWriteKey = "recipe-upgrade"

// migrate brings a database in format 1 to the present format, in one transaction.
func (j *Journal) migrate() error {
	changes, err := j.migration()
	if err == nil && changes != nil {
		_, err = j.db.commit(changes)
	}
	return err
}

// migrateInMemory is migrate for a snapshot.
func (j *Journal) migrateInMemory() error {
	j.db.found, _ = executor.StampOf(j.path) // it has just been copied
	changes, err := j.migration()
	j.remember(changes)
	return err
}

// migration returns the changes that bring the database to the present format, or nil if it is in that format.
func (j *Journal) migration() ([]change, error) {
	switch found, err := j.db.text(formatKey); {
	case err != nil || found == format:
		return nil, err
	case found != "1":
		return nil, fmt.Errorf("it is in format %q, and this program knows formats 1 and %s", found, format)
	}
	v, err := j.viewpoint()
	if err != nil {
		return nil, err
	}
	l := v.newLocation()
	origin, err := j.inferOrigin(l)
	if err != nil {
		return nil, err
	}
	l.Origin = cmp.Or(rawPath(origin), l.Origin)
	values := map[string]any{formatKey: json.Number(format), locationKey: l}
	if stamp, err := j.db.text(LastOldWriteKey); err != nil {
		return nil, err
	} else if stamp == "" {
		values[LastOldWriteKey] = j.db.found
	}
	return encode(values)
}

// An oldSuccess is what inferOrigin needs of an app's record in format 1.
type oldSuccess struct {
	Began           time.Time
	Outputs, Inputs []oldFile
}

func (s oldSuccess) files() []oldFile { return slices.Concat(s.Outputs, s.Inputs) }

type oldFile struct {
	Path, Digest string
	PathBytes    []byte
}

func (f oldFile) path() string { return cmp.Or(string(f.PathBytes), f.Path) }

// inferOrigin returns where the project was when its last apps ran, or "" if their records do not show that. The
// project may have been moved since then.
func (j *Journal) inferOrigin(l location) (string, error) {
	const recordsTried = 100
	successes, err := Scan[oldSuccess](j, "app/")
	if err != nil || l.Inside == "" {
		return "", err
	}
	// A file that is still where it was recorded outweighs the rest, since the user may have moved single files.
	for _, s := range successes {
		if slices.ContainsFunc(s.files(), func(f oldFile) bool {
			return localpath.Contains(string(l.Last), f.path()) && resolved(f.path()) != ""
		}) {
			return string(l.Last), nil
		}
	}
	latestFirst := slices.SortedFunc(maps.Values(successes), func(a, b oldSuccess) int { return b.Began.Compare(a.Began) })
	for _, s := range latestFirst[:min(len(latestFirst), recordsTried)] {
		for _, f := range s.files() {
			if origin := l.originOf(f.path(), f.Digest); origin != "" {
				return origin, nil
			}
		}
	}
	return "", nil
}

// originOf returns the root that a file with this path and digest was recorded in, or "" if that is unknown.
func (l location) originOf(path, digest string) string {
	root, inside := string(l.Last), string(l.Inside)
	if origin := without(filepath.Dir(path), filepath.Join(inside, "tarai-files")); origin != "" {
		return origin // it is an intermediate
	}
	// Look for the file under the root, by ever shorter endings of its path.
	for below, more := path, true; more; {
		_, below, more = strings.Cut(below, string(filepath.Separator))
		if !more || !hasDigest(filepath.Join(root, below), digest) {
			continue
		}
		// If the recorded file still exists, the one in the root may be just the user's copy of it. But the whole
		// project was copied if the other folder has a journal too.
		origin := without(path, below)
		if resolved(path) == "" || leadsTo(origin, root) || resolved(Path(filepath.Join(origin, inside))) != "" {
			return origin
		}
	}
	return ""
}

// hasDigest reports whether path is a regular file with the digest. It takes a large file on trust, since every
// reader of a journal in format 1 would have to read it again.
func hasDigest(path, digest string) bool {
	const large = 64 << 20
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	} else if info.Size() >= large {
		return true
	}
	found, err := executor.Digest(path)
	return err == nil && found == digest
}
