package flow

import (
	"context"
	"fmt"
	"slices"
)

// A Step is a function that runs as a task once for each distinct tag that is put, as in Concurrent
// Collections. Its tasks exchange data through collections.
type Step[T comparable] struct {
	name   string
	fn     func(context.Context, T) error
	writes []Writable
	tags   map[T]struct{} // guarded by flow.mu
}

// NewStep returns a step that calls fn. The name appears in error messages. The step's tasks may write only
// the collections in writes, whichever task puts their tags.
func NewStep[T comparable](name string, fn func(ctx context.Context, tag T) error, writes ...Writable) *Step[T] {
	return &Step[T]{name, fn, slices.Clone(writes), map[T]struct{}{}}
}

// Put starts the step's task for a tag, unless the same tag has been put before. The caller must be allowed
// to name the step's collections, as for [Go]: either it may write them, or it is starting their first
// writers.
func (s *Step[T]) Put(ctx context.Context, tag T) {
	t, where, name := taskOf(ctx, "Step.Put"), userCallSite(ctx), fmt.Sprintf("%s(%v)", s.name, tag)
	t.flow.mu.Lock()
	_, seen := s.tags[tag]
	if !t.blocked { // otherwise the tag's task will not run, and another task may yet put the tag
		s.tags[tag] = struct{}{}
	}
	// Check even for a repeated tag, so that an error does not depend on which task came first.
	err := t.checkMayGrant(name, where, s.writes)
	t.flow.mu.Unlock()
	if err != nil {
		t.flow.fail(err)
	} else if !seen {
		// Which task puts a tag first depends on timing, so that task is no part of the lineage.
		child := &task{flow: t.flow, name: name, where: where, lineage: lineage(0).child(name, 0)}
		t.launch(child, false, func(ctx context.Context) error { return s.fn(ctx, tag) }, s.writes)
	}
}
