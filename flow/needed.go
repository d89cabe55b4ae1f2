package flow

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// needed returns the keys of the successes that [Clean] keeps. It is the mark phase of a garbage collector, whose
// roots are the makers of the named outputs and published files that exist, and the executions that the last runs
// ended with.
func (p *provenance) needed(runs map[string]pastRun, project string) map[string]bool {
	var roots []string
	for key, success := range p.successes {
		if slices.ContainsFunc(success.Outputs, func(out Mention) bool {
			return p.makers[out.Path] == key && !isIntermediateOf(key, out) && !wasRemoved(out.Path, project)
		}) {
			roots = append(roots, key)
		}
	}
	for path, record := range p.published {
		if !wasRemoved(path, project) {
			roots = append(roots, record.Makers()...)
		}
	}
	for _, run := range runs {
		roots = append(roots, p.rootsOf(run)...)
	}
	return p.withAncestors(append(roots, p.oldRoots()...))
}

// rootsOf returns the executions that a run may have wanted for their own sake. In a run that succeeded, those
// are its sinks. The others are needed only while a named output depends on them.
func (p *provenance) rootsOf(run pastRun) []string {
	if !run.finished {
		return run.used
	}
	return p.sinks(run.used)
}

// sinks returns those of the keys whose successes have no named output, and fed none of the others.
func (p *provenance) sinks(keys []string) []string {
	fed := map[string]bool{}
	for _, key := range keys {
		for _, in := range p.successes[key].Inputs {
			fed[in.Maker], fed[in.laterMaker] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return fed[key] || p.hasNamedOutput(key) })
}

func (p *provenance) hasNamedOutput(key string) bool {
	return slices.ContainsFunc(p.successes[key].Outputs, func(out Mention) bool { return !isIntermediateOf(key, out) })
}

// oldRoots stands in for the lists of the runs that wrote format 1, whose successes have no ID. It returns those
// that are sinks, and were made from the input files as they are now.
func (p *provenance) oldRoots() []string {
	digests, current := map[string]string{}, map[string]bool{}
	var isCurrent func(key string) bool
	isCurrent = func(key string) bool {
		if _, known := current[key]; !known {
			current[key] = true // in case the records have a cycle
			current[key] = !slices.ContainsFunc(p.successes[key].Inputs, func(in Mention) bool {
				if in.Maker != "" {
					return !isCurrent(in.Maker)
				}
				if _, known := digests[in.Path]; !known {
					digests[in.Path], _ = in.digestOnDisk()
				}
				return digests[in.Path] != in.Digest
			})
		}
		return current[key]
	}
	return slices.DeleteFunc(p.sinks(slices.Collect(maps.Keys(p.successes))), func(key string) bool {
		return p.successes[key].ID != "" || !isCurrent(key)
	})
}

// withAncestors returns the given keys, and the keys of all the successes whose outputs they read, directly
// or indirectly.
func (p *provenance) withAncestors(keys []string) map[string]bool {
	found := map[string]bool{}
	for keys = slices.Clone(keys); len(keys) > 0; keys = keys[1:] {
		if key := keys[0]; key != "" && !found[key] {
			found[key] = true
			for _, in := range slices.Concat(p.successes[key].Inputs, p.successes[key].Implicit) {
				if keys = append(keys, in.Maker, in.laterMaker); in.Maker == "" {
					// The app may have been given an intermediate's path, and not its File.
					keys = append(keys, p.makers[intermediateAround(in.Path)])
				}
			}
		}
	}
	return found
}

// intermediateAround returns the path of the intermediate that is at path or contains it, or "" if there is none.
func intermediateAround(path string) string {
	for dir := range ancestors(path) {
		if filepath.Base(dir) == filesFolder {
			return path
		}
		path = dir
	}
	return ""
}

// isIntermediateOf reports whether an output of the success with a key is an intermediate. It goes by the file's
// name, because the journal's folder may have been somewhere else then.
func isIntermediateOf(key string, out Mention) bool {
	return filepath.Base(out.Path) == intermediateName(key, out.Name)
}

// wasRemoved reports whether the user has removed the file at path. If its folder is gone too, that may instead
// have been moved, or be on a disk that is not mounted. So this counts only inside the project's folder.
func wasRemoved(path, project string) bool {
	inProject := strings.HasPrefix(path, project+string(filepath.Separator)) && !isGone(project)
	return isGone(path) && (inProject || !isGone(filepath.Dir(path)))
}

// isGone reports whether there is certainly nothing at path.
func isGone(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
