package flow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/flow/internal/publish"
	"github.com/tarai/tarai/flow/internal/steprecord"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A History tells how files were made, by apps or by the stages of recipes. It reads a journal as that was when
// the History was opened, so runs can go on or start meanwhile. It is safe for concurrent use.
type History struct {
	journal *journal.Journal
	dir     string

	mu    sync.Mutex
	steps *steprecord.Index // nil until it is needed; guarded by mu
}

// OpenHistory opens the journal in a folder that was given to [Dir], or to a recipe's run.
func OpenHistory(dir string) (*History, error) {
	j, err := journal.Open(dir, true)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noJournalError(dir)
	} else if err != nil {
		return nil, err
	}
	dir, err = naming.CanonicalPath(cmp.Or(dir, ".") + "/")
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return &History{journal: j, dir: dir}, nil
}

// A noJournalError names a folder that has no journal.
type noJournalError string

func (dir noJournalError) Error() string {
	return "nothing has been run with its journal in " + string(dir)
}

func (noJournalError) Unwrap() error { return fs.ErrNotExist }

// Close closes the journal.
func (h *History) Close() error { return h.journal.Close() }

// withSteps calls fn with the records of recipes.
func (h *History) withSteps(fn func(*steprecord.Index)) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.steps == nil {
		if h.steps, err = steprecord.ReadIndex(h.journal, h.dir); err != nil {
			return err
		}
	}
	fn(h.steps)
	return nil
}

// File returns the journal's description of the file that was last made at path. For a file that was made as part
// of a folder, it describes the folder.
func (h *History) File(path string) (Mention, error) {
	path, err := naming.CanonicalPath(path)
	if err != nil {
		return Mention{}, err
	}
	byApp, errApp := h.madeByApp(path)
	var byStep Mention
	errStep := h.withSteps(func(steps *steprecord.Index) {
		if m, found := steps.File(path); found {
			byStep = stepMention(m)
		}
	})
	if err := cmp.Or(errApp, errStep); err != nil {
		return Mention{}, err
	}
	switch {
	case byApp.Path != "" && byApp.Maker == "" && byStep.Maker == "":
		return Mention{}, fmt.Errorf("no app made %s: it was published from an input or a literal", path)
	case byApp.Maker == "" && byStep.Maker == "":
		return Mention{}, fmt.Errorf("the journal has no app or stage that made %s", path)
	case byApp.Maker == "":
		return byStep, nil
	case byStep.Maker == "":
		return byApp, nil
	}
	app, errApp := h.Success(byApp.Maker)
	step, errStep := h.Success(byStep.Maker)
	if len(byStep.Path) > len(byApp.Path) || byStep.Path == byApp.Path && step.Began.After(app.Began) {
		return byStep, errStep
	}
	return byApp, errApp
}

// madeByApp describes the file that an app last made at path, or the nearest such folder around it. It returns
// the zero Mention if there is none.
func (h *History) madeByApp(path string) (Mention, error) {
	for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
		key, err := getByPath[string](h.journal, makerKey, at)
		if err != nil {
			return Mention{}, err
		} else if key == nil { // publishing deletes that record, so it is the later one if there are both
			if m, err := h.published(at, path); err != nil || m.Path != "" {
				return m, err
			}
			continue
		}
		success, err := h.Success(*key)
		if i := slices.IndexFunc(success.Outputs, func(m Mention) bool { return m.Path == at && (at == path || m.Folder) }); i >= 0 {
			return success.Outputs[i], nil
		} else if err != nil {
			return Mention{}, err
		}
	}
	return Mention{}, nil
}

// published describes the file or folder at path, if it is among what was last published at root. Otherwise it returns
// the zero Mention.
func (h *History) published(root, path string) (Mention, error) {
	record, err := getByPath[publish.Record](h.journal, publishedKey, root)
	if record == nil {
		return Mention{}, err
	}
	name, _ := filepath.Rel(root, path) // path is inside root
	e, found := record.Find(filepath.ToSlash(name))
	if !found {
		return Mention{}, nil
	}
	return Mention{
		Path: path, Digest: e.Digest, Maker: e.Maker, Folder: e.Kind == executor.FolderEntry, intactAt: e.Stamp,
	}, nil
}

var errNoRecord = errors.New("the journal lacks the record of an app or a stage")

// Success returns the record of an app or a stage, given the Maker of a [Mention]. For a stage, Command has one
// element, which is its script, and the record lists the Inputs that the script names, but no Outputs.
func (h *History) Success(maker string) (Success, error) {
	if !strings.HasPrefix(maker, steprecord.Prefix) {
		return h.appSuccess(maker)
	}
	var step steprecord.Success
	found := false
	if err := h.withSteps(func(steps *steprecord.Index) { step, found = steps.Success(maker) }); !found {
		return Success{}, cmp.Or(err, errNoRecord)
	}
	success := Success{
		Name: step.Name, Stage: true, Command: []string{step.Command},
		Site: step.Site, Began: step.Began, Took: step.Took, PeakMemory: step.PeakMemory, Log: step.Log,
	}
	for _, in := range step.Inputs {
		success.Inputs = append(success.Inputs, stepMention(in))
	}
	return success, nil
}

func (h *History) appSuccess(key string) (Success, error) {
	success, err := readSuccess(h.journal, key)
	if success == nil {
		return Success{}, cmp.Or(err, errNoRecord)
	}
	for _, list := range [][]Mention{success.Inputs, success.Outputs, success.Implicit} {
		for i, m := range list {
			// Spare State the reading of a large file.
			if cached, err := getByPath[cachedDigest](h.journal, digestKey, m.Path); err != nil {
				return Success{}, err
			} else if cached != nil && cached.Digest == m.Digest {
				list[i].intactAt = cached.Stamp
			}
		}
	}
	return *success, nil
}

func stepMention(m steprecord.Mention) Mention {
	return Mention{Path: m.Path, Digest: m.Digest, Maker: m.Maker, MakerUnknown: m.Product && m.Maker == "", state: m.State}
}

// MadeAt returns the sorted paths of the files that were last made at a site, which is the name of a machine
// or worker.
func (h *History) MadeAt(site string) ([]string, error) {
	makers, errMakers := scanByPath[string](h.journal, makerKey)
	successes, errSuccesses := journal.Scan[struct{ Site string }](h.journal, successKey)
	maps.DeleteFunc(makers, func(_, key string) bool { return successes[key].Site != site })
	published, errPublished := scanByPath[publish.Record](h.journal, publishedKey)
	for path, record := range published {
		if slices.ContainsFunc(record.Makers(), func(key string) bool { return successes[key].Site == site }) {
			makers[path] = ""
		}
	}
	errSteps := h.withSteps(func(steps *steprecord.Index) {
		for _, path := range steps.MadeAt(site) {
			makers[path] = ""
		}
	})
	return sortedKeys(makers), cmp.Or(errMakers, errSuccesses, errPublished, errSteps)
}

// State compares m with the file on disk, and returns "intact", "changed" or "missing". A recipe's outputs have no
// digests, so for one of those it returns "touched" if only the file's time differs.
func (m Mention) State() string {
	if m.state != "" {
		return m.state
	} else if stamp, err := executor.StampOf(m.Path); err == nil && stamp == m.intactAt {
		return "intact"
	}
	switch digest, err := m.digestOnDisk(); {
	case errors.Is(err, fs.ErrNotExist):
		return "missing"
	case err != nil || digest != m.Digest:
		return "changed"
	}
	return "intact"
}

// digestOnDisk returns the digest of what is now at m's path, or "" if that is another kind of file.
func (m Mention) digestOnDisk() (string, error) {
	switch info, err := os.Stat(m.Path); {
	case err != nil:
		return "", err
	case m.Folder && info.IsDir():
		return executor.DigestTree(m.Path, executor.Digest)
	case !m.Folder && info.Mode().IsRegular():
		return executor.Digest(m.Path)
	}
	return "", nil // do not read it: a pipe could block for ever
}
