//go:build !tarai_explore

package core

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// forkTree makes a balanced tree of forks, as plet.Args2 does, and calls leaf at each leaf.
func forkTree(ctx context.Context, depth int, leaf func(context.Context)) {
	if depth == 0 {
		leaf(ctx)
		return
	}
	half := Func[int, int]{plain: func(ctx context.Context) (int, error) { forkTree(ctx, depth-1, leaf); return 0, nil }}
	_, _, _, _ = Let(ctx, FuncIDOf(half.plain), half.plain, nil, nil, &half)
}

func TestNoWorkerStaysRegisteredAtRest(t *testing.T) {
	inRun := func(ctx context.Context, fn func(context.Context)) {
		_, _ = Run(ctx, func(ctx context.Context) (int, error) { fn(ctx); return 0, nil }, RunOptions{Workers: 4})
	}
	tree := func(ctx context.Context) { forkTree(ctx, 5, func(context.Context) { time.Sleep(time.Second) }) }
	for name, program := range map[string]func(context.Context){
		"a top-level call": tree,
		"a Run":            func(ctx context.Context) { inRun(ctx, tree) },
		"nested Runs": func(ctx context.Context) {
			forkTree(ctx, 2, func(ctx context.Context) {
				outer := workerOf(GoroutineID())
				inRun(ctx, tree)
				if w := workerOf(GoroutineID()); w != nil && outer != nil { // either may have been evicted
					assert.Same(t, outer, w)
				}
			})
		},
		"a panic": func(ctx context.Context) {
			assert.Panics(t, func() { forkTree(ctx, 2, func(ctx context.Context) { tree(ctx); panic("boom") }) })
		},
	} {
		synctest.Test(t, func(t *testing.T) { program(t.Context()) })
		for i := range workerCache {
			require.Nil(t, workerCache[i].Load(), name)
		}
	}
}

func TestAPermitLeavesNothingBehindItsRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := beginRun(t.Context(), RunOptions{Workers: 2})
		p := newPermit()
		root.worker.permit.Store(p)
		root.worker.grant(p, root, 0, 1, true)
		timer, entry := p.timer, p.entry
		require.NotNil(t, timer)
		root.endRun(true)
		assert.False(t, timer.Stop(), "its timer was still set")
		assert.False(t, p.active())
		assert.Nil(t, root.permit.Load())
		assert.Nil(t, entry.permit.Load())
	})
}

func TestATimedPermitEndsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := beginRun(t.Context(), RunOptions{Workers: 2})
		defer root.endRun(true)
		p := newPermit()
		root.worker.permit.Store(p)
		for range 3 {
			root.worker.grant(p, root, 0, 1, true)
			synctest.Wait()
			require.True(t, p.active())
			time.Sleep(maxTimedPermit)
			synctest.Wait()
			require.False(t, p.active())
		}
	})
}
