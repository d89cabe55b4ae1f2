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

// Memo is a table of a function's results, each computed when it is first asked for. Unlike a map of futures, it may
// be used by work that is then aborted. It is made by [NewMemo], must not be copied, and is safe for concurrent use.
type Memo[K comparable, V any] struct {
	fn     func(context.Context, K) (V, error)
	table  *xsync.Map[K, *cell[K, V]]
	clock  *clock[K]   // nil unless there is a limit
	cyclic atomic.Bool // a cycle has been found
}

// cell is what the table has for a key. It is small, since a large table's speed is that of its cache misses.
//
// Whoever puts a cell in the table computes its key. That goroutine writes value and then changes
// state, or else removes the cell. Others read value only after they have seen that it is not running.
type cell[K comparable, V any] struct {
	state atomic.Pointer[cellState[K]] // nil if there is a value and no more to say
	value V
}

// cellState has one of its fields set.
type cellState[K comparable] struct {
	running *computation[K]
	details *details[K]
}

// details is what few results need.
type details[K comparable] struct {
	state    cellState[K]
	key      K
	err      error
	recorded profhook.Future // if the profiler saw it computed
	used     atomic.Bool     // see clock
}

type computation[K comparable] struct {
	core.Computation
	state cellState[K]
	key   K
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
	return &Memo[K, V]{fn: fn, table: xsync.NewMap[K, *cell[K, V]]()}
}

// Get returns the value and error of the table's function for key. The first asker calls that function, on its own
// goroutine, and others wait for it. If a waiter's ctx ends, its Get returns the cause at once. If the first asker's ends,
// the function goes on for as long as another asker waits, and Get then returns its result, or else the cause.
//
// Values and errors are remembered. These are not, so the next asker calls the function again: an error that wraps
// [context.Canceled] or [context.DeadlineExceeded], as an abort does; whatever the function returns after it
// was aborted; and a panic, which reaches the first asker.
//
// If the key is already being computed by work that waits for this call, Get returns an error that wraps [ErrCycle]. It is
// the call that would fail in the serial program: speculative work that meets a cycle waits until it is needed or discarded.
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
	if asker := core.RunningTask(ctx); asker != nil {
		return m.miss(asker, key, found)
	}
	return m.enterAndMiss(ctx, key, found)
}

func (m *Memo[K, V]) enterAndMiss(ctx context.Context, key K, found *cell[K, V]) (V, error) {
	asker := core.Enter(ctx)
	defer asker.Leave()
	return m.miss(&asker.Task, key, found)
}

// miss is Get for a key that had no result. found is the cell that it had, or nil.
func (m *Memo[K, V]) miss(asker *core.Task, key K, found *cell[K, V]) (zero V, _ error) {
	for {
		var state *cellState[K]
		if found != nil {
			if state = found.state.Load(); state == nil || state.running == nil {
				return found.value, state.read()
			}
		}
		if err := asker.Check(); err != nil {
			return zero, err
		}
		if found == nil {
			if value, answered, err := m.compute(asker, key); answered {
				return value, err
			}
		} else if err := state.running.Await(asker, &m.cyclic); err != nil {
			return zero, err
		}
		// A cell that has got its result may have left the table already.
		if found == nil || found.state.Load() == state {
			found, _ = m.table.Load(key)
		}
	}
}

// compute calls the function, unless another asker is quicker. If it does not answer, the caller is to look again.
func (m *Memo[K, V]) compute(asker *core.Task, key K) (value V, answered bool, err error) {
	c, own := &computation[K]{key: key}, new(cell[K, V])
	c.state.running = c
	own.state.Store(&c.state)
	c.Begin(asker, c)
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
	if asker.StackIsDeep() {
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
	case errors.Is(err, context.DeadlineExceeded): // its waiters share it, or each would wait as long in turn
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

func (c *cell[K, V]) setDetails(value V, d *details[K]) {
	if recorder := profhook.Current(); recorder != nil {
		d.recorded = recorder.Resolve(profhook.Value(value))
	}
	c.value, d.state.details = value, d
	c.state.Store(&d.state)
}

// read returns the error of a cell that is not running.
func (s *cellState[K]) read() error {
	if s == nil {
		return nil
	}
	return s.details.read()
}

// read notes a use of the result, which the profiler sees as a wait for a promise.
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
