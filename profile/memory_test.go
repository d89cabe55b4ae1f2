package profile_test

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/future"
	"github.com/tarai/tarai/internal/panics"
	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/plet"
	"github.com/tarai/tarai/profile"
	"github.com/tarai/tarai/sched"
	"github.com/tarai/tarai/specmv"
)

const (
	word  = 4 << (^uintptr(0) >> 63)
	slice = 3 * word
	kb    = 1000
)

func buffer(_ context.Context, n int) ([]byte, error) {
	work(1)
	return make([]byte, n), nil
}

func serialPeak(t *testing.T, fn func(context.Context), opts ...profile.Option) int64 {
	t.Helper()
	return simulate(t, record(t, fn, opts...), profile.DepthFirst, 1).Peak
}

// sizeOf returns the size that a recording finds for v, as the result of an operand.
func sizeOf[T any](t *testing.T, v T) int64 {
	t.Helper()
	return serialPeak(t, func(ctx context.Context) {
		must2(plet.Let2(ctx, func(context.Context) (T, error) { return v, nil }, leaf(1)))
	})
}

type cell struct {
	next *cell
	_    [64 - word]byte
}

func list(n int) (head *cell) {
	for range n {
		head = &cell{next: head}
	}
	return head
}

var global [kb]byte

// capturedPanic returns one of Tarai's internal values that points to value, and has no lock or atomic variable.
func capturedPanic(value any) (p *panics.Panic) {
	p = new(panics.Panic)
	defer func() { *p, _ = panics.Capture(recover()) }()
	panic(value)
}

func TestResultsAreSizedByWhatTheyPointTo(t *testing.T) {
	big := make([]byte, 8*kb)
	ring := list(3)
	ring.next.next.next = ring
	type guarded struct {
		sync.Mutex
		data []byte
	}
	type boxed struct{ a, b []byte }
	for name, c := range map[string]struct{ got, want int64 }{
		"a number":               {sizeOf(t, 7), 0},
		"capacity":               {sizeOf(t, big[:1]), 8 * kb},
		"a string":               {sizeOf(t, strings.Repeat("x", kb)), kb},
		"what is not the heap":   {sizeOf(t, boxed{global[:], nil}) + sizeOf(t, "a literal"), 0},
		"an array, once":         {sizeOf(t, [][]byte{big[4*kb:], big, big[:kb:kb]}), 3*slice + 8*kb},
		"a long list":            {sizeOf(t, list(100_000)), 64 * 100_000},
		"a cycle":                {sizeOf(t, ring), 3 * 64},
		"interfaces":             {sizeOf(t, []any{boxed{big, big}, ring, struct{ *cell }{list(1)}, nil}), 8*word + 2*slice + 8*kb + 4*64},
		"nothing of Tarai's":     {sizeOf(t, capturedPanic(big)), int64(unsafe.Sizeof(panics.Panic{}))},
		"nothing behind a lock":  {sizeOf(t, &guarded{data: big}), 8 + slice},
		"channels and functions": {sizeOf(t, []any{make(chan int, kb), func() { big[0]++ }}), 4 * word},
	} {
		assert.Equal(t, c.want, c.got, name)
	}
	assert.InDelta(t, 8*kb+64, sizeOf(t, map[*cell][]byte{list(1): big, nil: big}), 400, "a map")
}

func TestPeaksOfANestedLoop(t *testing.T) {
	const n = 8
	p := record(t, func(ctx context.Context) {
		must(0, par.For(ctx, n, func(ctx context.Context, _ int) error {
			must2(plet.Args2(ctx, buffer, kb, 2*kb))
			work(1)
			return nil
		}))
	})
	assert.EqualValues(t, 3*kb, simulate(t, p, profile.DepthFirst, 1).Peak)
	assert.EqualValues(t, 3*kb, simulate(t, p, profile.WorkStealing, 1).Peak)
	assert.EqualValues(t, 2*3*kb, simulate(t, p, profile.WorkStealing, 2).Peak)
	breadth := simulate(t, p, profile.BreadthFirst, 1)
	assert.EqualValues(t, n*3*kb, breadth.Peak)
	if assert.Len(t, breadth.Holders, 1) {
		assert.Equal(t, "plet.Args2", p.Sites[breadth.Holders[0].Site].Call)
	}
}

func TestMemoryPassesThroughEveryKindOfFork(t *testing.T) {
	sizes := func() []int { return []int{kb, 2 * kb, 4 * kb} }
	for name, c := range map[string]struct {
		want    int64
		program func(ctx context.Context) any
	}{
		"Map": {3*word + 3*slice + 7*kb, func(ctx context.Context) any { return must(par.Map(ctx, sizes(), buffer)) }},
		"Until": {3*word + 3*slice + 7*kb, func(ctx context.Context) any {
			return must(specmv.Until(ctx, sizes(), buffer, func([]byte) bool { return false }))
		}},
		"Scan": {2 * kb, func(ctx context.Context) any {
			return must(par.Scan(ctx, make([]byte, kb), func(a, b byte) byte { return a + b }))
		}},
		"Reduce": {3*word + 6*kb + 7*kb + kb, func(ctx context.Context) any {
			return must(par.Reduce(ctx, sizes(),
				func(ctx context.Context, ns []int) ([]byte, error) { return buffer(ctx, ns[0]) },
				func(a, b []byte) []byte { return make([]byte, len(a)+len(b)) }))
		}},
		"a future": {kb, func(ctx context.Context) any {
			return must(future.New(ctx, func(ctx context.Context) ([]byte, error) { return buffer(ctx, kb) }).Read(ctx))
		}},
		"arguments": {3 * kb, func(ctx context.Context) any {
			must2(plet.Args2(ctx, func(ctx context.Context, b []byte) (int, error) { return leafOf(ctx, len(b)) }, make([]byte, kb), make([]byte, 2*kb)))
			return nil
		}},
		"Declare": {3 * kb, func(ctx context.Context) any {
			b := make([]byte, kb)
			profile.Declare(ctx, b)
			profile.Declare(ctx, b[10:])
			profile.Declare(ctx, profile.Bytes(2*kb))
			return b
		}},
	} {
		assert.Equal(t, c.want, serialPeak(t, func(ctx context.Context) { runtime.KeepAlive(c.program(ctx)) }), name)
		assert.Zero(t, serialPeak(t, func(ctx context.Context) { c.program(ctx) }, profile.WithoutHeap()), name)
	}
}

func TestSharedDataCountsOnceAcrossCollections(t *testing.T) {
	type wrapper struct {
		shared *cell
		_      [64 - word]byte
	}
	shared := list(1000)
	p := record(t, func(ctx context.Context) {
		must(par.Reduce(ctx, make([]struct{}, 32),
			func(context.Context, []struct{}) (*wrapper, error) {
				runtime.GC()
				return &wrapper{shared: shared}, nil
			},
			func(a, _ *wrapper) *wrapper { return &wrapper{shared: a.shared} }))
	})
	for _, policy := range policies {
		assert.InDelta(t, 64*1000, simulate(t, p, policy, 4).Peak, 64*64, policy.Name())
	}
}

func TestPartOfAResultOutlivesTheRest(t *testing.T) {
	pick := func(ctx context.Context, _ int) ([]byte, error) {
		rows, _ := must2(plet.Args2(ctx, func(_ context.Context, n int) (rows [][]byte, _ error) {
			for range n {
				rows = append(rows, make([]byte, kb))
			}
			return rows, nil
		}, 16, 0))
		return rows[0], nil
	}
	peak := serialPeak(t, func(ctx context.Context) { must(par.Map(ctx, make([]int, 10), pick)) })
	assert.InDelta(t, (16+9)*kb, peak, 2*kb)
}

func TestALoopDoesNotKeepWhatItHasDropped(t *testing.T) {
	const size = 1 << 18
	program := func(ctx context.Context) {
		xs := make([][size / 4]byte, 4)
		for range sized(40, 12) {
			xs = must(par.Map(ctx, xs, func(_ context.Context, x [size / 4]byte) ([size / 4]byte, error) { work(1); return x, nil }))
		}
	}
	assert.EqualValues(t, 2*size, serialPeak(t, program))
	assert.InDelta(t, 3*size, serialPeak(t, program, profile.Limit(32)), size)
}

func TestDeclaredBuffersOfALoopAreNotAllInUse(t *testing.T) {
	assert.EqualValues(t, 100*kb, serialPeak(t, func(ctx context.Context) {
		for range 20 {
			profile.Declare(ctx, must(buffer(ctx, 100*kb)))
		}
	}))
}

func TestAFutureKeepsItsResultAfterItIsRead(t *testing.T) {
	peak := serialPeak(t, func(ctx context.Context) {
		table := make([]*future.Future[[]byte], 32)
		must(0, par.For(ctx, len(table), func(ctx context.Context, i int) error {
			table[i] = future.New(ctx, func(ctx context.Context) ([]byte, error) { return buffer(ctx, 100*kb) })
			_, err := table[i].Read(ctx)
			return err
		}))
		runtime.KeepAlive(table)
	})
	assert.InEpsilon(t, 32*100*kb, peak, 0.2)
}

func TestSummariesKeepTheSerialPeak(t *testing.T) {
	var tree func(ctx context.Context, n int) ([]byte, error)
	tree = func(ctx context.Context, n int) ([]byte, error) {
		if n > 16 {
			must2(plet.Args2(ctx, tree, n/2, n/2))
		}
		return buffer(ctx, n)
	}
	program := func(ctx context.Context) { must(tree(ctx, 1<<14)) }
	assert.InEpsilon(t, serialPeak(t, program), serialPeak(t, program, profile.Limit(128)), 0.1)
}

func TestNothingIsReadWhileAnotherTaskMayChangeIt(t *testing.T) {
	t.Run("recorded", func(t *testing.T) { shareAMap(t, func(_ context.Context, fn func()) { fn() }) })
	t.Run("not recorded", func(t *testing.T) { shareAMap(t, sched.Blocking) })
}

func shareAMap(t *testing.T, around func(context.Context, func())) {
	_, p, err := profile.Record(t.Context(), func(ctx context.Context) (int, error) {
		table, started := map[int]*cell{}, make(chan struct{})
		write := func(ctx context.Context) (int, error) {
			close(started)
			for i := 0; ctx.Err() == nil; i++ {
				table[i%64] = new(cell)
			}
			return 0, nil
		}
		var writer *future.Future[int]
		around(ctx, func() { writer = future.Go(ctx, write) })
		<-started
		for range 100 {
			must2(plet.Args2(ctx, func(context.Context, int) (map[int]*cell, error) { return table, nil }, 0, 1))
		}
		writer.Abort()
		return writer.Read(ctx)
	})
	assert.NoError(t, err)
	assert.EqualValues(t, 200, p.Shallow)
}
