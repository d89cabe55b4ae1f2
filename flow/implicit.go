package flow

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
)

// An app's implicit inputs are the files that it names without declaring them: its program if that is found in
// $PATH, and absolute paths among its arguments and Env. They are not part of its key, since only running it shows
// which of them it writes. They are recorded with its success, which counts only while they are the same.

// An implicitInput is a file that an app names, as it was before the app ran.
type implicitInput struct {
	word, path string
	stamp      executor.Stamp
}

// A programSearch is all that decides where a program is found, within one run.
type programSearch struct{ program, pathInEnv string }

// implicitPath returns the file that an app means by an absolute path or a program's name, or nothing.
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
		path, _ = executor.LookPath(word, e.job.Env) // only the workers may have it
		s.mu.Lock()
		s.programs[search] = path
		s.mu.Unlock()
	}
	return path
}

// stampImplicitInputs looks at the files that the app names.
func (e *execution) stampImplicitInputs() (inputs []implicitInput) {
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

// mentionImplicitInputs lists the readable files that are still as they were: the app is taken to have written
// the others. A program that has changed is listed with no digest, so that the next run repeats the app.
// The list is not nil, which marks a record of the first release.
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

// implicitInputsChanged reports whether one of a success's has other content now. One that has gone does not count.
func (e *execution) implicitInputsChanged(success *Success) bool {
	return slices.ContainsFunc(success.Implicit, func(m Mention) bool {
		digest := e.flow.store.currentDigest(e.implicitPath(m.Name))
		return digest != "" && digest != m.Digest
	})
}

// A sharedFile is one that many apps may name. It is read once for each change.
type sharedFile struct {
	mu    sync.Mutex
	known *executor.KnownFile // or nil
}

// currentDigest returns that of a file, or nothing if it cannot be read.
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
