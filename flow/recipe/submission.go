package recipe

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/steprecord"
)

// A submission is the journal's note that a step has been sent to a cluster, and that its end has not been
// recorded. It holds what another process needs in order to record that end; see pickup.go. Its JSON field names
// are a stored format.
type submission struct {
	Version   int               `json:"version"` // one of another version is never picked up
	Nonce     string            `json:"nonce"`   // tells this start of the step from every other
	Sum       string            `json:"sum"`
	Variables map[string]string `json:"variables,omitempty"`
	Files     []observedFile    `json:"files,omitempty"` // sorted by path
}

const submissionVersion = 1

// An observedFile is one of a step's files, as it was before the step was sent.
type observedFile struct {
	Path     rawPath        `json:"path"`
	Access   access         `json:"access"`
	Stamp    executor.Stamp `json:"stamp,omitzero"` // zero if it did not exist
	Original bool           `json:"original,omitempty"`
	Remade   bool           `json:"remade,omitempty"` // a dropped record showed that the name's steps make it
}

const submissionPrefix = "recipe-submitted/"

// submissionKey returns the key of a step's submission, given its name's prefix and its label.
func submissionKey(prefix, label string) string {
	return submissionPrefix + strings.TrimPrefix(prefix, steprecord.Prefix) + label
}

func (b *batch) loadSubmissions() error {
	all, err := journal.Scan[*submission](b.journal, submissionPrefix)
	b.submitted = map[string]map[string]*submission{}
	for key, s := range all {
		run, label, _ := strings.Cut(key, "/")
		prefix := steprecord.Prefix + run + "/"
		if b.submitted[prefix] == nil {
			b.submitted[prefix] = map[string]*submission{}
		}
		b.submitted[prefix][label] = s
	}
	return err
}

// jobKey returns the key under which the cluster knows the attempt. It covers the workspace, so that a copy of
// the project does not take the result of a command that ran in the original.
func (s *submission) jobKey(dir string) string { return executor.Key(s.Nonce, dir) }

// submit returns a new submission of e, and prepares e's job for it. earlier is what the name's review found out
// about its files.
func (e *execution) submit(earlier map[string]fileClass) *submission {
	s := &submission{Version: submissionVersion, Nonce: rand.Text(), Sum: e.step.sum, Variables: e.commands.env.parameters(e.step.stage)}
	for _, path := range slices.Sorted(maps.Keys(e.accesses)) {
		s.Files = append(s.Files, observedFile{
			Path: rawPath(path), Access: e.accesses[path], Stamp: e.before[path], Original: e.original[path], Remade: earlier[path].product,
		})
	}
	e.attach(s)
	return s
}

// attach makes e's job the one that s describes.
func (e *execution) attach(s *submission) {
	e.job.Key = s.jobKey(e.job.Dir)
	for _, f := range s.Files {
		if f.Access.has(writes) {
			e.job.Watch = append(e.job.Watch, string(f.Path))
		}
	}
}

// resume returns the execution that a submission describes. It returns nil if the step's stage, variables or
// inputs have changed since.
func (l *commandList) resume(s step, chunks int, sub *submission) *execution {
	if sub.Version != submissionVersion || sub.Sum != s.sum || !maps.Equal(sub.Variables, l.env.parameters(s.stage)) {
		return nil
	}
	w := &observation{command: l.of(s, chunks), splits: s.isSplit(), accesses: map[string]access{}, before: snapshot{}, original: map[string]bool{}}
	observed := map[string]observedFile{}
	for _, f := range sub.Files {
		path := string(f.Path)
		observed[path], w.accesses[path], w.original[path] = f, f.Access, f.Original
		if f.Stamp != (executor.Stamp{}) {
			w.before[path] = f.Stamp
		}
	}
	accesses := l.accesses(w.footprint) // its patterns may match new files
	maps.Copy(accesses, w.accesses)
	for path, a := range accesses {
		if a.has(reads) && l.mayBeEdited(path, a, observed[path]) {
			return nil
		}
	}
	e := l.newExecution(s, w)
	e.attach(sub)
	return e
}

// mayBeEdited reports whether a file that a step reads has changed since the step was sent, in a way that the
// user may have caused. Most programs could have written to any of their arguments. But if the user's edit were
// recorded as the step's work, the step would never run on the new input.
func (l *commandList) mayBeEdited(path string, a access, was observedFile) bool {
	now, exists := l.stamp(path)
	switch existed := was.Stamp != (executor.Stamp{}); {
	case was.Remade || existed && !was.Original:
		return false
	case !existed:
		return exists && (!a.has(writes) || a.has(matches))
	case !exists:
		return !a.has(removes)
	default:
		return !sameVersion(was.Stamp, now)
	}
}

// outputsIntact reports whether the name's files that a step may have written still have the sizes that the
// worker saw when the step ended. A file that was removed meanwhile would be missing from the step's record, and
// so would never be made again.
func (e *execution) outputsIntact(r executor.Result) bool {
	now := executor.SizesOf(e.job)
	if len(now) != len(r.Sizes) {
		return false
	}
	for i, path := range e.job.Watch {
		// Other names write to a shared file too, so only its loss counts.
		if now[i] != r.Sizes[i] && (!e.commands.shared[path] || now[i] < 0) {
			return false
		}
	}
	return true
}
