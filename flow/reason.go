package flow

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
)

// A key says only that an app differs from every success in the journal. To say how, a dry run compares the app
// with its predecessor: the success that last made one of its named outputs, or else the latest with its ID.

// A successIndex finds the journal's successes by other things than their keys.
type successIndex struct {
	byKey    map[string]Success
	byID     map[string]string // the key of the latest
	commands map[string]bool   // see commandID
}

func commandID(command, env []string) string {
	return executor.Key(executor.Key(command...), executor.Key(env...))
}

func (s *store) indexSuccesses() (*successIndex, error) {
	j, err := s.open()
	if err != nil {
		return nil, err
	}
	index := &successIndex{byID: map[string]string{}, commands: map[string]bool{}}
	index.byKey, err = readSuccesses(j)
	for key, success := range index.byKey {
		index.commands[commandID(success.Command, success.Env)] = true
		if latest, seen := index.byID[success.ID]; !seen || success.Began.After(index.byKey[latest].Began) {
			index.byID[success.ID] = key
		}
	}
	return index, err
}

// predecessor returns the success with which to compare e, or nil.
func (e *execution) predecessor(index *successIndex) (*Success, error) {
	key := index.byID[e.app.id]
	for _, name := range sortedKeys(e.namedPaths) {
		if maker, err := getByPath[string](e.flow.store.opened, makerKey, e.namedPaths[name]); err != nil {
			return nil, err
		} else if maker != nil {
			key = *maker
			break
		}
	}
	if success, found := index.byKey[key]; found {
		return &success, nil
	}
	return nil, nil
}

// whyRun returns the reasons for which a dry run cannot skip e, and whether a real run is certain not to either.
func (e *execution) whyRun(ctx context.Context) (certain bool, reasons []string, err error) {
	index, err := e.flow.plan.successes()
	if err != nil {
		return false, nil, endsRun(err)
	}
	last, err := e.predecessor(index)
	if err != nil {
		return false, nil, endsRun(err)
	}
	known := !e.hasPendingInput()
	if err := e.flow.store.withDisk(ctx, func() error {
		reasons = e.changesSince(last)
		if known && len(reasons) == 0 {
			if same, found := index.byKey[e.key()]; found {
				reasons = e.changesSince(&same)
			}
		}
		return nil
	}); err != nil {
		return false, nil, err
	}
	// An app with a pending input is skipped if that input turns out to match any success, and not only the
	// predecessor. Only the predecessor has made the named outputs that are on disk. Without such outputs, it takes
	// a command that has never succeeded to be sure.
	switch {
	case known:
		certain = true
	case len(e.namedPaths) > 0:
		certain = last == nil || len(reasons) > 0
	default:
		certain = len(e.unknownSets) == 0 &&
			!index.commands[commandID(executor.Shown(e.job.Command), executor.Shown(e.job.Env))]
	}
	switch {
	case !certain:
		return false, append(reasons, e.pendingInputs()...), nil
	case last == nil && len(reasons) == 0:
		return true, []string{"it has not succeeded before"}, nil
	case len(reasons) == 0 && len(e.optionalKeyParts()) > 0:
		return true, []string{"the list of its files, or the way in which it is run, changed"}, nil
	case len(reasons) == 0:
		return true, []string{"the list of its files changed"}, nil
	}
	return true, reasons, nil
}

func (e *execution) pendingInputs() (reasons []string) {
	for _, folder := range e.unknownSets {
		reasons = append(reasons, "the members of its input "+e.app.InSets[folder].name+" are not known yet")
	}
	for _, name := range sortedKeys(e.inputs) {
		if e.inputs[name].isPending() {
			reasons = append(reasons, "its input "+e.inputName(name)+" is not known yet")
		}
	}
	return reasons
}

// changesSince lists the ways in which e, as far as it is known, differs from a success, which may be nil. It may
// read files, so it must be called within withDisk.
func (e *execution) changesSince(last *Success) (changes []string) {
	if last == nil {
		return nil
	}
	if !slices.Equal(e.withoutMembers(executor.Shown(e.job.Command)), e.withoutMembers(last.Command)) {
		changes = append(changes, "its command changed")
	}
	if !slices.Equal(executor.Shown(e.job.Env), last.Env) {
		changes = append(changes, "its Env changed")
	}
	if e.imageChanged(last) {
		changes = append(changes, "its image changed")
	}
	changes = append(changes, e.inputChanges(last)...)
	for _, literal := range e.mentionLiterals() {
		if !slices.Contains(last.Literals, literal) {
			changes = append(changes, "the text of its input "+literal.Name+" changed")
		}
	}
	for _, m := range last.Implicit {
		if e.implicitInputsChanged(&Success{Implicit: []Mention{m}}) {
			changes = append(changes, "the file "+e.implicitPath(m.Name)+" changed")
		}
	}
	return append(changes, e.outputChanges(last)...)
}

// withoutMembers returns a command without the arguments that "folder/*" stands for, since those follow from the
// inputs.
func (e *execution) withoutMembers(command []string) []string {
	command = slices.Clone(command)
	for _, folder := range e.job.InFolders {
		if slices.Contains(e.app.Command, folder+"/*") {
			command = slices.DeleteFunc(command, func(word string) bool { return strings.HasPrefix(word, folder+"/") })
		}
	}
	return command
}

func (e *execution) inputChanges(last *Success) (changes []string) {
	before, now := map[string]string{}, e.dependencies()
	for _, m := range last.Inputs {
		before[m.Name] = m.Digest
	}
	for _, name := range sortedKeys(now) {
		switch c := now[name]; {
		case c == e.program && c.digest != before[name]:
			changes = append(changes, "its program "+e.app.Command[0]+" changed")
		case before[name] == "":
			changes = append(changes, "its input "+e.inputName(name)+" is new")
		case !c.isPending() && c.digest != before[name]:
			changes = append(changes, "its input "+e.inputName(name)+" changed")
		}
	}
	for _, m := range last.Inputs {
		if now[m.Name] == nil && !slices.ContainsFunc(e.unknownSets, func(folder string) bool { return strings.HasPrefix(m.Name, folder+"/") }) {
			changes = append(changes, m.Name+" is no longer an input")
		}
	}
	return changes
}

func (e *execution) outputChanges(last *Success) (changes []string) {
	s, made := &e.flow.store, map[string]bool{}
	for _, m := range last.Outputs {
		if made[m.Path] = true; !e.isNamed(m.Name) || cmp.Or(e.namedPaths[m.Name], m.Path) != m.Path {
			continue
		}
		if file, err := s.read(&content{path: m.Path, folder: e.app.Out[m.Name].isFolder()}); err != nil || file.Digest != m.Digest {
			changes = append(changes, "its output "+e.outputName(m.Name)+" is "+lossOf(m.Path))
		}
	}
	for _, name := range sortedKeys(e.namedPaths) {
		if !made[e.namedPaths[name]] {
			changes = append(changes, "its output "+e.outputName(name)+" is new")
		}
	}
	return changes
}

// inputName returns the user's name for the input with the given name in the app's folder.
func (e *execution) inputName(name string) string { return e.inputFiles[name].String() }

// lossOf describes an output that is not intact.
func lossOf(path string) string {
	if _, err := os.Lstat(path); err != nil {
		return "missing"
	}
	return "altered"
}
