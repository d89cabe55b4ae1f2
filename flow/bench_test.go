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
	benchmarkRunAndSkip(b, run)
}

func benchmarkRunAndSkip(b *testing.B, run func(b *testing.B, dir string)) {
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

// BenchmarkWorkFolders does the same with apps whose files are found in their listings, and then published.
func BenchmarkWorkFolders(b *testing.B) {
	const apps = 1000
	run := func(b *testing.B, dir string) {
		require.NoError(b, flow.Run(b.Context(), func(ctx context.Context) error {
			folders, files := make([]*flow.File, apps), flow.Files{}
			for i := range folders {
				folders[i] = flow.WorkFolder(fmt.Sprint(i))
				flow.Start(ctx, flow.App{
					Command: []string{"echo", fmt.Sprint(i)}, CleanEnv: true,
					Env: []string{"TMPDIR=" + flow.Folder + "/tmp"},
					In:  flow.Files{"tmp": flow.FolderOf(nil)}, Out: flow.Files{"out": folders[i]},
					Streams: flow.Streams{Out: "out/text"},
				})
			}
			for i, folder := range folders {
				l, err := folder.Listing(ctx)
				if err != nil {
					return err
				}
				files[fmt.Sprint(dir, "/", i)] = l.File("text")
			}
			_, err := flow.Publish(ctx, files)
			return err
		}, flow.Dir(dir+"/state")))
	}
	benchmarkRunAndSkip(b, run)
}
