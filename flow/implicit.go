package flow

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
)

// An app's implicit inputs are the files that it names without declaring them: its program, if that is found
// in $PATH, and the absolute paths among its arguments and Env. They cannot be part of the execution's key,
// because only running the app shows which of them it writes. They are recorded with its success instead, and
// that record is valid only while they are unchanged.

// An implicitInput is a file that an app names, with its stamp from before the app ran.
type implicitInput struct {
	word, path string
	stamp      executor.Stamp
}

// A programSearch holds everything that decides where a program is found, within one run.
type programSearch struct{ program, pathInEnv string }

// implicitPath returns the file that an absolute path or a program's name refers to, or "" if the program is
// not found.
func (e *execution) implicitPath(word string) string {
	if filepath.IsAbs(word) {
		return word
	}
	s, search := &e.flow.store, programSearch{program: word}
	for _, variable := range e.job.Env {
		if strings.HasPrefix(variable, "PATH=") {
			search.pathInEnv = variable
		}
	}
	s.mu.Lock()
	path := s.programs[search]
	s.mu.Unlock()
	if path == "" {
		path, _ = executor.LookPath(word, e.job.Env) // it may be installed only on the workers
		s.mu.Lock()
		s.programs[search] = path
		s.mu.Unlock()
	}
	return path
}

// stampImplicitInputs returns the existing files that the app names, with their current stamps.
func (e *execution) stampImplicitInputs() (inputs []implicitInput) {
	if e.job.Container != nil {
		return nil // its words name the files of its image
	}
	words := map[string]bool{}
	if e.program == nil && !strings.Contains(e.job.Command[0], "/") {
		words[e.job.Command[0]] = true
	}
	for _, word := range slices.Concat(e.job.Command[1:], e.job.Env) {
		if _, value, _ := strings.Cut(word, "="); filepath.IsAbs(word) {
			words[word] = true
		} else if filepath.IsAbs(value) {
			words[value] = true
		}
	}
	for _, word := range sortedKeys(words) {
		path := e.implicitPath(word)
		if stamp, err := executor.StampOf(path); err == nil {
			inputs = append(inputs, implicitInput{word, path, stamp})
		}
	}
	return inputs
}

func (in implicitInput) untouched() bool {
	now, err := executor.StampOf(in.path)
	return err == nil && now == in.stamp
}

// mentionImplicitInputs returns the journal's list of an app's implicit inputs, after the app has run. It
// lists the readable files that are unchanged, and assumes that the app wrote the others. A program that has
// changed is listed without a digest, so that the next run repeats the app. The list is never nil, because
// nil marks a record that was written without looking for implicit inputs.
func (s *store) mentionImplicitInputs(inputs []implicitInput) []Mention {
	list := []Mention{}
	for _, in := range inputs {
		digest := ""
		if in.untouched() {
			digest = s.currentDigest(in.path)
		}
		if untouched := in.untouched(); untouched && digest != "" {
			list = append(list, Mention{Name: in.word, Path: in.path, Digest: digest})
		} else if !untouched && !filepath.IsAbs(in.word) {
			list = append(list, Mention{Name: in.word, Path: in.path})
		}
	}
	return list
}

// implicitInputsChanged reports whether the content of one of a success's implicit inputs has changed. A file
// that no longer exists does not count as changed.
func (e *execution) implicitInputsChanged(success *Success) bool {
	return slices.ContainsFunc(success.Implicit, func(m Mention) bool {
		digest := e.flow.store.currentDigest(e.implicitPath(m.Name))
		return digest != "" && digest != m.Digest
	})
}

// A sharedFile caches the digest of a file that many apps may name, so that it is read once for each change.
type sharedFile struct {
	mu    sync.Mutex
	known *executor.KnownFile // or nil
}

// currentDigest returns the digest of a file, or "" if the file cannot be read.
func (s *store) currentDigest(path string) string {
	s.mu.Lock()
	if s.implicit[path] == nil {
		s.implicit[path] = new(sharedFile)
	}
	f := s.implicit[path]
	s.mu.Unlock()

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.known == nil || !f.known.Unchanged() {
		known, err := executor.NewKnownFile(path, s.digest)
		if err != nil {
			return ""
		}
		f.known = known
	}
	return f.known.Digest
}
