package executor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// These stand for what only the site of an attempt knows. It replaces them in the Command, Env and Literals of a job
// that has a fresh folder. No real argument contains a zero byte.
const (
	CoresPlaceholder  = "\x00cores\x00"  // the number of the job's cores
	FolderPlaceholder = "\x00folder\x00" // the absolute path of its fresh folder
)

// Expand returns words, with the given texts in place of the placeholders.
func Expand(words []string, cores, folder string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = expand(word, cores, folder)
	}
	return words
}

func expand(text, cores, folder string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, CoresPlaceholder, cores), FolderPlaceholder, folder)
}

// ShownFolder is how messages and records spell [FolderPlaceholder].
const ShownFolder = "${TARAI_FOLDER}"

// Shown returns words as messages and records spell them, with names in place of the placeholders.
func Shown(words []string) []string { return Expand(words, "${"+CoresVariable+"}", ShownFolder) }

func hasFolderPlaceholder(text string) bool { return strings.Contains(text, FolderPlaceholder) }

// needsItsPath reports whether the path of the job's fresh folder appears in its command or in its result.
func (job *Job) needsItsPath() bool {
	return job.WorkFolder != "" ||
		slices.ContainsFunc(job.Command, hasFolderPlaceholder) || slices.ContainsFunc(job.Env, hasFolderPlaceholder) ||
		slices.ContainsFunc(job.Literals, func(l Literal) bool { return hasFolderPlaceholder(l.Text) })
}

// expanded returns a copy of job without placeholders.
func (job *Job) expanded(folder string) *Job {
	own, cores := *job, strconv.Itoa(max(job.Needs.Cores, 1))
	own.Command, own.Env = Expand(job.Command, cores, folder), Expand(job.Env, cores, folder)
	own.Literals = slices.Clone(job.Literals)
	for i, literal := range own.Literals {
		own.Literals[i].Text = expand(literal.Text, cores, folder)
	}
	return &own
}

// folderPaths are the absolute paths of one folder.
type folderPaths struct {
	plain    string // needs no quotes in a shell
	resolved string // has no symbolic links
}

// scratchPaths finds the paths of [Local.ScratchDir], once a job needs them. Published tools often paste a path into
// a script without quotes. So if the folder's own path is not plain, it gets a link in the temporary folder.
type scratchPaths struct {
	mu         sync.Mutex
	paths      folderPaths // zero until they are found
	linkFolder string      // holds the link, if there is one
}

// of returns the paths of a fresh folder.
func (s *scratchPaths) of(folder string) (_ folderPaths, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scratch, name := filepath.Split(folder)
	if s.linkFolder != "" {
		if _, err := os.Lstat(s.paths.plain); err != nil { // the temporary folder is often swept
			s.paths = folderPaths{}
		}
	}
	if s.paths.plain == "" {
		if s.paths, err = s.find(scratch); err != nil {
			return folderPaths{}, err
		}
	}
	return folderPaths{filepath.Join(s.paths.plain, name), filepath.Join(s.paths.resolved, name)}, nil
}

func (s *scratchPaths) find(scratch string) (folderPaths, error) {
	resolved, err := filepath.Abs(scratch)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return folderPaths{}, err
	} else if isPlainPath(resolved) {
		return folderPaths{resolved, resolved}, nil
	}
	temporary := os.TempDir()
	if !isPlainPath(temporary) && runtime.GOOS != "windows" {
		temporary = "/tmp"
	}
	if s.linkFolder, err = os.MkdirTemp(temporary, "tarai-link-"); err != nil {
		return folderPaths{}, fmt.Errorf("%s has special characters, so commands need a link to it: %w", resolved, err)
	}
	link := filepath.Join(s.linkFolder, "work")
	if err := os.Symlink(resolved, link); err != nil {
		return folderPaths{}, errors.Join(err, os.Remove(s.linkFolder))
	}
	return folderPaths{link, resolved}, nil
}

func (s *scratchPaths) close() {
	if s.linkFolder != "" {
		_ = os.RemoveAll(s.linkFolder) // a link that stays does no harm
	}
}

// isPlainPath reports whether a path is absolute, and has no character that is special to a shell or in a URL.
func isPlainPath(path string) bool {
	names := filepath.ToSlash(path[len(filepath.VolumeName(path)):])
	return filepath.IsAbs(path) && !strings.ContainsFunc(names, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("/._-", r)
	})
}
