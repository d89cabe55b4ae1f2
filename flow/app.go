package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/naming"
)

// An App describes a program to run, with the files that it reads and writes. It runs in a fresh folder that
// holds only its inputs.
//
// An app is assumed to be deterministic: its outputs must follow from its Command, its Env, its inputs, its
// program file, and the files that it names by absolute paths. If an app changes one of its inputs, the run
// fails.
type App struct {
	// Command is the program and its arguments. No shell is involved. If "folder" is a key of InSets, the
	// argument "folder/*" is replaced by all the files of that set, in order of name.
	Command []string
	// Env holds NAME=value pairs that are added to the environment of the machine that runs the app. If it
	// sets PATH, the program is looked for there first, and then on that machine's PATH.
	Env []string
	// In is the files that the app reads, and Out the files that it must write, by their names in its folder.
	In, Out Files
	// InSets and OutSets are sets of files, by the name of a subfolder of the app's folder. The app starts
	// once each input set has closed, and finds all of the set's files in its subfolder. Every file that the
	// app writes in an output set's subfolder is added to that set.
	InSets, OutSets FileSets
	// Stdin and Stdout, if not nil, are an input and an output for the app's standard streams.
	Stdin, Stdout *File
}

// Files maps names in an app's folder to files.
type Files map[string]*File

// FileSets maps the names of subfolders in an app's folder to sets of files.
type FileSets map[string]*FileSet

// An AppError reports that an app failed in its last attempt.
type AppError struct {
	Command    []string
	Site       string // the name of the machine or worker that made the last attempt
	ExitStatus int    // -1 if the program did not start, or a signal ended it
	Stderr     string // the end of its standard error
	Attempts   int
	text       string
}

func (e *AppError) Error() string { return e.text }

// The names of the standard streams in an app's folder.
const stdinName, stdoutName = ".stdin", ".stdout"

// Start starts a task that waits for the app's inputs, runs the app, and assigns its outputs. Start returns
// at once. If the journal records a success with the same command and inputs, the app is skipped, unless one
// of its outputs is needed and is missing or changed.
func Start(ctx context.Context, app App) {
	t, where := taskOf(ctx, "flow.Start"), userCallSite()
	app.Command, app.Env = slices.Clone(app.Command), slices.Clone(app.Env)
	if app.In[stdinName] != nil || app.Out[stdoutName] != nil {
		t.flow.fail(fmt.Errorf("flow: the app started at %s: the names %s and %s are for Stdin and Stdout", where, stdinName, stdoutName))
		return
	}
	app.In, app.Out = withStream(app.In, stdinName, app.Stdin), withStream(app.Out, stdoutName, app.Stdout)
	app.InSets, app.OutSets = maps.Clone(app.InSets), maps.Clone(app.OutSets)
	if err := cmp.Or(app.check(), t.flow.claimOutputs(app.Out, where)); err != nil {
		t.flow.fail(fmt.Errorf("flow: the app started at %s: %w", where, err))
		return
	}
	var writes []Writable
	for _, set := range app.OutSets {
		writes = append(writes, set)
	}
	element := t.element.hold(t.flow)
	// The app's task must not inherit its parent's right to write collections. That would keep them open, and
	// the app may be waiting for one of them to close.
	t.spawnWithOnly(path.Base(app.Command[0])+" ("+where.String()+")", where, func(ctx context.Context) error {
		if element != nil {
			defer element.release(t.flow)
		}
		return t.flow.runApp(ctx, &app, where, t.inStream)
	}, writes)
}

// withStream returns a copy of files, with a standard stream added under name unless it is nil.
func withStream(files Files, name string, stream *File) Files {
	all := Files{}
	if maps.Copy(all, files); stream != nil {
		all[name] = stream
	}
	return all
}

func (app *App) check() error {
	if len(app.Command) == 0 || app.Command[0] == "" {
		return errors.New("it has no command")
	}
	names := slices.Concat(sortedKeys(app.In), sortedKeys(app.Out), sortedKeys(app.InSets), sortedKeys(app.OutSets))
	seen := map[string]bool{}
	for _, name := range names {
		if !isPlain(name) || seen[name] {
			return fmt.Errorf("%q is used twice, or is not a plain name inside its folder", name)
		}
		seen[name] = true
		file, set := cmp.Or(app.In[name], app.Out[name]), cmp.Or(app.InSets[name], app.OutSets[name])
		if file == nil && (set == nil || set.Collection == nil) {
			return fmt.Errorf("%q is nil", name)
		} else if file != nil && file.path == "" && !file.temp {
			return fmt.Errorf("%q is mapped to an empty path", name)
		}
	}
	for _, name := range names {
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if seen[parent] {
				return fmt.Errorf("%q is inside %q", name, parent)
			}
		}
	}
	return nil
}

// isPlain reports whether name is a clean relative path that stays inside its folder.
func isPlain(name string) bool {
	return filepath.IsLocal(name) && path.Clean(name) == name && name != "."
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// claimOutputs records which call of Start will assign the files, so that two apps with the same output fail
// before either runs.
func (f *flow) claimOutputs(files Files, where callSite) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range files {
		switch {
		case file == nil:
		case file.input:
			return fmt.Errorf("%s is an input, and cannot be an output too", file)
		case file.madeAt != 0:
			return f.assignedTwice(file.String(), file.madeAt, where)
		default:
			file.madeAt = where
		}
	}
	return nil
}

// runApp is the body of an app's task.
func (f *flow) runApp(ctx context.Context, app *App, where callSite, inStream bool) error {
	e := &execution{flow: f, app: app, where: where, inStream: inStream, inputs: map[string]*content{}, namedPaths: map[string]string{}}
	if err := e.prepare(ctx); err != nil {
		return err
	}
	outputs, err := e.resolve(ctx)
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(outputs) {
		file := app.Out[name]
		if set, key := app.setOf(name); set != nil {
			file = set.file(key)
			file.madeAt = where
			err = set.put(ctx, key, file, where)
		}
		if err = cmp.Or(err, file.content.assign(f, outputs[name], where)); err != nil {
			return err
		}
	}
	return nil
}

// setOf returns the output set that a name in the app's folder belongs to, and its key in that set. The set
// is nil if there is none.
func (app *App) setOf(name string) (*FileSet, string) {
	for folder, set := range app.OutSets {
		if key, ok := strings.CutPrefix(name, folder+"/"); ok {
			return set, key
		}
	}
	return nil, ""
}

// prepare waits for the app's inputs, reserves its named outputs, and fills in e.job.
func (e *execution) prepare(ctx context.Context) (err error) {
	app := e.app
	e.job = executor.Job{Env: app.Env, Outputs: sortedKeys(app.Out), InFolders: sortedKeys(app.InSets), Folders: sortedKeys(app.OutSets)}
	if app.Stdin != nil {
		e.job.Stdin = stdinName
	}
	if app.Stdout != nil {
		e.job.Stdout = stdoutName
	}
	for name, file := range app.Out {
		if file.path != "" {
			if e.namedPaths[name], err = naming.CanonicalPath(file.path); err == nil {
				err = e.flow.reserve(e.namedPaths[name], e.where)
			}
			if err != nil {
				return err
			}
		}
	}
	files, lists := maps.Clone(app.In), map[string][]string{}
	for _, folder := range sortedKeys(app.InSets) {
		members, err := app.InSets[folder].all(ctx, e.where)
		if err != nil {
			return err
		}
		if lists[folder+"/*"] = []string{}; len(members) == 0 {
			e.emptySets = append(e.emptySets, folder)
		}
		for _, key := range sortedKeys(members) {
			if !isPlain(key) || members[key] == nil {
				return fmt.Errorf("the key %q of %s is not a plain name inside a folder, or its file is nil", key, app.InSets[folder].name)
			}
			name := path.Join(folder, key)
			files[name], lists[folder+"/*"] = members[key], append(lists[folder+"/*"], name)
		}
	}
	for _, name := range sortedKeys(files) {
		if e.inputs[name], err = files[name].get(ctx, e.where); err != nil {
			return err
		}
	}
	for _, word := range app.Command {
		if list, ok := lists[word]; ok && len(e.job.Command) > 0 {
			e.job.Command = append(e.job.Command, list...)
		} else {
			e.job.Command = append(e.job.Command, word)
		}
	}
	if program := e.job.Command[0]; strings.Contains(program, "/") && files[path.Clean(program)] == nil {
		return e.findProgram(ctx, program)
	}
	return nil
}

// findProgram takes the digest of a program that is named by a path, so that changing the program counts as
// changing the command. A program with a relative path belongs to the workflow, and is sent to workers with
// the inputs.
func (e *execution) findProgram(ctx context.Context, name string) error {
	program, err := e.flow.store.input(ctx, name)
	if filepath.IsAbs(name) && errors.Is(err, fs.ErrNotExist) {
		return nil // it may be installed only on the workers
	} else if err != nil {
		return err
	}
	if e.program = program; !filepath.IsAbs(name) {
		e.job.Command[0], e.job.ProgramDigest = program.path, program.digest
	}
	return nil
}
