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

// An execution is an app whose inputs are known, whether it runs or is taken from the journal.
//
// A file is known by its digest, so what follows a skipped app can be skipped too without
// its being on disk. Only a named output, or one that an app which does run reads, must be.
type execution struct {
	flow      *flow
	app       *App
	where     place
	passing   bool // it is for an element of a stream, so the store keeps it only until it is performed
	job       executor.Job
	program   *content            // if it is named by a path
	inputs    map[string]*content // by name in its folder
	places    map[string]string   // of the named outputs, likewise
	emptySets []string            // the folders of InSets that have no input in them

	mu      sync.Mutex // held while it runs; taken only against the flow of data
	outputs map[string]*content
	intact  map[string]*executor.KnownFile // the outputs that have been seen on disk

	relied map[version]struct{} // on by other executions, as far as that is noted; guarded by store.mu
}

// key is the same for executions that must give the same outputs, in the same places.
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
		parts = append(parts, "out", name, app.Out[name].String(), e.places[name])
	}
	for _, name := range job.Folders {
		parts = append(parts, "folder", name, app.OutSets[name].name, app.OutSets[name].pattern.String())
	}
	return executor.Key(parts...)
}

func (e *execution) lock(ctx context.Context) { sched.Blocking(ctx, e.mu.Lock) }

// perform returns the outputs, of which the named ones are on disk.
func (e *execution) perform(ctx context.Context) (map[string]*content, error) {
	s, key := &e.flow.store, e.key()
	s.mu.Lock()
	// A twin would race with this one for the same made-up names.
	if twin := s.executions[key]; twin != nil && !e.hasPattern() {
		e = twin
	}
	s.executions[key] = e
	if e.hasPattern() || slices.ContainsFunc(e.job.Outputs, func(name string) bool { return e.patternOf(name) != nil }) {
		s.memberMakers[e.job.Command[0]] = true
	}
	s.mu.Unlock()

	e.lock(ctx)
	defer e.mu.Unlock()
	if e.passing {
		defer s.forget(key, e)
	}
	if e.outputs == nil {
		if skipped, err := e.recall(ctx, key); err != nil {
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

// recall takes the outputs from the journal, and reports false if that will not do.
func (e *execution) recall(ctx context.Context, key string) (bool, error) {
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
	stands := false
	if err := e.flow.store.withDisk(ctx, func() error {
		stands = !e.implicitInputsChanged(success) && !slices.ContainsFunc(success.Outputs, func(out Mention) bool {
			return e.isNamed(out.Name) && (core.Ended(ctx) || !e.isIntact(outputs[out.Name]))
		})
		if stands && success.Implicit == nil { // the first release recorded none, so they count from now on
			success.Implicit, changes[successKey+key] = e.flow.store.mentionImplicitInputs(e.stampImplicitInputs()), success
		}
		return nil
	}); err != nil || !stands {
		return false, context.Cause(ctx)
	}
	if err := e.reserveMembers(outputs); err != nil {
		return false, err
	}
	e.outputs = outputs
	return true, e.record(ctx, changes, nil)
}

// patternOf returns the pattern of the set that an output is a member of, or nil.
func (e *execution) patternOf(name string) *filePattern {
	if set, _ := e.app.setOf(name); set != nil {
		return set.pattern
	} else if file := e.app.Out[name]; file != nil {
		return file.pattern
	}
	return nil
}

func (e *execution) isNamed(name string) bool {
	return e.places[name] != "" || e.patternOf(name) != nil
}

// newOutput returns the content of an output, with the path where it goes.
func (e *execution) newOutput(key, name, digest string) (c *content, err error) {
	c = &content{path: e.places[name], digest: digest, maker: e, name: name, key: key}
	if set, member := e.app.setOf(name); set != nil && set.pattern != nil {
		c.path, err = naming.CanonicalPath(set.pattern.path(member))
	} else if c.path == "" {
		c.path = e.flow.store.madeUpName(key, name)
	}
	return c, err
}

// reserveMembers reserves the paths of the outputs that were not known when the app was started.
func (e *execution) reserveMembers(outputs map[string]*content) error {
	for name, c := range outputs {
		if e.places[name] == "" && e.isNamed(name) {
			if err := e.flow.reserve(c.path, e.where); err != nil {
				return err
			}
			e.places[name] = c.path
		}
	}
	return nil
}

// isIntact reports whether an output is on disk. It may read the file, so it is called under withDisk.
func (e *execution) isIntact(c *content) bool {
	if e.intact[c.name] == nil {
		if file, err := executor.NewKnownFile(c.path, e.flow.store.digest); err == nil && file.Digest == c.digest {
			e.intact[c.name] = file
		}
	}
	return e.intact[c.name] != nil
}

// onDisk returns c, or if that has to be made again, what it has become.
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

// run runs the app, puts its outputs in their places, and only then records its success.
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
	r, attempts, err := e.flow.sites.Run(ctx, &job)
	if r.Folder != "" {
		defer func() { err = errors.Join(err, executor.Remove(r.Folder)) }()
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
	// An app that has succeeded is not run again for want of a moment to say so.
	return e.accept(context.WithoutCancel(ctx), r, implicit)
}

// accept moves the outputs of a successful attempt to their places, and records it.
func (e *execution) accept(ctx context.Context, r executor.Result, implicit []implicitInput) (err error) {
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
	success := Success{Command: e.job.Command, Env: e.job.Env, Site: r.Site, Began: r.Began, Took: r.Took, Inputs: mentions(e.read()), Outputs: mentions(outputs)}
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
		// This follows the moves, so that an argument which names an output's own path is no input.
		success.Implicit = s.mentionImplicitInputs(implicit)
		return nil
	}); err != nil {
		return err
	}
	e.noteDrift(outputs)
	e.outputs = outputs
	return e.record(ctx, changes, folders)
}
