package profile_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
)

// shared is the data that results point to, while a goroutine that the program has started changes it.
type shared struct {
	table  map[string]any
	counts map[int]int
	cells  []*cell
	text   string
	value  any
	err    error
	tail   *cell
}

func TestTheProgramsOwnGoroutinesMayChangeResults(t *testing.T) {
	values := []any{1 << 20, "text", &shared{value: list(2)}, []any{list(1)}, map[int]any{1: "x"}, [3]uintptr{1, 8, 1 << 13}, nil}
	errs := []error{errLeaf, fmt.Errorf("%w", errLeaf), context.DeadlineExceeded, nil}
	long, short := make([]*cell, 1<<12), []*cell{list(1)}
	for name, write := range map[string]func(s *shared, i int){
		"a map": func(s *shared, i int) {
			if i%5000 == 0 {
				s.table = map[string]any{}
			}
			s.table[strconv.Itoa(i)] = list(1)
			delete(s.table, strconv.Itoa(i-2000))
		},
		"a map of numbers": func(s *shared, i int) { s.counts[i%1000]++ },
		"slices and strings": func(s *shared, i int) {
			s.cells, s.text = [][]*cell{long, short}[i%2], strings.Repeat("x", i%3*40)
		},
		"interfaces": func(s *shared, i int) { s.value, s.err = values[i%len(values)], errs[i%len(errs)] },
		"a queue": func(s *shared, _ int) {
			next := new(cell)
			s.tail.next, s.tail = next, next
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, p, err := profile.Record(t.Context(), func(ctx context.Context) (int, error) {
				var current atomic.Pointer[shared]
				var writes atomic.Int32
				var wg sync.WaitGroup
				fresh := func() *shared { return &shared{table: map[string]any{}, counts: map[int]int{}, tail: new(cell)} }
				current.Store(fresh())
				wg.Go(func() {
					for s := current.Load(); s != nil; s = current.Load() {
						write(s, int(writes.Add(1)))
					}
				})
				for walks := 0; walks < sized(100, 15) && writes.Load() < sized[int32](500_000, 50_000); walks++ {
					// Only what is new is walked, so the writer gets a new value, and time to fill it.
					s := fresh()
					current.Store(s)
					for from := writes.Load(); writes.Load() < from+200; {
						runtime.Gosched()
					}
					must2(plet.Let2(ctx, func(context.Context) (*shared, error) { return s, nil }, leaf(0)))
				}
				current.Store(nil)
				wg.Wait()
				return 0, nil
			}, profile.Limit(64))
			require.NoError(t, err)
			require.NoError(t, p.Check())
			assert.NotEmpty(t, p.Heap)
		})
	}
}

func TestWhatMapsHoldIsSized(t *testing.T) {
	const entries = 5000
	large, wide := map[int][]byte{}, map[int][40]*cell{1: {list(100)}}
	for i := range entries {
		large[i] = make([]byte, kb)
	}
	assert.InEpsilon(t, entries*kb, sizeOf(t, large), 0.1)
	for i := range entries / 2 {
		delete(large, i)
	}
	assert.InEpsilon(t, entries/2*kb, sizeOf(t, large), 0.1, "deleted entries")
	assert.InEpsilon(t, 100*64+40*word, sizeOf(t, wide), 0.1, "values that are kept outside the map")
	assert.InEpsilon(t, 8*kb, sizeOf(t, any(map[string]error{strings.Repeat("k", 8*kb): nil})), 0.1, "keys")
}
