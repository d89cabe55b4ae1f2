//go:build unix

package flow_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

// BenchmarkApps runs apps that each write a small file, and then skips them.
func BenchmarkApps(b *testing.B) {
	const apps = 1000
	run := func(b *testing.B, dir string) {
		require.NoError(b, flow.Run(b.Context(), func(ctx context.Context) error {
			for i := range apps {
				flow.Start(ctx, flow.App{Command: []string{"echo", fmt.Sprint(i)}, Stdout: flow.Named(fmt.Sprint(dir, "/", i))})
			}
			return nil
		}, flow.Dir(dir+"/state")))
	}
	b.Run("run", func(b *testing.B) {
		for b.Loop() {
			run(b, b.TempDir())
		}
	})
	b.Run("skip", func(b *testing.B) {
		dir := b.TempDir()
		run(b, dir)
		for b.Loop() {
			run(b, dir)
		}
	})
}
