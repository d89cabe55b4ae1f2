package flow

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A History reads a journal, to find out how files were made. No run can use the journal while it is open.
type History struct{ journal *journal.Journal }

// OpenHistory opens the journal in a folder that was given to [Dir].
func OpenHistory(dir string) (*History, error) {
	j, err := journal.Open(dir, true)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("no app has been run with its journal in %s: %w", dir, os.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	return &History{j}, nil
}

// Close closes the journal.
func (h *History) Close() error { return h.journal.Close() }

// File returns the journal's description of the file that an app last made at path.
func (h *History) File(path string) (Mention, error) {
	path, err := naming.CanonicalPath(path)
	if err != nil {
		return Mention{}, err
	}
	key, err := journal.Get[string](h.journal, makerKey+path)
	if err != nil {
		return Mention{}, err
	}
	if key != nil {
		success, err := h.Success(*key)
		if i := slices.IndexFunc(success.Outputs, func(m Mention) bool { return m.Path == path }); i >= 0 {
			return success.Outputs[i], nil
		} else if err != nil {
			return Mention{}, err
		}
	}
	return Mention{}, fmt.Errorf("the journal has no app that made %s", path)
}

// Success returns the record of an app, given the Maker of a [Mention].
func (h *History) Success(maker string) (Success, error) {
	success, err := journal.Get[Success](h.journal, successKey+maker)
	if success == nil {
		return Success{}, errors.Join(err, errors.New("the journal lacks the record of an app"))
	}
	return *success, nil
}

// MadeAt returns the sorted paths of the files that were last made at a site, which is the name of a machine
// or worker.
func (h *History) MadeAt(site string) ([]string, error) {
	makers, err := journal.Scan[string](h.journal, makerKey)
	if err != nil {
		return nil, err
	}
	successes, err := journal.Scan[struct{ Site string }](h.journal, successKey)
	maps.DeleteFunc(makers, func(_, key string) bool { return successes[key].Site != site })
	return sortedKeys(makers), err
}

// State compares m with the file on disk, and returns "intact", "changed" or "missing".
func (m Mention) State() string {
	if info, err := os.Stat(m.Path); err == nil && !info.Mode().IsRegular() {
		return "changed" // do not read it: a pipe could block for ever
	}
	switch digest, err := executor.Digest(m.Path); {
	case errors.Is(err, os.ErrNotExist):
		return "missing"
	case digest != m.Digest:
		return "changed"
	}
	return "intact"
}
