package flow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// A Step is a task that is started once for each tag that is put, as in Concurrent
// Collections. It gets and puts items, which are the elements of collections.
type Step[T comparable] struct {
	name   string
	fn     func(context.Context, T) error
	writes []Writable
	tags   map[T]struct{} // guarded by flow.mu
}

// NewStep returns a step, whose name is for messages. Its tasks may write only the collections
// that are named, whoever puts their tags.
func NewStep[T comparable](name string, fn func(ctx context.Context, tag T) error, writes ...Writable) *Step[T] {
	return &Step[T]{name, fn, slices.Clone(writes), map[T]struct{}{}}
}

// Put starts the step for a tag, unless that has been put before. The caller must be able to
// name the step's collections, as for [Go]: it may write them, or gives them their first writers.
func (s *Step[T]) Put(ctx context.Context, tag T) {
	t, where, name := taskOf(ctx, "Step.Put"), here(), fmt.Sprintf("%s(%v)", s.name, tag)
	t.flow.mu.Lock()
	_, seen := s.tags[tag]
	s.tags[tag] = struct{}{}
	err := t.mayName(name, where, s.writes) // who is first must not decide what is an error
	t.flow.mu.Unlock()
	if err != nil {
		t.flow.fail(err)
	} else if !seen {
		t.spawnOnly(name, where, func(ctx context.Context) error { return s.fn(ctx, tag) }, s.writes)
	}
}

// Sorted waits until c has closed, and returns its values in the order of their keys.
func Sorted[K cmp.Ordered, V any](ctx context.Context, c *Collection[K, V]) ([]V, error) {
	return sorted(ctx, c, here())
}

func sorted[K cmp.Ordered, V any](ctx context.Context, c *Collection[K, V], where place) (values []V, err error) {
	all, err := c.all(ctx, where)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		values = append(values, all[key])
	}
	return values, err
}

// Reduce returns a variable that is set, once c has closed, to the fold of its values. They
// are taken in the order of their keys, so op need not commute.
func Reduce[K cmp.Ordered, V, R any](ctx context.Context, c *Collection[K, V], initial R, op func(R, V) R) *Var[R] {
	where := here()
	return compute(ctx, "the reduction of "+c.name, where, func(ctx context.Context) (R, error) {
		values, err := sorted(ctx, c, where)
		for _, value := range values {
			initial = op(initial, value)
		}
		return initial, err
	})
}

// GroupBy returns a collection that is filled, once c has closed, with c's values by group.
// Those of a group are in the order of their keys.
func GroupBy[K cmp.Ordered, V any, G comparable](ctx context.Context, c *Collection[K, V], group func(V) G) *Collection[G, []V] {
	t, where, groups := taskOf(ctx, "flow.GroupBy"), here(), NewCollection[G, []V]("the groups of "+c.name)
	t.spawnSoleWriter(groups.name, where, groups, func(ctx context.Context) error {
		values, err := sorted(ctx, c, where)
		members := map[G][]V{}
		for _, value := range values {
			g := group(value)
			members[g] = append(members[g], value)
		}
		for g, values := range members {
			err = cmp.Or(err, groups.put(ctx, g, values, where))
		}
		return err
	})
	return groups
}
