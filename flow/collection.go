package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarai/tarai/internal/core"
)

// A Collection is a map in which each key is assigned once. It closes when all the tasks that may write it
// have ended; see [Go]. Closing tells readers that no more elements will arrive.
type Collection[K comparable, V any] struct {
	writers

	// The other fields are guarded by flow.mu, except that window is constant.
	elements map[K]*element[V]
	arrived  []K   // the keys in order of arrival; a stream drops those that its ForEach has taken
	changed  event // fires when an element arrives, and when the collection closes
	done     event // fires when the collection closes

	// idleReaders holds the ForEach tasks that also write this collection, and have handled all its elements
	// so far. They give up their right to write until the next element arrives. Otherwise the collection
	// could never close.
	idleReaders []*task

	window   *window // nil unless the collection is a stream
	consumer *task   // the ForEach task that reads a stream
}

type element[V any] struct {
	value V
	setAt callSite // zero until the element is assigned
	set   event
}

// ErrAbsent means that a collection has closed without the key that was asked for.
var ErrAbsent = errors.New("flow: no such element")

// NewCollection returns an empty collection. The name appears in error messages.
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

// NewStream returns a stream: a collection that holds at most size elements at a time, and so need never
// close. Put waits while the stream is full.
//
// A stream can only be read by one [ForEach]. It forgets an element when the task that handles the element,
// and the apps that this task started, have ended. So it detects a second assignment to a key only while it
// still holds the first.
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

// Put assigns an element. The calling task must be allowed to write c; see [Go].
func (c *Collection[K, V]) Put(ctx context.Context, key K, value V) error {
	return c.put(ctx, key, value, userCallSite(ctx))
}

func (c *Collection[K, V]) put(ctx context.Context, key K, value V, where callSite) error {
	t := taskOf(ctx, "Collection.Put")
	if err := core.Check(ctx); err != nil {
		return err
	}
	f := t.flow
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.blocked {
		return t.block(rest{&c.writers})
	}
	if c.window != nil && t.writes.covers(&c.writers) {
		if err := c.window.acquire(ctx, t, where); err != nil {
			return err
		}
	}
	// Check the right to write after waiting for room. A future that the task started may still have been
	// waiting when the task ended.
	if !t.writes.covers(&c.writers) {
		err := fmt.Errorf("flow: %s puts %s at %s, but is not one of its writers: name the collection in the Go, ForEach or NewStep that it comes from", t.name, c.nameOf(key), where)
		f.fail(err)
		return err
	}
	e := c.element(key)
	if e.setAt.isSet() {
		return f.assignedTwice(c.nameOf(key), e.setAt, where)
	}
	e.value, e.setAt, c.arrived = value, where, append(c.arrived, key)
	for _, reader := range c.idleReaders {
		reader.writes = reader.writes.extend(&c.writers)
	}
	c.idleReaders = nil
	e.set.fire()
	c.changed.fire()
	return nil
}

func (c *Collection[K, V]) errStream() error {
	return fmt.Errorf("flow: %s is a stream, which only one ForEach can read", c.name)
}

// Get waits for the element with the given key. If c closes without it, the error is [ErrAbsent].
func (c *Collection[K, V]) Get(ctx context.Context, key K) (value V, err error) {
	t, where := taskOf(ctx, "Collection.Get"), userCallSite(ctx)
	if c.window != nil {
		return value, c.errStream()
	}
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	e := c.element(key)
	what := lazyString(func() string { return c.nameOf(key) + ", " + c.describeWriters(t) })
	err = t.await(ctx, &e.set, what, where, func() bool { return e.setAt.isSet() || c.closed() })
	if err == nil && !e.setAt.isSet() {
		if c.incomplete {
			return value, t.block(lazyString(func() string { return c.nameOf(key) }))
		}
		err = fmt.Errorf("%w: %s", ErrAbsent, c.nameOf(key))
	}
	return e.value, err
}

// All waits until c has closed, and returns its elements.
func (c *Collection[K, V]) All(ctx context.Context) (map[K]V, error) {
	return c.all(ctx, userCallSite(ctx))
}

func (c *Collection[K, V]) all(ctx context.Context, where callSite) (map[K]V, error) {
	all, complete, err := c.whenClosed(ctx, where)
	if err != nil || complete {
		return all, err
	}
	return nil, blockCaller(ctx, rest{&c.writers})
}

// whenClosed waits until c has closed, and returns its elements and whether they are complete.
func (c *Collection[K, V]) whenClosed(ctx context.Context, where callSite) (_ map[K]V, complete bool, _ error) {
	t := taskOf(ctx, "Collection.All")
	if c.window != nil {
		return nil, false, c.errStream()
	}
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	if err := t.await(ctx, &c.done, c.describeClose(t), where, c.closed); err != nil {
		return nil, false, err
	}
	all := make(map[K]V, len(c.arrived))
	for _, key := range c.arrived {
		all[key] = c.elements[key].value
	}
	return all, !c.incomplete, nil
}

// describeClose describes a wait for c to close, for the report of a deadlock.
func (c *Collection[K, V]) describeClose(waiter *task) lazyString {
	return func() string { return "the end of " + c.name + ", " + c.describeWriters(waiter) }
}

// ForEach starts a task that calls fn for each element of c, as the element arrives. ForEach returns at once.
//
// The tasks may write only the collections in writes, which the caller must be allowed to name; see [Go]. If
// writes includes c, then c closes when its other writers have ended and every element has been handled.
func ForEach[K comparable, V any](ctx context.Context, c *Collection[K, V], fn func(ctx context.Context, key K, value V) error, writes ...Writable) {
	c.forEach(ctx, userCallSite(ctx), fn, writes)
}

func (c *Collection[K, V]) forEach(ctx context.Context, where callSite, fn func(context.Context, K, V) error, writes []Writable) {
	// If the task writes c, its grant for c must be the last in its chain, so that takeFrom can give up that
	// grant and keep the others.
	if isC := func(w Writable) bool { return w.writable() == &c.writers }; slices.ContainsFunc(writes, isC) {
		writes = append(slices.DeleteFunc(slices.Clone(writes), isC), c)
	}
	taskOf(ctx, "flow.ForEach").spawnWithOnly("for each of "+c.name, where, func(ctx context.Context) error {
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
						own.element, own.inStream = &streamElement{holds: 1, forget: func() { c.forget(key) }}, true
					}
					return fn(ctx, key, value)
				}, nil)
			}
		}
	}, writes)
}

// takeFrom waits until c has elements beyond the first *next, returns them, and advances *next. It returns no
// elements when c has closed and all have been taken.
func (c *Collection[K, V]) takeFrom(ctx context.Context, t *task, next *int, where callSite) (keys []K, values []V, err error) {
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	if c.window != nil && c.consumer != nil && c.consumer != t {
		return nil, nil, c.errStream()
	}
	if c.window != nil {
		c.consumer = t
	}
	if last := t.writes; last.covers(&c.writers) && len(c.arrived) == *next {
		c.idleReaders, t.writes = append(c.idleReaders, t), last.parent.hold()
		last.release()
	}
	if err := t.await(ctx, &c.changed, c.describeClose(t), where, func() bool { return len(c.arrived) > *next || c.closed() }); err != nil {
		return nil, nil, err
	} else if len(c.arrived) == *next && c.incomplete {
		return nil, nil, t.block(rest{&c.writers})
	}
	if keys, *next = c.arrived[*next:], len(c.arrived); c.window != nil {
		c.arrived, *next = nil, 0
	}
	for _, key := range keys {
		values = append(values, c.elements[key].value)
	}
	return keys, values, nil
}

// forget removes an element from a stream, which makes room for another. The caller must hold flow.mu.
func (c *Collection[K, V]) forget(key K) {
	delete(c.elements, key)
	c.window.release()
}
