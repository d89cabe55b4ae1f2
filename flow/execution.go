package flow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/tarai/tarai/internal/journal"
	"github.com/tarai/tarai/internal/site"
	"github.com/tarai/tarai/sched"
)

// An execution is an app whose inputs are known, whether it runs or is taken from the journal.
//
// A file is known by its digest, so what follows a skipped app can be skipped too without
// its being on disk. Only a named output, or one that an app which does run reads, must be.
type execution struct {
	flow    *flow
	app     *App
	where   place
	passing bool // it is for an element of a stream, so the store keeps it only until it is performed
	job     site.Job
	program *content            // if it is named by a path
	inputs  map[string]*content // by name in its folder
	places  map[string]string   // of the named outputs, likewise

	mu      sync.Mutex // held while it runs; taken only against the flow of data
	outputs map[string]*content
	intact  map[string]bool // the outputs that are known to be on disk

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
	for _, name := range job.Outputs {
		parts = append(parts, "out", name, app.Out[name].String(), e.places[name])
	}
	for _, name := range job.Folders {
		parts = append(parts, "folder", name, app.OutSets[name].name, app.OutSets[name].pattern)
	}
	return site.Key(parts...)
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
	s.mu.Unlock()

	e.lock(ctx)
	defer e.mu.Unlock()
	if e.passing {
		defer s.forget(key, e)
	}
	if e.outputs == nil {
		if skipped, err := e.recall(ctx); err != nil {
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
		if set.pattern != "" {
			return true
		}
	}
	return false
}

// recall takes the outputs from the journal, and reports false if that will not do.
func (e *execution) recall(ctx context.Context) (bool, error) {
	j, err := e.flow.store.open()
	if err != nil {
		return false, err
	}
	key := e.key()
	success, err := journal.Get[Success](j, successKey+key)
	if success == nil {
		return false, err
	}
	outputs := map[string]*content{}
	e.intact = map[string]bool{}
	for _, out := range success.Outputs {
		c := &content{digest: out.Digest, maker: e, name: out.Name, key: key}
		if c.path, err = e.placeOf(key, out.Name); err != nil {
			return false, err
		}
		if outputs[out.Name] = c; e.places[out.Name] != "" && !e.isIntact(ctx, c) {
			return false, context.Cause(ctx)
		}
	}
	e.outputs = outputs
	return true, e.claimOutputs(ctx, j, key)
}

// placeOf returns where an output goes.
func (e *execution) placeOf(key, name string) (path string, err error) {
	if set, member := e.app.setOf(name); set != nil && set.pattern != "" && e.places[name] == "" {
		e.places[name], err = e.flow.reserve(set.file(member).path, e.where)
	}
	if path = e.places[name]; path == "" {
		path = e.flow.store.madeUpName(key, name)
	}
	return path, err
}

func (e *execution) isIntact(ctx context.Context, c *content) bool {
	if !e.intact[c.name] {
		s := &e.flow.store
		e.intact[c.name] = s.withDisk(ctx, func() error {
			if digest, err := s.digest(c.path); err != nil || digest == c.digest {
				return err
			}
			return errors.New("changed")
		}) == nil
	}
	return e.intact[c.name]
}

// onDisk returns c, or if that has to be made again, what it has become.
func (c *content) onDisk(ctx context.Context) (*content, error) {
	e := c.maker
	if e == nil {
		return c, nil
	}
	e.lock(ctx)
	defer e.mu.Unlock()
	if now := e.outputs[c.name]; now != nil && !e.isIntact(ctx, now) {
		if err := e.run(ctx); err != nil {
			return nil, err
		}
	}
	if e.outputs[c.name] == nil {
		return nil, fmt.Errorf("%s was lost, and %s did not make it again: run once more to follow what it made instead", c.path, site.Quote(e.job.Command...))
	}
	now := *e.outputs[c.name]
	var err error
	now.seen, err = os.Stat(now.path)
	return &now, err
}

// run runs the app, puts its outputs in their places, and only then records its success.
func (e *execution) run(ctx context.Context) (err error) {
	job := e.job
	for _, name := range sortedKeys(e.inputs) {
		in, err := e.inputs[name].onDisk(ctx)
		if err != nil {
			return err
		}
		e.inputs[name], job.Inputs = in, append(job.Inputs, site.Input{Name: name, Digest: in.digest, Path: in.path})
	}
	r, attempts, err := e.flow.sites.Run(ctx, &job)
	if r.Folder != "" {
		defer func() { err = errors.Join(err, site.Remove(r.Folder)) }()
	}
	if err != nil {
		return err
	}
	if r.Failure != "" {
		return &AppError{job.Command, r.Site, r.ExitStatus, r.Stderr, attempts, r.Explain(site.Quote(job.Command...), attempts)}
	}
	// An app that has succeeded is not run again for want of a moment to say so.
	ctx = context.WithoutCancel(ctx)
	if err := e.flow.store.withDisk(ctx, e.checkInputs); err != nil {
		return err
	}
	key, outputs := e.key(), map[string]*content{}
	for _, out := range r.Outputs {
		outputs[out.Name] = &content{digest: out.Digest, maker: e, name: out.Name, key: key}
		if outputs[out.Name].path, err = e.placeOf(key, out.Name); err != nil {
			return err
		}
	}
	e.intact = map[string]bool{}
	if err := e.flow.store.withDisk(ctx, func() (err error) {
		for name := range outputs {
			e.intact[name], err = true, errors.Join(err, install(r.Folder+"/"+name, outputs[name].path))
		}
		return err
	}); err != nil {
		return err
	}
	e.noteDrift(outputs)
	e.outputs = outputs
	return e.record(ctx, key, r)
}
