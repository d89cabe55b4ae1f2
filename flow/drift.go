package flow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tarai/tarai/internal/shared/naming"
)

// read returns all that the app's outputs depend on.
func (e *execution) read() map[string]*content {
	files := maps.Clone(e.inputs)
	if e.program != nil {
		files[e.program.path] = e.program
	}
	return files
}

// checkInputs keeps a success from being recorded for inputs that the app may not have seen.
func (e *execution) checkInputs() error {
	for _, c := range e.read() {
		if err := c.checkUnchanged(); err != nil {
			return fmt.Errorf("%w, so what was made from it is discarded", err)
		}
	}
	return nil
}

// checkUnchanged is for content that has been seen on disk.
func (c *content) checkUnchanged() error {
	if !c.file.Unchanged() {
		return fmt.Errorf("%s changed while the run was using it", c.path)
	}
	return nil
}

// noteDrift remembers a remake that has left other files, or in a set that has already closed, other names.
func (e *execution) noteDrift(outputs map[string]*content) {
	if e.outputs == nil || maps.EqualFunc(e.outputs, outputs, func(a, b *content) bool { return a.digest == b.digest }) {
		return
	}
	s := &e.flow.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remade = append(s.remade, e); !slices.Equal(sortedKeys(e.outputs), sortedKeys(outputs)) {
		s.drifted = append(s.drifted, naming.Quote(e.job.Command...))
	}
}

// A version is what an output was when something was made from it.
type version struct{ name, digest string }

// forget drops e, whose twins the journal can answer, and leaves with its inputs' makers what checkRemakes needs.
// It needs e.mu.
func (s *store) forget(key string, e *execution) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.executions[key] == e {
		delete(s.executions, key)
	}
	e.noteReliance()
}

func (e *execution) noteReliance() {
	for _, in := range e.inputs {
		if in.maker == nil {
			continue
		}
		if in.maker.relied == nil {
			in.maker.relied = map[version]struct{}{}
		}
		in.maker.relied[version{in.name, in.digest}] = struct{}{}
	}
}

// checkRemakes fails a run whose results follow from two versions of one intermediate. The
// journal has the later by then, so the next run redoes what came of the earlier. It is called
// when every task has ended.
func (s *store) checkRemakes() error {
	for _, e := range s.executions {
		e.noteReliance()
	}
	for _, e := range s.remade {
		for used := range e.relied {
			if now := e.outputs[used.name]; now == nil || now.digest != used.digest {
				s.drifted = append(s.drifted, naming.Quote(e.job.Command...))
			}
		}
	}
	if len(s.drifted) == 0 {
		return nil
	}
	return fmt.Errorf("flow: %s was run again for a file that was lost, and gave different outputs: "+
		"run once more to redo what was made from the old ones", slices.Min(s.drifted))
}
