package flow

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/localpath"
)

// removeStaleMembers removes the files that earlier runs made for the given patterns, and this run has not
// made. It is called when every task has ended.
func (s *store) removeStaleMembers(patterns map[filePattern]struct{}) error {
	if len(patterns) == 0 || s.readOnly || !s.hasJournal() {
		return nil
	}
	j, err := s.open()
	if err != nil {
		return err
	}
	located := map[string]filePattern{}
	for p := range patterns {
		if p, err = p.canonical(); err != nil {
			return err
		}
		located[p.id(j.Root())] = p
	}
	stale, err := s.staleMembers(j, located)
	if err != nil || len(stale) == 0 {
		return err
	}
	changes, folders, inUse := map[string]any{}, map[string]bool{}, s.stampsInUse()
	for path, member := range stale {
		if stamp, err := executor.StampOf(path); err == nil && inUse[stamp] {
			continue
		}
		if removed, err := s.removeIfUnchanged(path, member.Digest); err != nil {
			return fmt.Errorf("flow: removing a member that only an earlier run made: %w", err)
		} else if removed {
			folders[removeEmptyFolders(filepath.Dir(path), located[member.Pattern].before)] = true
			changes[makerKey+path], changes[outputKey+path] = nil, nil
			markObsolete(changes, member.maker, member.Previous)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	remaining := slices.DeleteFunc(sortedKeys(folders), func(dir string) bool { return !localpath.IsFolder(dir) })
	return putRecords(j, changes, remaining...)
}

// stampsInUse returns the stamps of the files that this run has read or made. Paths would not identify the
// files, because links and case-insensitive file systems give one file several paths.
func (s *store) stampsInUse() map[executor.Stamp]bool {
	stamps := map[executor.Stamp]bool{}
	for _, path := range slices.Concat(sortedKeys(s.inputs), sortedKeys(s.implicit), sortedKeys(s.outputs)) {
		if stamp, err := executor.StampOf(path); err == nil {
			stamps[stamp] = true
		}
	}
	return stamps
}

type staleMember struct {
	namedOutput
	maker string
}

// staleMembers returns, by path, the members of the patterns that the journal records and this run has not
// made.
func (s *store) staleMembers(j *journal.Journal, patterns map[string]filePattern) (map[string]staleMember, error) {
	makers, err := scanByPath[string](j, makerKey)
	if err != nil {
		return nil, err
	}
	stale, older := map[string]staleMember{}, map[string]map[string]string{}
	for path, maker := range makers {
		if _, made := s.outputs[path]; made || s.isIntermediate(path) {
			continue
		}
		output, err := getByPath[namedOutput](j, outputKey, path)
		if err != nil {
			return nil, err
		} else if output == nil {
			// The journal does not say which set the file was in. Count it as a member if its path matches
			// the pattern, and its program makes members in this run. The path alone is not enough, because
			// another flow may have made a Named file there.
			for id, p := range patterns {
				if !p.matches(path) {
					continue
				}
				if older[maker] == nil {
					if older[maker], err = s.memberDigests(j, maker); err != nil {
						return nil, err
					}
				}
				if digest := older[maker][path]; digest != "" {
					stale[path] = staleMember{namedOutput{Digest: digest, Pattern: id}, maker}
				}
			}
		} else if _, ours := patterns[output.Pattern]; ours {
			stale[path] = staleMember{*output, maker}
		}
	}
	return stale, nil
}

// memberDigests returns the digests of a success's outputs, by path. The map is empty unless the success's
// program makes members of a pattern in this run.
func (s *store) memberDigests(j *journal.Journal, key string) (map[string]string, error) {
	success, err := readSuccess(j, key)
	digests := map[string]string{}
	if success == nil {
		return digests, err
	}
	for _, out := range success.Outputs {
		if s.memberMakers[programOf(success.Command)] {
			digests[out.Path] = out.Digest
		}
	}
	return digests, nil
}

// removeIfUnchanged removes the regular file at path if it has the digest, and reports whether the path is
// free afterwards.
func (s *store) removeIfUnchanged(path, digest string) (gone bool, err error) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err != nil, ignoreAbsent(err)
	}
	if found, err := s.digest(path); err != nil || found != digest {
		return false, err
	}
	return true, os.Remove(path)
}

// removeEmptyFolders removes dir and then its parents, as long as they are empty and were created for a
// member's key. before is the part of the path that precedes the key. It returns the first folder that
// remains.
func removeEmptyFolders(dir, before string) string {
	for len(dir) > len(before) && strings.HasPrefix(dir, before) && localpath.IsFolder(dir) && os.Remove(dir) == nil {
		dir = filepath.Dir(dir)
	}
	return dir
}
