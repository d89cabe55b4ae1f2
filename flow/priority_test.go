package flow

import (
	"context"
	"fmt"
	"io"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withoutRunning calls main in a dry run, in an empty folder.
func withoutRunning(t *testing.T, main func(ctx context.Context, f *flow)) {
	require.NoError(t, Run(t.Context(), func(ctx context.Context) error {
		main(ctx, taskOf(ctx, "test").flow)
		return nil
	}, DryRun(io.Discard), Dir(t.TempDir())))
}

// step starts an app, and returns its output.
func step(ctx context.Context, in *File, args ...string) *File {
	out := Temp("out")
	Start(ctx, App{Command: append([]string{"step"}, args...), Stdin: in, Stdout: out})
	return out
}

func TestThePathAfterAnAppFollowsFilesAndSets(t *testing.T) {
	withoutRunning(t, func(ctx context.Context, f *flow) {
		gate, set := Temp("gate"), Temps("set") // nothing is assigned until gate is
		long, short := step(ctx, gate, "long"), step(ctx, gate, "short")
		member := Compute(ctx, "member", func(ctx context.Context) (bool, error) {
			Go(ctx, "add", func(ctx context.Context) error {
				Start(ctx, App{Command: []string{"add"}, Stdin: step(ctx, long), Stdout: set.Add(ctx, "k")})
				return nil
			}, set)
			_, err := set.All(ctx)
			return true, err
		})
		Start(ctx, App{Command: []string{"join"}, In: Files{"s": short}, InSets: FileSets{"from": set}})
		_, err := member.Get(ctx)
		assert.NoError(t, err)
		f.mu.Lock()
		// Without a journal, each app counts as a second.
		assert.Equal(t, []time.Duration{3 * time.Second, time.Second}, []time.Duration{f.longestAfter(&long.maker.vertex, nil), f.longestAfter(&short.maker.vertex, nil)})
		f.mu.Unlock()
		Start(ctx, App{Command: []string{"gate"}, Stdout: gate})
	})
}

func TestAGrowingGraphIsMeasuredAFewTimesAndNearlyRight(t *testing.T) {
	f, vertices := new(flow), make([]vertex, 5000)
	for i := 1; i < len(vertices); i++ {
		vertices[i].app = new(startedApp)
		f.addEdge(&vertices[i-1], &vertices[i])
		require.InDelta(t, i, f.longestAfter(&vertices[0], nil).Seconds(), float64(i)/8)
	}
	assert.Less(t, f.graphSize.epoch, 100)
}

func TestIDsAreDistinctAndOutlastAChangeOfCommand(t *testing.T) {
	ids := func(version string) map[string]string {
		files := map[string]*File{}
		withoutRunning(t, func(ctx context.Context, _ *flow) {
			files["first"] = step(ctx, nil, version)
			files["second"] = step(ctx, files["first"], version)
			files["twin"], files["triplet"] = step(ctx, nil, "same"), step(ctx, nil, "same")
			var workers []*Var[*File]
			for range 3 {
				workers = append(workers, Compute(ctx, "worker", func(ctx context.Context) (*File, error) {
					return step(ctx, files["first"], version), nil
				}))
			}
			made := map[string]*File{}
			for i, w := range workers {
				made[fmt.Sprint(i)], _ = w.Get(ctx)
			}
			maps.Copy(files, made)
		})
		names := map[string]string{}
		for name, file := range files {
			names[file.maker.id] = name
		}
		assert.Len(t, names, len(files))
		return names
	}
	assert.Equal(t, ids("1"), ids("2"))
}
