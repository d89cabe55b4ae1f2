package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/sched"
)

// A Success is the journal's record of an app, or of a recipe's stage, that succeeded.
type Success struct {
	Name       string        `json:"name,omitempty"`
	ID         string        `json:"id,omitempty"` // the same for an app in every run, whatever its inputs hold
	Stage      bool          `json:"-"`            // it is a recipe's stage, and not an app
	Command    []string      `json:"command"`
	Env        []string      `json:"env,omitempty"`
	Image      string        `json:"image,omitempty"`   // the name of the image in which it ran, if any
	ImageID    string        `json:"imageID,omitempty"` // identifies the content of that image
	Site       string        `json:"site"`              // the name of the machine or worker that ran it
	Began      time.Time     `json:"began"`
	Took       time.Duration `json:"took"`
	PeakMemory int64         `json:"peakMemory,omitempty"` // in bytes; zero if it is unknown
	Log        string        `json:"log,omitempty"`        // the file with all that it printed; empty if it printed nothing
	Inputs     []Mention     `json:"inputs"`
	Outputs    []Mention     `json:"outputs"`
	// Literals lists the inputs that [Literal] made. Each has a Name and a Digest that covers its text, but no Path.
	Literals []Mention `json:"literals,omitempty"`
	// Implicit lists the files that the app named without declaring them: its program, if that was found in
	// $PATH, and the absolute paths in Command and Env that it left unchanged. Each Name is the word that
	// named the file.
	Implicit []Mention `json:"implicit"`
}

// A Mention describes a file in a [Success].
type Mention struct {
	Name   string `json:"name"` // in the app's folder; ".stdin" and ".stdout" are the standard streams
	Path   string `json:"path"`
	Digest string `json:"digest"`           // its SHA-256; a recipe records the first half, and only for inputs
	Maker  string `json:"maker,omitempty"`  // the app or stage that made it, for [History.Success]; or empty
	Folder bool   `json:"folder,omitempty"` // it is an app's folder of inputs or outputs, and Digest covers all of it
	// MakerUnknown means that a recipe made the file, but that no stage names it as an output.
	MakerUnknown bool `json:"-"`

	// laterMaker is the app that gave an input the same content in a later run, which therefore skipped the
	// input's reader. The next run will look for that app's record, and not for Maker's.
	laterMaker string
	state      string         // the result of State, if that is already known
	intactAt   executor.Stamp // a stamp at which the file is known to have Digest, or zero
}

// A storedMention is the JSON form of a Mention. JSON strings cannot hold invalid UTF-8, so if the name or
// the path is invalid, both are also stored in base 64.
type storedMention struct {
	plainMention
	LaterMaker string `json:"laterMaker,omitempty"`
	NameBytes  []byte `json:"nameBytes,omitempty"`
	PathBytes  []byte `json:"pathBytes,omitempty"`
}

// A plainMention is a Mention without its JSON methods.
type plainMention Mention

// MarshalJSON encodes m without losing any byte of its name or path, even if they are not UTF-8.
func (m Mention) MarshalJSON() ([]byte, error) {
	stored := storedMention{plainMention: plainMention(m), LaterMaker: m.laterMaker}
	if !utf8.ValidString(m.Name) || !utf8.ValidString(m.Path) {
		stored.NameBytes, stored.PathBytes = []byte(m.Name), []byte(m.Path)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (m *Mention) UnmarshalJSON(data []byte) error {
	var stored storedMention
	err := json.Unmarshal(data, &stored)
	*m = stored.mention()
	return err
}

func (stored *storedMention) mention() Mention {
	m := Mention(stored.plainMention)
	m.laterMaker = stored.LaterMaker
	m.Name, m.Path = cmp.Or(string(stored.NameBytes), m.Name), cmp.Or(string(stored.PathBytes), m.Path)
	return m
}

// A storedSuccess decodes a Success without Mention.UnmarshalJSON, which has each list parsed three times. Decoding is
// the largest part of skipping an app.
type storedSuccess struct {
	Success
	Inputs   []storedMention `json:"inputs"`
	Outputs  []storedMention `json:"outputs"`
	Implicit []storedMention `json:"implicit"`
}

func (stored *storedSuccess) success() Success {
	decode := func(list []storedMention) []Mention {
		if list == nil {
			return nil // which for Implicit differs from an empty list
		}
		decoded := make([]Mention, len(list))
		for i := range list {
			decoded[i] = list[i].mention()
		}
		return decoded
	}
	s := stored.Success
	s.Inputs, s.Outputs, s.Implicit = decode(stored.Inputs), decode(stored.Outputs), decode(stored.Implicit)
	return s
}

func mentions(files map[string]*content) (list []Mention) {
	for _, name := range sortedKeys(files) {
		c := files[name]
		list = append(list, Mention{Name: name, Path: c.path, Digest: c.digest, Maker: c.key, Folder: c.folder})
	}
	return list
}

func (e *execution) mentionLiterals() (list []Mention) {
	for _, name := range sortedKeys(e.layout.literals) {
		list = append(list, Mention{
			Name: name, Digest: executor.Key(e.flow.store.root().StoredText(e.layout.literals[name])),
		})
	}
	return list
}

// noteLaterMakers adds the changes that bring the laterMaker of each input up to date, in the record of the
// success with a key, for which e is being skipped.
func (e *execution) noteLaterMakers(key string, success *Success, changes map[string]any) {
	for i, in := range success.Inputs {
		if now := e.inputs[in.Name]; now != nil && now.key != "" && now.key != cmp.Or(in.laterMaker, in.Maker) {
			markObsolete(changes, in.laterMaker)
			success.Inputs[i].laterMaker, changes[successKey+key] = now.key, success
		}
	}
}

// A namedOutput is the journal's record of an output whose path the user chose.
type namedOutput struct {
	Digest   string `json:"digest"`
	Pattern  string `json:"pattern,omitempty"`  // the id of the pattern that it belongs to, if any
	Previous string `json:"previous,omitempty"` // the key of the success that produced its previous version
}

// record syncs the folders and writes the changes to the journal. It adds the changes that make e the latest
// maker of its named outputs, and notes that this run has used e. If mayLag is set, it does not wait for the write.
func (e *execution) record(ctx context.Context, changes map[string]any, folders []string, mayLag bool) error {
	j, err := e.flow.store.open()
	if err != nil {
		return err
	}
	key := ""
	for name, c := range e.outputs {
		if key = c.key; e.isNamed(name) {
			if err := recordLatestVersion(j, changes, c, e.patternOf(name)); err != nil {
				return err
			}
		}
	}
	if key == "" {
		key = e.key()
	}
	if e.flow.store.usage.note(j, key, changes); mayLag {
		err = j.PutSoon(storedRecords(j, changes))
	} else if len(changes) > 0 {
		sched.Blocking(ctx, func() { err = putRecords(j, changes, folders...) })
	}
	return err
}

// recordLatestVersion adds the changes that make c the latest version of its path. The previous version is
// kept, and the one before that is marked as obsolete.
func recordLatestVersion(j *journal.Journal, changes map[string]any, c *content, pattern *filePattern) error {
	maker, errMaker := getByPath[string](j, makerKey, c.path)
	old, errOld := getByPath[namedOutput](j, outputKey, c.path)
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
		now.Pattern = located.id(j.Root())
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
