package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// The prefixes of the journal's keys.
const (
	successKey  = "app/"      // and an execution's key: a Success
	makerKey    = "file/"     // and a path: the key of the success that last gave it
	outputKey   = "output/"   // and a path: a namedOutput
	obsoleteKey = "obsolete/" // and the key of a success that removeObsolete is to look at
	sightingKey = "digest/"   // and a path: a sighting
)

// A Success is the journal's record of an app.
type Success struct {
	Command []string      `json:"command"`
	Env     []string      `json:"env,omitempty"`
	Site    string        `json:"site"`
	Began   time.Time     `json:"began"`
	Took    time.Duration `json:"took"`
	Inputs  []Mention     `json:"inputs"`
	Outputs []Mention     `json:"outputs"`
	// Implicit is the files that it named without declaring them: a program that was found in $PATH, and
	// the absolute paths in Command and Env that it left as they were. Each Name is the word that named it.
	Implicit []Mention `json:"implicit"`
}

// A Mention is a file in a [Success].
type Mention struct {
	Name   string `json:"name"` // in the app's folder; ".stdin" and ".stdout" are the standard streams
	Path   string `json:"path"`
	Digest string `json:"digest"`          // its SHA-256
	Maker  string `json:"maker,omitempty"` // for [History.Success]; empty if no app made it
}

// A storedMention has besides, in base 64, a name or a path that JSON would spoil for not being UTF-8.
type storedMention struct {
	plainMention
	NameBytes []byte `json:"nameBytes,omitempty"`
	PathBytes []byte `json:"pathBytes,omitempty"`
}

type plainMention Mention

// MarshalJSON keeps every byte of the name and the path.
func (m Mention) MarshalJSON() ([]byte, error) {
	stored := storedMention{plainMention: plainMention(m)}
	if !utf8.ValidString(m.Name) || !utf8.ValidString(m.Path) {
		stored.NameBytes, stored.PathBytes = []byte(m.Name), []byte(m.Path)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (m *Mention) UnmarshalJSON(data []byte) error {
	var stored storedMention
	err := json.Unmarshal(data, &stored)
	*m = Mention(stored.plainMention)
	m.Name, m.Path = cmp.Or(string(stored.NameBytes), m.Name), cmp.Or(string(stored.PathBytes), m.Path)
	return err
}

func mentions(files map[string]*content) (list []Mention) {
	for _, name := range sortedKeys(files) {
		list = append(list, Mention{name, files[name].path, files[name].digest, files[name].key})
	}
	return list
}

// A namedOutput is what the journal has on a file with a name of the user's, besides its maker.
type namedOutput struct {
	Digest   string `json:"digest"`
	Pattern  string `json:"pattern,omitempty"`  // the id of the one that it is a member of
	Previous string `json:"previous,omitempty"` // the key of its maker before this one
}

// record syncs the folders and writes the changes, with whatever the journal lacks on the app's named outputs.
func (e *execution) record(ctx context.Context, changes map[string]any, folders []string) error {
	j, err := e.flow.store.open()
	if err != nil {
		return err
	}
	for name, c := range e.outputs {
		if e.isNamed(name) {
			if err := claim(j, changes, c, e.patternOf(name)); err != nil {
				return err
			}
		}
	}
	if len(changes) > 0 {
		sched.Blocking(ctx, func() { err = j.Put(changes, folders...) })
	}
	return err
}

// claim adds the changes that make c the latest version of its path. The one before stays, and the one before that is obsolete.
func claim(j *journal.Journal, changes map[string]any, c *content, pattern *filePattern) error {
	maker, errMaker := journal.Get[string](j, makerKey+c.path)
	old, errOld := journal.Get[namedOutput](j, outputKey+c.path)
	if err := cmp.Or(errMaker, errOld); err != nil {
		return err
	}
	old = cmp.Or(old, new(namedOutput))
	now := namedOutput{Digest: c.digest, Previous: old.Previous}
	if pattern != nil {
		located, err := pattern.locate()
		if err != nil {
			return err
		}
		now.Pattern = located.id()
	}
	if maker == nil || *maker != c.key {
		changes[makerKey+c.path] = c.key
		if maker != nil {
			now.Previous = *maker
			markObsolete(changes, old.Previous)
		}
	}
	if now != *old {
		changes[outputKey+c.path] = now
	}
	return nil
}

// A History is a journal that is open for reading. No run can use it meanwhile.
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

// File returns what the journal has on the file that an app last made at path.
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

// Success returns the record of a file's maker.
func (h *History) Success(maker string) (Success, error) {
	success, err := journal.Get[Success](h.journal, successKey+maker)
	if success == nil {
		return Success{}, errors.Join(err, errors.New("the journal lacks the record of an app"))
	}
	return *success, nil
}

// MadeAt returns, in order, the paths whose latest maker ran at a site.
func (h *History) MadeAt(site string) ([]string, error) {
	makers, err := journal.Scan[string](h.journal, makerKey)
	if err != nil {
		return nil, err
	}
	successes, err := journal.Scan[struct{ Site string }](h.journal, successKey)
	maps.DeleteFunc(makers, func(_, key string) bool { return successes[key].Site != site })
	return sortedKeys(makers), err
}

// State says whether the file on disk is "intact", "changed" or "missing".
func (m Mention) State() string {
	if info, err := os.Stat(m.Path); err == nil && !info.Mode().IsRegular() {
		return "changed" // and reading a pipe could wait for ever
	}
	switch digest, err := executor.Digest(m.Path); {
	case errors.Is(err, os.ErrNotExist):
		return "missing"
	case digest != m.Digest:
		return "changed"
	}
	return "intact"
}
