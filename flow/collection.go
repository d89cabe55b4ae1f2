package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarai/tarai/internal/core"
)

// A Collection is a sparse array: each key is assigned once. It closes by itself when the
// tasks that may write it have ended; see [Go].
type Collection[K comparable, V any] struct {
	writers
	elements map[K]*element[V]
	arrived  []K   // in order; a stream's are only those that its ForEach has not taken
	changed  event // an element has arrived, or it has closed
	done     event // it has closed

	// A ForEach that writes what it reads is no writer while it has nothing to take, or that could never close.
	idle []*task

	window *window // nil unless it is a stream
	taker  *task   // a stream's ForEach
}

type element[V any] struct {
	value V
	setAt place // zero while it is only waited for
	set   event
}

// ErrAbsent means that a collection has closed without the key that was asked for.
var ErrAbsent = errors.New("flow: no such element")

// NewCollection returns an empty collection, whose name is for messages.
func NewCollection[K comparable, V any](name string) *Collection[K, V] {
	c := &Collection[K, V]{elements: map[K]*element[V]{}}
	c.writers = writers{name: name, onClose: func() {
		for _, e := range c.elements {
			e.set.fire()
		}
		c.changed.fire()
		c.done.fire()
	}}
	return c
}

// NewStream returns a collection that need never close, and is read by one [ForEach] alone.
// It forgets each element once that has been handled, and the apps that its task started
// have ended. Put waits while it holds size of them. So it notices a second assignment only while it holds the first.
func NewStream[K comparable, V any](name string, size int) *Collection[K, V] {
	c := NewCollection[K, V](name)
	c.window = &window{name: name, free: max(size, 1)}
	return c
}

func (c *Collection[K, V]) writable() *writers { return &c.writers }

func (c *Collection[K, V]) nameOf(key K) string { return fmt.Sprintf("%s[%v]", c.name, key) }

func (c *Collection[K, V]) element(key K) *element[V] {
	e := c.elements[key]
	if e == nil {
		e = new(element[V])
		c.elements[key] = e
	}
	return e
}

// Put assigns an element. The task must be one that may write c.
func (c *Collection[K, V]) Put(ctx context.Context, key K, value V) error {
	return c.put(ctx, key, value, here())
}

func (c *Collection[K, V]) put(ctx context.Context, key K, value V, where place) error {
	t := taskOf(ctx, "Collection.Put")
	if err := core.Check(ctx); err != nil {
		return err
	}
	f := t.flow
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.window != nil && t.writes.covers(&c.writers) {
		if err := c.window.enter(ctx, t, where); err != nil {
			return err
		}
	}
	// This follows the wait for room: a future may still be waiting there when its task ends.
	if !t.writes.covers(&c.writers) {
		err := fmt.Errorf("flow: %s puts %s at %s, but is not one of its writers: name the collection in the Go, ForEach or NewStep that it comes from", t.name, c.nameOf(key), where)
		f.fail(err)
		return err
	}
	e := c.element(key)
	if e.setAt != 0 {
		return f.assignedTwice(c.nameOf(key), e.setAt, where)
	}
	e.value, e.setAt, c.arrived = value, where, append(c.arrived, key)
	for _, reader := range c.idle {
		reader.writes = reader.writes.extend(&c.writers)
	}
	c.idle = nil
	e.set.fire()
	c.changed.fire()
	return nil
}

func (c *Collection[K, V]) errStream() error {
	return fmt.Errorf("flow: %s is a stream, which only one ForEach can read", c.name)
}

// Get waits for an element. If c closes without it, the error is [ErrAbsent].
func (c *Collection[K, V]) Get(ctx context.Context, key K) (value V, err error) {
	t, where := taskOf(ctx, "Collection.Get"), here()
	if c.window != nil {
		return value, c.errStream()
	}
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	e := c.element(key)
	what := phrase(func() string { return c.nameOf(key) + ", " + c.holders(t) })
	if err = t.await(ctx, &e.set, what, where, func() bool { return e.setAt != 0 || c.closed() }); err == nil && e.setAt == 0 {
		err = fmt.Errorf("%w: %s", ErrAbsent, c.nameOf(key))
	}
	return e.value, err
}

// All waits until c has closed, and returns its elements.
func (c *Collection[K, V]) All(ctx context.Context) (map[K]V, error) { return c.all(ctx, here()) }

func (c *Collection[K, V]) all(ctx context.Context, where place) (map[K]V, error) {
	t := taskOf(ctx, "Collection.All")
	if c.window != nil {
		return nil, c.errStream()
	}
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	if err := t.await(ctx, &c.done, c.closing(t), where, c.closed); err != nil {
		return nil, err
	}
	all := make(map[K]V, len(c.arrived))
	for _, key := range c.arrived {
		all[key] = c.elements[key].value
	}
	return all, nil
}

func (c *Collection[K, V]) closing(waiter *task) phrase {
	return func() string { return "the end of " + c.name + ", " + c.holders(waiter) }
}

// ForEach starts a task for each element of c as it arrives, and returns at once. The
// tasks may write only the collections that are named, on the terms of [Go]. If c is one of
// them, it closes when its other writers have ended and every element has been handled.
func ForEach[K comparable, V any](ctx context.Context, c *Collection[K, V], fn func(ctx context.Context, key K, value V) error, writes ...Writable) {
	c.forEach(ctx, here(), fn, writes)
}

func (c *Collection[K, V]) forEach(ctx context.Context, where place, fn func(context.Context, K, V) error, writes []Writable) {
	// If it writes c, that grant must be its last, so that takeFrom can give up that one alone.
	if isC := func(w Writable) bool { return w.writable() == &c.writers }; slices.ContainsFunc(writes, isC) {
		writes = append(slices.DeleteFunc(slices.Clone(writes), isC), c)
	}
	taskOf(ctx, "flow.ForEach").spawnOnly("for each of "+c.name, where, func(ctx context.Context) error {
		t := taskOf(ctx, "flow.ForEach")
		for next := 0; ; {
			keys, values, err := c.takeFrom(ctx, t, &next, where)
			if len(keys) == 0 {
				return err
			}
			for i, key := range keys {
				value := values[i]
				t.spawn("for "+c.nameOf(key), where, func(ctx context.Context) error {
					if c.window != nil {
						own := taskOf(ctx, "flow.ForEach")
						own.element, own.passing = &streamed{holds: 1, forget: func() { c.forget(key) }}, true
						defer own.element.release(t.flow)
					}
					return fn(ctx, key, value)
				}, nil)
			}
		}
	}, writes)
}

// takeFrom waits for the elements that follow the first *next, and returns none once c has closed.
func (c *Collection[K, V]) takeFrom(ctx context.Context, t *task, next *int, where place) (keys []K, values []V, err error) {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	if c.window != nil && c.taker != nil && c.taker != t {
		return nil, nil, c.errStream()
	}
	if c.window != nil {
		c.taker = t
	}
	if last := t.writes; last.covers(&c.writers) && len(c.arrived) == *next {
		c.idle, t.writes = append(c.idle, t), last.parent.hold()
		last.release()
	}
	if err := t.await(ctx, &c.changed, c.closing(t), where, func() bool { return len(c.arrived) > *next || c.closed() }); err != nil {
		return nil, nil, err
	}
	if keys, *next = c.arrived[*next:], len(c.arrived); c.window != nil {
		c.arrived, *next = nil, 0
	}
	for _, key := range keys {
		values = append(values, c.elements[key].value)
	}
	return keys, values, nil
}

// forget needs flow.mu.
func (c *Collection[K, V]) forget(key K) {
	delete(c.elements, key)
	c.window.leave()
}
