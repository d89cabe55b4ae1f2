package flow

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/sched"
)

// An execution is an app together with its actual inputs. Its outputs come either from running the app or
// from the journal.
//
// Files are identified by digest. So the apps that read a skipped app's outputs can be skipped too, even if
// those outputs are not on disk. A file must be on disk only if it is a named output, or if an app that does
// run, or Go code, reads it.
type execution struct {
	flow       *flow
	app        *App
	where      callSite // of the call of Start
	inStream   bool     // it belongs to a stream's element, so the store forgets it once it is resolved
	job        executor.Job
	program    *content            // nil unless the program is named by a path
	inputs     map[string]*content // by name in the app's folder
	namedPaths map[string]string   // the canonical paths of the named outputs, by name in the app's folder
	emptySets  []string            // the keys of InSets whose sets are empty

	// mu guards outputs and intact, and is held while the app runs. While holding it, an execution may lock
	// the makers of its inputs, but never the readers of its outputs. This order prevents deadlock.
	mu      sync.Mutex
	outputs map[string]*content            // nil until the execution is resolved
	intact  map[string]*executor.KnownFile // the outputs that have been seen on disk

	usedVersions map[version]struct{} // the outputs that others are known to have used; guarded by store.mu
}

// key returns a hash that is the same for executions that must produce the same outputs at the same paths.
// Journals store it, so the way it is computed must not change.
func (e *execution) key() string {
	job, app := &e.job, e.app
	parts := []string{fmt.Sprintf("%q %q %q %q", job.Command, job.Env, job.Stdin, job.Stdout)}
	if e.program != nil {
		parts = append(parts, e.program.digest)
	}
	for _, name := range sortedKeys(e.inputs) {
		parts = append(parts, "in", name, e.inputs[name].digest)
	}
	for _, name := range e.emptySets {
		parts = append(parts, "empty", name)
	}
	for _, name := range job.Outputs {
		parts = append(parts, "out", name, app.Out[name].String(), e.namedPaths[name])
	}
	for _, name := range job.Folders {
		parts = append(parts, "folder", name, app.OutSets[name].name, app.OutSets[name].pattern.String())
	}
	return executor.Key(parts...)
}

func (e *execution) lock(ctx context.Context) { sched.Blocking(ctx, e.mu.Lock) }

// resolve returns the app's outputs, from the journal if possible and otherwise by running the app. The named
// outputs are on disk when it returns.
func (e *execution) resolve(ctx context.Context) (map[string]*content, error) {
	s, key := &e.flow.store, e.key()
	s.mu.Lock()
	// Identical apps share one execution. Otherwise they would race to write the same intermediate files.
	if identical := s.executions[key]; identical != nil && !e.hasPattern() {
		e = identical
	}
	s.executions[key] = e
	if e.hasPattern() || slices.ContainsFunc(e.job.Outputs, func(name string) bool { return e.patternOf(name) != nil }) {
		s.memberMakers[e.job.Command[0]] = true
	}
	s.mu.Unlock()

	e.lock(ctx)
	defer e.mu.Unlock()
	if e.inStream {
		defer s.forget(key, e)
	}
	if e.outputs == nil {
		if skipped, err := e.reuseFromJournal(ctx, key); err != nil {
			return nil, err
		} else if !skipped {
			if err := e.run(ctx); err != nil {
				return nil, err
			}
		}
	}
	return e.outputs, nil
}

func (e *execution) hasPattern() bool {
	for _, set := range e.app.OutSets {
		if set.pattern != nil {
			return true
		}
	}
	return false
}

// reuseFromJournal takes the outputs from the journal's record of an earlier success. It reports false if
// there is no such record, or if an implicit input or a named output has changed since.
func (e *execution) reuseFromJournal(ctx context.Context, key string) (bool, error) {
	j, err := e.flow.store.open()
	if err != nil {
		return false, err
	}
	success, err := journal.Get[Success](j, successKey+key)
	if success == nil {
		return false, err
	}
	outputs, changes := map[string]*content{}, map[string]any{}
	for _, out := range success.Outputs {
		if outputs[out.Name], err = e.newOutput(key, out.Name, out.Digest); err != nil {
			return false, err
		}
	}
	e.intact = map[string]*executor.KnownFile{}
	valid := false
	if err := e.flow.store.withDisk(ctx, func() error {
		valid = !e.implicitInputsChanged(success) && !slices.ContainsFunc(success.Outputs, func(out Mention) bool {
			return e.isNamed(out.Name) && (core.Ended(ctx) || !e.isIntact(outputs[out.Name]))
		})
		// A record may lack implicit inputs. Record them as they are, and watch them from here on.
		if valid && success.Implicit == nil {
			success.Implicit, changes[successKey+key] = e.flow.store.mentionImplicitInputs(e.stampImplicitInputs()), success
		}
		return nil
	}); err != nil || !valid {
		return false, context.Cause(ctx)
	}
	if err := e.reserveMembers(outputs); err != nil {
		return false, err
	}
	e.outputs = outputs
	return true, e.record(ctx, changes, nil)
}

// patternOf returns the pattern of the set that an output belongs to, or nil.
func (e *execution) patternOf(name string) *filePattern {
	if set, _ := e.app.setOf(name); set != nil {
		return set.pattern
	} else if file := e.app.Out[name]; file != nil {
		return file.pattern
	}
	return nil
}

// isNamed reports whether the user chose an output's path, with Named or Pattern.
func (e *execution) isNamed(name string) bool {
	return e.namedPaths[name] != "" || e.patternOf(name) != nil
}

// newOutput describes an output, including the path at which it belongs.
func (e *execution) newOutput(key, name, digest string) (c *content, err error) {
	c = &content{path: e.namedPaths[name], digest: digest, maker: e, name: name, key: key}
	if set, member := e.app.setOf(name); set != nil && set.pattern != nil {
		c.path, err = naming.CanonicalPath(set.pattern.path(member))
	} else if c.path == "" {
		c.path = e.flow.store.intermediatePath(key, name)
	}
	return c, err
}

// reserveMembers reserves the paths of the outputs that belong to a Pattern, which were not known when the
// app was started.
func (e *execution) reserveMembers(outputs map[string]*content) error {
	for name, c := range outputs {
		if e.namedPaths[name] == "" && e.isNamed(name) {
			if err := e.flow.reserve(c.path, e.where); err != nil {
				return err
			}
			e.namedPaths[name] = c.path
		}
	}
	return nil
}

// isIntact reports whether an output is on disk with the right digest. It may read the file, so it must be
// called within withDisk.
func (e *execution) isIntact(c *content) bool {
	if e.intact[c.name] == nil {
		if file, err := executor.NewKnownFile(c.path, e.flow.store.digest); err == nil && file.Digest == c.digest {
			e.intact[c.name] = file
		}
	}
	return e.intact[c.name] != nil
}

// onDisk makes sure that c is on disk, running its maker again if necessary. It returns the file's current
// description, whose digest may differ from c's after such a run.
func (c *content) onDisk(ctx context.Context) (*content, error) {
	e := c.maker
	if e == nil {
		return c, nil
	}
	e.lock(ctx)
	defer e.mu.Unlock()
	if now := e.outputs[c.name]; now != nil && e.intact[c.name] == nil {
		intact := false
		err := e.flow.store.withDisk(ctx, func() error { intact = e.isIntact(now); return nil })
		if err == nil && !intact {
			err = e.run(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	if e.outputs[c.name] == nil {
		return nil, fmt.Errorf("%s was lost, and %s did not make it again: run once more to follow what it made instead", c.path, naming.Quote(e.job.Command...))
	}
	now := *e.outputs[c.name]
	now.file = e.intact[c.name]
	return &now, nil
}

// run runs the app, moves its outputs to their paths, and only then records its success.
func (e *execution) run(ctx context.Context) (err error) {
	job := e.job
	for _, name := range sortedKeys(e.inputs) {
		in, err := e.inputs[name].onDisk(ctx)
		if err != nil {
			return err
		}
		e.inputs[name], job.Inputs = in, append(job.Inputs, executor.Input{Name: name, Digest: in.digest, Path: in.path})
	}
	implicit := e.stampImplicitInputs()
	r, attempts, err := e.flow.executor.Run(ctx, &job)
	if r.Folder != "" {
		defer func() { err = errors.Join(err, executor.RemoveFolder(r.Folder)) }()
	}
	if err != nil {
		return err
	}
	if r.Failure != "" {
		failure := &AppError{job.Command, r.Site, r.ExitStatus, r.Stderr, attempts, r.Explain(naming.Quote(job.Command...), attempts)}
		if changed := e.checkInputs(); changed != nil {
			failure.text += "\n  " + changed.Error()
		}
		return failure
	}
	// Record the success even if ctx has just ended, so that the next run does not repeat the app.
	return e.commit(context.WithoutCancel(ctx), r, implicit)
}

// commit moves the outputs of a successful attempt to their paths, and records the success in the journal.
func (e *execution) commit(ctx context.Context, r executor.Result, implicit []implicitInput) (err error) {
	s, key, outputs := &e.flow.store, e.key(), map[string]*content{}
	if err := s.withDisk(ctx, e.checkInputs); err != nil {
		return err
	}
	for _, out := range r.Outputs {
		if outputs[out.Name], err = e.newOutput(key, out.Name, out.Digest); err != nil {
			return err
		}
	}
	if err := e.reserveMembers(outputs); err != nil {
		return err
	}
	success := Success{Command: e.job.Command, Env: e.job.Env, Site: r.Site, Began: r.Began, Took: r.Took, Inputs: mentions(e.dependencies()), Outputs: mentions(outputs)}
	changes, folders := map[string]any{successKey + key: &success}, []string{}
	e.intact = map[string]*executor.KnownFile{}
	if err := s.withDisk(ctx, func() error {
		for name, c := range outputs {
			folder := filepath.Dir(c.path)
			if err := durable.MkdirAll(folder); err != nil {
				return err
			} else if err := durable.Move(filepath.Join(r.Folder, name), c.path); err != nil {
				return err
			}
			e.intact[name], changes[makerKey+c.path], folders = executor.WrittenFile(ctx, c.path, c.digest), key, append(folders, folder)
		}
		// Do this after the moves, so that an argument that names an output's own path is not taken for an
		// input.
		success.Implicit = s.mentionImplicitInputs(implicit)
		return nil
	}); err != nil {
		return err
	}
	e.noteRemake(outputs)
	e.outputs = outputs
	return e.record(ctx, changes, folders)
}
