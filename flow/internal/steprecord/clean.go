package steprecord

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Unneeded returns the sorted keys of the records that no file on disk needs: those of the finished names whose
// results have all been removed. The next run of such a name would repeat its steps with or without them.
func (x *Index) Unneeded() (unneeded []string) {
	runs := map[string][]string{}
	for key := range x.steps {
		runs[runOf(key)] = append(runs[runOf(key)], key)
	}
	for _, keys := range runs {
		if x.isRemoved(keys) {
			unneeded = append(unneeded, keys...)
		}
	}
	slices.Sort(unneeded)
	return unneeded
}

// isRemoved reports whether the records of one name show that it finished, that it left a result, and that
// nothing which it made is left.
func (x *Index) isRemoved(keys []string) bool {
	var finished bool
	var ran Step // any step, for its folder
	var files []File
	for _, key := range keys {
		s := x.steps[key]
		switch label := path.Base(key); {
		case label == FinishedLabel:
			finished = true
		case label == EndingLabel:
		case s.Version < Version: // its folder is unknown
			return false
		case !s.Failed && !slices.ContainsFunc(s.Files, func(f File) bool { return f.Fate.IsAny(Made, Altered, Deleted) }):
			return false // only the record shows that it ran, as for a step that sends a message
		default:
			ran = s
		}
		files = append(files, s.Files...)
	}
	if !finished || isMissing(x.folderOf(ran)) {
		return false
	}
	intermediate := map[Path]bool{}
	for _, f := range files {
		intermediate[f.Path] = intermediate[f.Path] || f.Fate.IsAny(Used, Deleted)
	}
	hadResult := false
	for _, f := range files {
		if !f.Fate.IsAny(Made, Altered, Used) {
			continue
		}
		path := x.locate(ran, f)
		unmounted := filepath.IsAbs(string(f.Path)) && isMissing(filepath.Dir(path))
		if unmounted || !isMissing(path) {
			return false
		}
		hadResult = hadResult || !intermediate[f.Path]
	}
	return hadResult
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Logs returns the sorted paths of the logs of the steps whose records are needed, including those that failed.
func (x *Index) Logs() (logs []string) {
	unneeded := x.Unneeded()
	for key, s := range x.steps {
		if _, found := slices.BinarySearch(unneeded, key); !found && s.Log != "" {
			logs = append(logs, x.logOf(s))
		}
	}
	slices.Sort(logs)
	return logs
}
