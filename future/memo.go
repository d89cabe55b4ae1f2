package future

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/tarai/tarai/internal/core"
	"github.com/tarai/tarai/internal/misuse"
	"github.com/tarai/tarai/internal/profhook"
)

// ErrCycle is wrapped by the error of a [Memo.Get] for a key that depends on itself. That error shows the keys of the cycle.
var ErrCycle = core.ErrCycle

// A Memo is a table of a function's results, each computed when it is first asked for. Unlike a map of futures, it
// may be used by work that is later aborted. It is made by [NewMemo], must not be copied, and is safe for
// concurrent use.
type Memo[K comparable, V any] struct {
	fn     func(context.Context, K) (V, error)
	table  *xsync.Map[K, *entry[K, V]]
	clock  *clock[K]   // nil unless there is a limit
	cyclic atomic.Bool // a cycle has been found
}

// An entry is what the table has for a key. It is small, since cache misses decide the speed of a large table.
//
// The goroutine that puts an entry in the table computes its key. It then either writes value and changes state, or
// removes the entry. Other goroutines read value only after they have seen that the entry is no longer running.
type entry[K comparable, V any] struct {
	state atomic.Pointer[entryState[K]] // nil if there is a value that needs no details
	value V
}

// An entryState has exactly one of its fields set.
type entryState[K comparable] struct {
	running *computation[K]
	details *details[K]
}

// details has the fields that few results need.
type details[K comparable] struct {
	state    entryState[K]
	key      K
	err      error
	recorded profhook.Future // the profiler's record, if it saw the key computed
	used     atomic.Bool     // see clock
}

type computation[K comparable] struct {
	core.Computation
	state entryState[K]
	key   K
}

func (c *computation[K]) Key() any { return c.key }

// NewMemo returns an empty table of the results of fn. fn may call [Memo.Get] for other keys.
//
// fn must use the context that it is handed. That context has the values of the first caller's context, but not its
// deadline, and it ends only when no caller wants the key any more. Futures that fn leaves unfinished are aborted
// when it returns.
func NewMemo[K comparable, V any](fn func(context.Context, K) (V, error)) *Memo[K, V] {
	if fn == nil {
		misuse.NilFunc("future.NewMemo")
	}
	return &Memo[K, V]{fn: fn, table: xsync.NewMap[K, *entry[K, V]]()}
}

// Get returns the value and error of the table's function for key. The first caller for a key calls the function on
// its own goroutine, and later callers wait for the result.
//
// If the context of a waiting caller ends, its Get returns the cause at once. If the first caller's context ends,
// the function goes on for as long as another caller is waiting. The first caller's Get then returns the function's
// result, or the cause if the function was aborted.
//
// Values and errors are remembered, with three exceptions, after which the next caller calls the function again:
//
//   - an error that wraps [context.Canceled], as an abort does, or [context.DeadlineExceeded];
//   - anything that the function returns after it was aborted;
//   - a panic, which reaches the first caller.
//
// If the key is being computed by work that waits for this very call, Get returns an error that wraps [ErrCycle].
// The call that fails is the one that would fail in the serial program: speculative work that meets a cycle waits
// until it is needed or discarded.
func (m *Memo[K, V]) Get(ctx context.Context, key K) (V, error) {
	if m == nil || m.table == nil {
		panicZeroMemo("Get")
	}
	misuse.Check("Memo.Get", ctx, false)
	found, _ := m.table.Load(key)
	if found != nil {
		if state := found.state.Load(); state == nil || state.running == nil {
			return found.value, state.read()
		}
	} else if key != key { //nolint:gocritic // a NaN, which could be neither found nor removed again
		return m.fn(ctx, key)
	}
	if caller := core.RunningTask(ctx); caller != nil {
		return m.miss(caller, key, found)
	}
	return m.enterAndMiss(ctx, key, found)
}

func (m *Memo[K, V]) enterAndMiss(ctx context.Context, key K, found *entry[K, V]) (V, error) {
	caller := core.Enter(ctx)
	defer caller.Leave()
	return m.miss(&caller.Task, key, found)
}

// miss is Get for a key that had no result. found is the entry that the key had, or nil.
func (m *Memo[K, V]) miss(caller *core.Task, key K, found *entry[K, V]) (zero V, _ error) {
	for {
		var state *entryState[K]
		if found != nil {
			if state = found.state.Load(); state == nil || state.running == nil {
				return found.value, state.read()
			}
		}
		if err := caller.Check(); err != nil {
			return zero, err
		}
		if found == nil {
			if value, answered, err := m.compute(caller, key); answered {
				return value, err
			}
		} else if err := state.running.Await(caller, &m.cyclic); err != nil {
			return zero, err
		}
		// An entry that has its result may have been evicted already, so the table is read again only if it has
		// none.
		if found == nil || found.state.Load() == state {
			found, _ = m.table.Load(key)
		}
	}
}

// compute calls the function for key, unless another caller inserts the key first. If answered is false, the key
// must be looked up again.
func (m *Memo[K, V]) compute(caller *core.Task, key K) (value V, answered bool, err error) {
	c, own := &computation[K]{key: key}, new(entry[K, V])
	c.state.running = c
	own.state.Store(&c.state)
	c.Begin(caller, c)
	defer c.End()
	if _, lost := m.table.LoadOrStore(key, own); lost {
		return value, false, nil
	}
	defer func() {
		if own.state.Load() == &c.state {
			m.table.Delete(key)
		}
		if c.RolledBack() {
			_ = recover() // the serial program has no such abort, so a panic that follows it is dropped
		}
	}()
	if caller.StackIsDeep() {
		value, err = m.callOnNewStack(c)
	} else {
		value, err = m.fn(&c.Task, key)
	}
	switch {
	case c.Ended():
		return value, false, nil
	case err == nil && m.clock == nil && !profhook.Active():
		own.value = value
		own.state.Store(nil)
	case err != nil && (errors.Is(err, context.Canceled) || c.IsSpecificToCaller(err)):
	case errors.Is(err, context.DeadlineExceeded): // its waiters get it too, or each would time out in turn
		m.table.Delete(key)
		own.setDetails(value, &details[K]{err: err})
	default:
		d := &details[K]{key: key, err: err}
		if own.setDetails(value, d); m.clock != nil {
			if evicted := m.clock.add(d); evicted != nil {
				m.table.Delete(evicted.key)
			}
		}
	}
	return value, true, err
}

//go:noinline
func (m *Memo[K, V]) callOnNewStack(c *computation[K]) (value V, err error) {
	c.OnNewStack(func() { value, err = m.fn(&c.Task, c.key) })
	return value, err
}

func (c *entry[K, V]) setDetails(value V, d *details[K]) {
	if recorder := profhook.Current(); recorder != nil {
		d.recorded = recorder.Resolve(profhook.Value(value))
	}
	c.value, d.state.details = value, d
	c.state.Store(&d.state)
}

// read returns the error of an entry that is not running.
func (s *entryState[K]) read() error {
	if s == nil {
		return nil
	}
	return s.details.read()
}

// read returns the result's error and records a use of the result. The profiler treats that as a wait for a
// promise.
func (d *details[K]) read() error {
	if !d.used.Load() {
		d.used.Store(true)
	}
	if d.recorded != nil {
		if recorder := profhook.Current(); recorder != nil {
			recorder.Pause(false)
			recorder.Resume(d.recorded, true)
		}
	}
	return d.err
}

func panicZeroMemo(method string) {
	panic("tarai: " + method + " called on a nil or zero Memo; make one with future.NewMemo")
}
