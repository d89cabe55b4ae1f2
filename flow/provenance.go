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

	"github.com/tarai/tarai/internal/journal"
	"github.com/tarai/tarai/internal/site"
	"github.com/tarai/tarai/sched"
)

// The prefixes of the journal's keys.
const (
	successKey  = "app/"    // and an execution's key: a Success
	makerKey    = "file/"   // and a path: the key of the success that last gave it
	sightingKey = "digest/" // and a path: a sighting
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

func (e *execution) record(ctx context.Context, key string, r site.Result) error {
	j, err := e.flow.store.open()
	if err != nil {
		return err
	}
	changes := map[string]any{successKey + key: Success{e.job.Command, e.job.Env, r.Site, r.Began, r.Took, mentions(e.read()), mentions(e.outputs)}}
	for _, c := range e.outputs {
		changes[makerKey+c.path] = key
	}
	sched.Blocking(ctx, func() { err = j.Put(changes) })
	return err
}

// claimOutputs makes a skipped app the maker of its named outputs, if another has made the same since.
func (e *execution) claimOutputs(ctx context.Context, j *journal.Journal, key string) (err error) {
	changes := map[string]any{}
	for name := range e.intact {
		if maker, err := journal.Get[string](j, makerKey+e.outputs[name].path); err != nil {
			return err
		} else if maker == nil || *maker != key {
			changes[makerKey+e.outputs[name].path] = key
		}
	}
	if len(changes) > 0 {
		sched.Blocking(ctx, func() { err = j.Put(changes) })
	}
	return err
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
	path, err := site.Locate(path)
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
	switch digest, err := site.Digest(m.Path); {
	case errors.Is(err, os.ErrNotExist):
		return "missing"
	case digest != m.Digest:
		return "changed"
	}
	return "intact"
}
