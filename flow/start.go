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
	"strings"
	"time"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/naming"
)

// A startedApp is a normalized App that was given to Start.
type startedApp struct {
	App               // its In has only the files that exist outside its folder
	layout   layout   // the rest of its inputs
	where    callSite // of the call of Start
	inStream bool     // it belongs to a stream's element, so the store forgets it once it is resolved
	starter  lineage  // of the task that called Start
	id       string   // see identify
	vertex   vertex
	cause    *execution // the maker of the file that Go code had last read when it started the app; or nil

	startedAt    time.Time
	starterPause <-chan struct{} // closed when the task that called Start next waits or ends
}

// String returns the name of the app's task.
func (a *startedApp) String() string { return a.Name + " (" + a.where.String() + ")" }

// Start starts a task that waits for the app's inputs, runs the app, and assigns its outputs. Start returns
// at once. If the journal records a success with the same command and inputs, the app is skipped, unless one
// of its outputs is needed and is missing or changed.
func Start(ctx context.Context, app App) {
	t, where := taskOf(ctx, "flow.Start"), userCallSite(ctx)
	f := t.flow
	app, err := app.normalized()
	a := &startedApp{App: app, where: where, inStream: t.inStream, starter: t.lineage, startedAt: time.Now()}
	if err == nil {
		err = a.layOutInputs()
	}
	if err == nil {
		err = t.register(a)
	}
	if err != nil {
		f.fail(fmt.Errorf("flow: the app started at %s: %w", where, err))
		return
	}
	child := &task{flow: f, name: a.String(), where: where, isApp: true, element: t.element.hold(f)}
	for _, file := range a.Out {
		child.assigns = append(child.assigns, &file.content)
	}
	var writes []Writable
	for _, set := range a.OutSets {
		writes = append(writes, set)
	}
	f.executor.WarnIfUnfit(&executor.Job{Name: a.Name, Kind: a.kind(), Needs: a.leastNeeds()})
	f.monitor.Expect(1)
	f.plan.update(func() { f.plan.started++ })
	// The app's task must not inherit its parent's right to write collections. That would keep them open, and
	// the app may be waiting for one of them to close.
	t.launch(child, false, func(ctx context.Context) error { return f.runApp(ctx, a) }, writes)
}

// register makes a the maker of its outputs, so that two apps with the same output fail before either runs. It
// also gives a its ID, and its place in the graphs.
func (t *task) register(a *startedApp) error {
	f := t.flow
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range a.Out {
		switch {
		case file.input || file.derived != nil:
			return fmt.Errorf("%s is an input, and cannot be an output too", file)
		case file.maker != nil:
			return f.assignedTwice(file.String(), file.maker.where, a.where)
		}
		file.maker = a
	}
	a.id, a.starterPause = t.identify(a), t.nextPause()
	if f.link(a); !a.inStream {
		a.cause = t.lastRead
	}
	for _, set := range a.OutSets {
		set.isOutSet = true
	}
	if f.graphPath != "" {
		f.apps = append(f.apps, a)
	}
	return nil
}

// runApp is the body of an app's task.
func (f *flow) runApp(ctx context.Context, a *startedApp) error {
	t := taskOf(ctx, "flow.Start")
	e := &execution{flow: f, app: a, inputs: map[string]*content{}, namedPaths: map[string]string{}}
	if err := e.prepare(ctx); err != nil {
		return err
	}
	if !a.inStream {
		f.mu.Lock()
		f.ready = append(f.ready, e)
		f.mu.Unlock()
	}
	outputs, err := e.resolve(ctx)
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(outputs) {
		file := a.Out[name]
		if set, key := a.setOf(name); set != nil {
			file = set.file(key)
			file.maker, file.outSet = a, set
			err = set.put(ctx, key, file, a.where)
		}
		if err = cmp.Or(err, file.content.assign(t, outputs[name], a.where)); err != nil {
			return err
		}
	}
	return nil
}

// prepare reserves the app's named outputs, waits for its inputs, and fills in e.job.
func (e *execution) prepare(ctx context.Context) (err error) {
	app := e.app
	e.job = executor.Job{
		Name: app.Name, Kind: app.kind(), Needs: app.needs().ForJob(), TimeLimit: app.TimeLimit,
		Elastic: executor.Elastic(app.Elastic), Env: app.Env, CleanEnv: app.CleanEnv,
		SuccessStatuses: app.SuccessStatuses,
		Subdir:          app.Dir, Stdin: app.Streams.In, Stdout: app.Streams.Out, Stderr: app.Streams.Err,
		InFolders: sortedKeys(app.InSets), Folders: sortedKeys(app.OutSets),
	}
	if err := e.prepareOutputs(); err != nil {
		return err
	}
	files, lists, err := e.listInputs(ctx)
	if err != nil {
		return err
	}
	for _, name := range sortedKeys(files) {
		if e.inputs[name], err = files[name].get(ctx, app.where); err != nil {
			return err
		}
	}
	if e.flow.plan != nil {
		e.noteInputs(files)
	}
	for _, word := range app.Command {
		if list, ok := lists[word]; ok && len(e.job.Command) > 0 {
			e.job.Command = append(e.job.Command, list...)
		} else {
			e.job.Command = append(e.job.Command, word)
		}
	}
	if err := e.prepareContainer(ctx); err != nil || e.job.Container != nil {
		return err
	} else if program := e.job.Command[0]; strings.Contains(program, "/") && !e.isInFolder(program, files) {
		return e.findProgram(ctx, program)
	}
	return nil
}

// isInFolder reports whether a program's path leads into the app's folder, which has the given input files.
func (e *execution) isInFolder(program string, files Files) bool {
	name := path.Clean(program)
	_, isLiteral := e.layout.literals[name]
	return strings.Contains(program, Folder) || !filepath.IsAbs(program) &&
		(e.app.Dir != "" || isLiteral || isInput(files, name))
}

// isInput reports whether a name in an app's folder is one of its input files, or is inside an input folder.
func isInput(files Files, name string) bool {
	for parent := path.Dir(name); isPlain(parent); parent = path.Dir(parent) {
		if files[parent].isFolder() {
			return true
		}
	}
	return files[name] != nil
}

// prepareOutputs lists the app's outputs in e.job, and reserves the paths of those that are named.
func (e *execution) prepareOutputs() (err error) {
	for _, name := range sortedKeys(e.app.Out) {
		file := e.app.Out[name]
		switch {
		case file.listed:
			e.job.WorkFolder = name
		case file.folder:
			e.job.Trees = append(e.job.Trees, name)
		default:
			e.job.Outputs = append(e.job.Outputs, name)
		}
		if file.temp {
			continue
		}
		if e.namedPaths[name], err = naming.CanonicalPath(file.path); err != nil {
			return err
		} else if err := e.flow.reserve(e.namedPaths[name], file.folder, e.app.where); err != nil {
			return err
		}
	}
	return nil
}

// listInputs waits for the app's input sets to close. It returns all its inputs by their names in its folder,
// and the names that each argument of the form "folder/*" stands for.
func (e *execution) listInputs(ctx context.Context) (files Files, lists map[string][]string, err error) {
	if len(e.job.InFolders) == 0 {
		e.layout = e.app.layout
		return e.app.In, nil, nil
	}
	files, lists, e.layout = maps.Clone(e.app.In), map[string][]string{}, e.app.layout.clone()
	for _, folder := range e.job.InFolders {
		set := e.app.InSets[folder]
		members, complete, err := set.whenClosed(ctx, e.app.where)
		switch {
		case err != nil:
			return nil, nil, err
		case !complete && e.flow.plan == nil:
			return nil, nil, blockCaller(ctx, rest{&set.writers})
		case !complete:
			e.unknownSets = append(e.unknownSets, folder)
		}
		if lists[folder+"/*"] = []string{}; len(members) == 0 {
			e.emptySets = append(e.emptySets, folder)
		}
		for _, key := range sortedKeys(members) {
			if !isPlain(key) || members[key] == nil {
				return nil, nil, fmt.Errorf("the key %q of %s is not a plain name inside a folder, or its file is nil", key, set.name)
			}
			// The inner member would be linked into the outer one, which is the user's folder.
			for parent := path.Dir(key); parent != "."; parent = path.Dir(parent) {
				if members[parent] != nil {
					return nil, nil, fmt.Errorf("the key %q of %s is inside the key %q", key, set.name, parent)
				}
			}
			name := path.Join(folder, key)
			if err := e.layout.add(files, name, members[key], false); err != nil {
				return nil, nil, err
			}
			lists[folder+"/*"] = append(lists[folder+"/*"], name)
		}
		if !complete {
			delete(lists, folder+"/*") // the plan shows the argument as it is
		}
	}
	return files, lists, e.app.checkWrittenNames(files, e.layout)
}

// findProgram takes the digest of a program that is named by a path, so that changing the program counts as
// changing the command. A program with a relative path belongs to the workflow, and is sent to workers with
// the inputs.
func (e *execution) findProgram(ctx context.Context, name string) error {
	program, err := e.flow.store.input(ctx, name, false)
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
