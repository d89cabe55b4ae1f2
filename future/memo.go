package future

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/seam"
)

// ErrCycle is wrapped by the error of a [Memo.Get] for a key that depends on itself. That error shows the keys of the cycle.
var ErrCycle = core.ErrCycle

// Memo is a table of a function's results, each computed when it is first asked for. Unlike a map of futures, it may
// be used by work that is then aborted. It is made by [NewMemo], must not be copied, and is safe for concurrent use.
type Memo[K comparable, V any] struct {
	fn func(context.Context, K) (V, error)

	// Most keys end up in values, which has nothing but the value, since a large table's speed is that of its cache misses.
	// A key is put there before its computation is removed from others. So whoever has put a computation in others,
	// and then finds no value, is alone in computing the key. Only that goroutine may replace or remove its entry.
	values *xsync.Map[K, V]
	others *xsync.Map[K, entry[K, V]]

	clock  *clock[K, V] // nil unless there is a limit
	cyclic atomic.Bool  // a cycle has been found
}

// entry is a key that is being computed, or one whose result is more than a value.
type entry[K comparable, V any] struct {
	running *computation[K]
	result  *result[K, V]
}

type result[K comparable, V any] struct {
	key      K
	value    V
	err      error
	recorded seam.Future // if the profiler saw it computed
	used     atomic.Bool // see clock
}

type computation[K comparable] struct {
	core.Computation
	key K
}

func (c *computation[K]) Key() any { return c.key }

// NewMemo returns an empty table of the results of fn, which may call [Memo.Get] for other keys.
//
// fn must use the context it is handed. That has the values of the first asker's, but not its deadline, and ends only when
// nobody wants the key any more. Futures that fn leaves unfinished are aborted when it returns.
func NewMemo[K comparable, V any](fn func(context.Context, K) (V, error)) *Memo[K, V] {
	if fn == nil {
		misuse.NilFunc("future.NewMemo")
	}
	return &Memo[K, V]{fn: fn, values: xsync.NewMap[K, V](), others: xsync.NewMap[K, entry[K, V]](xsync.WithGrowOnly())}
}

// Get returns the value and error of the table's function for key. The first asker calls that function, on its own
// goroutine, and others wait for it. If ctx ends first, Get returns its cause. A first asker returns only once the
// function has, and that goes on for as long as another asker waits.
//
// Errors are remembered, except those that wrap [context.Canceled] or [context.DeadlineExceeded], as an abort does. Neither
// is a panic, which reaches the first asker, nor whatever the function returns after it was aborted. The next asker then calls it again.
//
// If the key is already being computed by work that waits for this call, Get returns an error that wraps [ErrCycle]. It is
// the call that would fail in the serial program: speculative work that meets a cycle waits until it is needed or discarded.
func (m *Memo[K, V]) Get(ctx context.Context, key K) (V, error) {
	if m == nil || m.values == nil {
		panicZeroMemo("Get")
	}
	misuse.Check("Memo.Get", ctx, false)
	if value, found := m.values.Load(key); found {
		return value, nil
	}
	e, _ := m.others.Load(key)
	switch {
	case e.result != nil:
		return e.result.read()
	case key != key: //nolint:staticcheck // a NaN, which could be neither found nor removed again
		return m.fn(ctx, key)
	}
	if asker := core.AsAsker(ctx); asker != nil {
		return m.miss(asker, key, e.running)
	}
	return m.enterAndMiss(ctx, key, e.running)
}

func (m *Memo[K, V]) enterAndMiss(ctx context.Context, key K, running *computation[K]) (V, error) {
	asker := core.Enter(ctx)
	defer asker.Leave()
	return m.miss(&asker.Task, key, running)
}

// miss is Get for a key that had no result. running is the computation that it had, or nil.
func (m *Memo[K, V]) miss(asker *core.Task, key K, running *computation[K]) (zero V, _ error) {
	for {
		if err := asker.Check(); err != nil {
			return zero, err
		}
		if running == nil {
			if value, answered, err := m.compute(asker, key); answered {
				return value, err
			}
		} else if err := running.Await(asker, &m.cyclic); err != nil {
			return zero, err
		}
		if value, found := m.values.Load(key); found {
			return value, nil
		}
		e, _ := m.others.Load(key)
		if running = e.running; e.result != nil {
			return e.result.read()
		}
	}
}

// compute calls the function, unless another asker is quicker. If it does not answer, the caller is to look again.
func (m *Memo[K, V]) compute(asker *core.Task, key K) (value V, answered bool, err error) {
	c := &computation[K]{key: key}
	c.Begin(asker, c)
	defer c.End()
	if _, lost := m.others.LoadOrStore(key, entry[K, V]{running: c}); lost {
		return value, false, nil
	}
	var detailed *result[K, V]
	defer func() {
		if m.replace(key, detailed); c.Retreated() {
			_ = recover() // the asker is live, and the serial program has no such abort to panic at
		}
	}()
	if value, answered = m.values.Load(key); answered {
		return value, true, nil
	}
	if asker.StackIsDeep() {
		value, err = m.callOnNewStack(c)
	} else {
		value, err = m.fn(&c.Task, key)
	}
	switch {
	case c.Ended():
		return value, false, nil
	case err == nil && m.clock == nil && !seam.Active():
		m.values.Store(key, value)
	case !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded):
		detailed = newResult(key, value, err)
	}
	return value, true, err
}

//go:noinline
func (m *Memo[K, V]) callOnNewStack(c *computation[K]) (value V, err error) {
	c.OnNewStack(func() { value, err = m.fn(&c.Task, c.key) })
	return value, err
}

// replace takes the key's computation out of others, and puts r there unless it is nil.
func (m *Memo[K, V]) replace(key K, r *result[K, V]) {
	if r == nil {
		m.others.Delete(key)
		return
	}
	m.others.Store(key, entry[K, V]{result: r})
	if m.clock != nil {
		if evicted := m.clock.add(r); evicted != nil {
			m.others.Delete(evicted.key)
		}
	}
}

func newResult[K comparable, V any](key K, value V, err error) *result[K, V] {
	r := &result[K, V]{key: key, value: value, err: err}
	if recorder := seam.Current(); recorder != nil {
		r.recorded = recorder.Resolve(seam.Value(value))
	}
	return r
}

// read notes a use of r, which the profiler sees as a wait for a promise.
func (r *result[K, V]) read() (V, error) {
	if !r.used.Load() {
		r.used.Store(true)
	}
	if r.recorded != nil {
		if recorder := seam.Current(); recorder != nil {
			recorder.Pause(false)
			recorder.Resume(r.recorded, true)
		}
	}
	return r.value, r.err
}

func panicZeroMemo(method string) {
	panic("tarai: " + method + " called on a nil or zero Memo; make one with future.NewMemo")
}
