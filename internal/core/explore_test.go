//go:build tarai_explore

package core

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tarai/tarai/internal/fence"
	"github.com/tarai/tarai/internal/testing/explore"
)

// One goroutine runs at a time here, so scenarios keep their records in plain variables.

// exhaust explores every schedule of a scenario. In each schedule the scenario must call end once, with a name for
// its outcome. The set of outcomes must equal want, so no wrong outcome may occur and no possible one may be
// missed.
func exhaust(t *testing.T, name string, want []string, scenario func(end func(outcome ...any))) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		seen, ends := map[string]bool{}, 0
		n := explore.Exhaustive(t, func() {
			fence.Buffer(0)
			scenario(func(outcome ...any) {
				name := fmt.Sprint(outcome...)
				if seen[name], ends = true, ends+1; !slices.Contains(want, name) {
					explore.Fail("ended with %q", name)
				}
			})
		})
		t.Log(n, "executions")
		assert.Equal(t, n, ends)
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(seen)))
	})
}

// together runs the parties concurrently. The goroutine that finishes last then calls last.
func together(last func(), parties ...func()) {
	left := len(parties)
	for _, party := range parties {
		explore.Go(func() {
			party()
			if left--; left == 0 {
				last()
			}
		})
	}
}

// openRoot returns a task that this goroutine owns, in a Run with the given number of workers.
func openRoot(workers int) *Task { return beginRun(context.Background(), RunOptions{Workers: workers}) }
