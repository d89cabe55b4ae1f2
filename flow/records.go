package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/sched"
)

// These are the prefixes of the journal's keys. Each comment gives the rest of the key, and the value.
// docs/flow.md describes the format.
const (
	successKey  = "app/"      // an execution's key: a Success
	makerKey    = "file/"     // a path: the key of the success that last produced the file
	outputKey   = "output/"   // a path: a namedOutput
	obsoleteKey = "obsolete/" // an execution's key: true, if removeObsolete should consider its success
	digestKey   = "digest/"   // a path: a cachedDigest
)

// A Success is the journal's record of an app that succeeded.
type Success struct {
	Command []string      `json:"command"`
	Env     []string      `json:"env,omitempty"`
	Site    string        `json:"site"` // the name of the machine or worker that ran it
	Began   time.Time     `json:"began"`
	Took    time.Duration `json:"took"`
	Inputs  []Mention     `json:"inputs"`
	Outputs []Mention     `json:"outputs"`
	// Implicit lists the files that the app named without declaring them: its program, if that was found in
	// $PATH, and the absolute paths in Command and Env that it left unchanged. Each Name is the word that
	// named the file.
	Implicit []Mention `json:"implicit"`
}

// A Mention describes a file in a [Success].
type Mention struct {
	Name   string `json:"name"` // in the app's folder; ".stdin" and ".stdout" are the standard streams
	Path   string `json:"path"`
	Digest string `json:"digest"`          // its SHA-256
	Maker  string `json:"maker,omitempty"` // the app that made it, for [History.Success]; or empty
}

// A storedMention is the JSON form of a Mention. JSON strings cannot hold invalid UTF-8, so if the name or
// the path is invalid, both are also stored in base 64.
type storedMention struct {
	plainMention
	NameBytes []byte `json:"nameBytes,omitempty"`
	PathBytes []byte `json:"pathBytes,omitempty"`
}

// A plainMention is a Mention without its JSON methods.
type plainMention Mention

// MarshalJSON encodes m without losing any byte of its name or path, even if they are not UTF-8.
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

// A namedOutput is the journal's record of an output whose path the user chose.
type namedOutput struct {
	Digest   string `json:"digest"`
	Pattern  string `json:"pattern,omitempty"`  // the id of the pattern that it belongs to, if any
	Previous string `json:"previous,omitempty"` // the key of the success that produced its previous version
}

// record syncs the folders and writes the changes to the journal. It adds the changes that make e the latest
// maker of its named outputs.
func (e *execution) record(ctx context.Context, changes map[string]any, folders []string) error {
	j, err := e.flow.store.open()
	if err != nil {
		return err
	}
	for name, c := range e.outputs {
		if e.isNamed(name) {
			if err := recordLatestVersion(j, changes, c, e.patternOf(name)); err != nil {
				return err
			}
		}
	}
	if len(changes) > 0 {
		sched.Blocking(ctx, func() { err = j.Put(changes, folders...) })
	}
	return err
}

// recordLatestVersion adds the changes that make c the latest version of its path. The previous version is
// kept, and the one before that is marked as obsolete.
func recordLatestVersion(j *journal.Journal, changes map[string]any, c *content, pattern *filePattern) error {
	maker, errMaker := journal.Get[string](j, makerKey+c.path)
	old, errOld := journal.Get[namedOutput](j, outputKey+c.path)
	if err := cmp.Or(errMaker, errOld); err != nil {
		return err
	}
	old = cmp.Or(old, new(namedOutput))
	now := namedOutput{Digest: c.digest, Previous: old.Previous}
	if pattern != nil {
		located, err := pattern.canonical()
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
