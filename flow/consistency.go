package flow

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarai/tarai/sched"
)

// dependencies returns the files that the app's outputs depend on: its inputs, and its program if that is
// named by a path.
func (e *execution) dependencies() map[string]*content {
	files := maps.Clone(e.inputs)
	if e.program != nil {
		files[e.program.path] = e.program
	}
	return files
}

// checkInputs returns an error if a dependency has changed since its digest was taken. The app may then have
// read other content than the journal would record.
func (e *execution) checkInputs(ctx context.Context) error {
	if len(e.inputs) == 0 && e.program == nil {
		return nil
	}
	err := e.flow.store.checkUnchanged(ctx, slices.Collect(maps.Values(e.dependencies()))...)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w, so what was made from it is discarded; if the command itself writes there, give it a writable copy", err)
	}
	return err
}

// checkUnchanged returns an error if ctx ends, or if one of the files has changed. They must have been seen on disk.
// The apps that use a folder at the same time share their checks of it.
func (s *store) checkUnchanged(ctx context.Context, files ...*content) (err error) {
	withDisk := func(check func()) { // the check may be for other tasks too, so it does not depend on ctx
		_ = s.diskLimit.Acquire(context.WithoutCancel(ctx), 1)
		defer s.diskLimit.Release(1)
		check()
	}
	sched.Blocking(ctx, func() {
		for i := 0; i < len(files) && err == nil; i++ {
			switch c := files[i]; {
			case ctx.Err() != nil:
				err = context.Cause(ctx)
			case !c.folder:
				withDisk(func() { err = c.checkUnchanged() })
			case !c.file.UnchangedForAll(withDisk):
				err = c.errChanged()
			}
		}
	})
	return err
}

// checkUnchanged returns an error if the file has changed. c must have been seen on disk.
func (c *content) checkUnchanged() error {
	if !c.file.Unchanged() {
		return c.errChanged()
	}
	return nil
}

func (c *content) errChanged() error {
	return fmt.Errorf("%s changed while the run was using it", c.path)
}

// noteRemake records that e ran again for a lost file and produced different outputs, if it did. Different
// names are always an inconsistency, because the output set has already closed. Different content is one only
// if the old content was used, which checkRemakes decides.
func (e *execution) noteRemake(outputs map[string]*content) {
	if e.outputs == nil || maps.EqualFunc(e.outputs, outputs, func(a, b *content) bool { return a.digest == b.digest }) {
		return
	}
	s := &e.flow.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remade = append(s.remade, e); !slices.Equal(sortedKeys(e.outputs), sortedKeys(outputs)) {
		s.inconsistent = append(s.inconsistent, e.command())
	}
}

// remakes returns how often an app has run again and produced different outputs.
func (s *store) remakes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.remade)
}

// A version is the name and digest that an output had when another app used it.
type version struct{ name, digest string }

// forget removes e from the store, so that a stream's executions do not accumulate. A later identical app
// finds e's success in the journal. The caller must hold e.mu.
func (s *store) forget(key string, e *execution) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.executions[key] == e {
		delete(s.executions, key)
	}
	e.noteUsedVersions()
}

// noteUsedVersions tells the makers of e's inputs which versions e used. The caller must hold store.mu,
// unless every task has ended.
func (e *execution) noteUsedVersions() {
	for _, in := range e.inputs {
		if in.maker == nil {
			continue
		}
		if in.maker.usedVersions == nil {
			in.maker.usedVersions = map[version]struct{}{}
		}
		in.maker.usedVersions[version{in.name, in.digest}] = struct{}{}
	}
}

// checkRemakes returns an error if the run's results were made from two different versions of one
// intermediate. The journal has the newer version by then, so the next run redoes whatever was made from the
// older one. checkRemakes is called when every task has ended.
func (s *store) checkRemakes() error {
	for _, e := range s.executions {
		e.noteUsedVersions()
	}
	for _, e := range s.remade {
		for used := range e.usedVersions {
			if now := e.output(used.name); now == nil || now.digest != used.digest {
				s.inconsistent = append(s.inconsistent, e.command())
			}
		}
	}
	if len(s.inconsistent) == 0 {
		return nil
	}
	return fmt.Errorf("flow: %s was run again for a file that was lost, and gave different outputs: "+
		"run once more to redo what was made from the old ones", slices.Min(s.inconsistent))
}
