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

// An App is a program to run, in a fresh folder that holds only its inputs. Its outputs are taken
// to follow from its command, Env and inputs, its program, and the files that it names by absolute paths.
// If it changes an input, the run fails.
type App struct {
	// Command is the program and its arguments. There is no shell. For a folder of InSets, the
	// argument "folder/*" stands for all its files, in order of name.
	Command []string
	// Env is added to the site's environment. The program is looked for in its PATH, if it has one, and then in the site's.
	Env []string
	// In and Out are the files that it reads and must leave, by their names in its folder.
	In, Out Files
	// InSets and OutSets are folders in its folder. It finds every file of an input set in
	// one, once that has closed, and each file that it leaves in another is added to an output set.
	InSets, OutSets FileSets
	// Stdin and Stdout, unless they are nil, are one more input and output.
	Stdin, Stdout *File
}

// Files is files by name.
type Files map[string]*File

// FileSets is sets of files, by the name of a folder.
type FileSets map[string]*FileSet

// An AppError is the failure of an app's last attempt.
type AppError struct {
	Command    []string
	Site       string
	ExitStatus int    // -1 if it has none
	Stderr     string // the end of it
	Attempts   int
	text       string
}

func (e *AppError) Error() string { return e.text }

// The names of the standard streams in an app's folder.
const stdinName, stdoutName = ".stdin", ".stdout"

// Start starts a task that waits for the app's inputs, runs it, and assigns its outputs. It
// returns at once. If the journal has a success with the same command and inputs, the app is
// run only if one of its outputs is needed and is not intact.
func Start(ctx context.Context, app App) {
	t, where := taskOf(ctx, "flow.Start"), here()
	app.Command, app.Env = slices.Clone(app.Command), slices.Clone(app.Env)
	if app.In[stdinName] != nil || app.Out[stdoutName] != nil {
		t.flow.fail(fmt.Errorf("flow: the app started at %s: the names %s and %s are for Stdin and Stdout", where, stdinName, stdoutName))
		return
	}
	app.In, app.Out = withStream(app.In, stdinName, app.Stdin), withStream(app.Out, stdoutName, app.Stdout)
	app.InSets, app.OutSets = maps.Clone(app.InSets), maps.Clone(app.OutSets)
	if err := cmp.Or(app.check(), t.flow.promise(app.Out, where)); err != nil {
		t.flow.fail(fmt.Errorf("flow: the app started at %s: %w", where, err))
		return
	}
	var writes []Writable
	for _, set := range app.OutSets {
		writes = append(writes, set)
	}
	element := t.element.hold(t.flow)
	// It must not keep open what its starter may write: it may be waiting for that to close.
	t.spawnOnly(path.Base(app.Command[0])+" ("+where.String()+")", where, func(ctx context.Context) error {
		if element != nil {
			defer element.release(t.flow)
		}
		return t.flow.runApp(ctx, &app, where, t.passing)
	}, writes)
}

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

func isPlain(name string) bool {
	return filepath.IsLocal(name) && path.Clean(name) == name && name != "."
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// promise notes who is to assign files, so that a second app for one fails before either runs.
func (f *flow) promise(files Files, where place) error {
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

func (f *flow) runApp(ctx context.Context, app *App, where place, passing bool) error {
	e := &execution{flow: f, app: app, where: where, passing: passing, inputs: map[string]*content{}, places: map[string]string{}}
	if err := e.prepare(ctx); err != nil {
		return err
	}
	outputs, err := e.perform(ctx)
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

// setOf returns the output set that a name in the app's folder is in, if any, and its key there.
func (app *App) setOf(name string) (*FileSet, string) {
	for folder, set := range app.OutSets {
		if key, ok := strings.CutPrefix(name, folder+"/"); ok {
			return set, key
		}
	}
	return nil, ""
}

// prepare waits for the inputs, and makes the job.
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
			if e.places[name], err = naming.CanonicalPath(file.path); err == nil {
				err = e.flow.reserve(e.places[name], e.where)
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

// findProgram looks at a program that is named by a path: a change to it is a change of command.
// One with a relative path is the workflow's own, and goes to workers with the inputs.
func (e *execution) findProgram(ctx context.Context, name string) error {
	program, err := e.flow.store.input(ctx, name)
	if filepath.IsAbs(name) && errors.Is(err, fs.ErrNotExist) {
		return nil // the workers may have it
	} else if err != nil {
		return err
	}
	if e.program = program; !filepath.IsAbs(name) {
		e.job.Command[0], e.job.ProgramDigest = program.path, program.digest
	}
	return nil
}
