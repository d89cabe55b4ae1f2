//go:build unix

package flow_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/container/containertest"
)

// inImage returns apps that write the ID of their image to the files 0, 1 and so on.
func inImage(n int, c flow.Container) (apps []flow.App) {
	for i := range n {
		name := fmt.Sprint(i)
		apps = append(apps, flow.App{
			Command: sh(name, `printf %s "${IMAGE:-none}"`), Stdout: flow.Named(name), Container: &c,
		})
	}
	return apps
}

func TestAnAppRunsAgainOnlyIfItsContainerChanges(t *testing.T) {
	for _, runtime := range []string{"docker", "podman", "apptainer"} {
		t.Run(runtime, func(t *testing.T) {
			onEachSite(t, func(t *testing.T, site func() flow.Option) {
				runtimes, c := containertest.Install(t, runtime), flow.Container{Image: "tool"}
				runtimes.Publish("tool", "old")
				require.NoError(t, start(t, inImage(2, c), site()))
				assert.Equal(t, "0 1", ran(t))
				assert.Equal(t, "old", read(t, "1"))

				runtimes.Calls()
				require.NoError(t, start(t, inImage(2, c), site()))
				assert.Empty(t, ran(t))
				assert.LessOrEqual(t, strings.Count(runtimes.Calls(), "inspect"), 1)

				runtimes.Store("tool", "new")
				var plan strings.Builder
				require.NoError(t, start(t, inImage(1, c), flow.DryRun(&plan)))
				assert.Contains(t, plan.String(), "its image changed")
				require.NoError(t, start(t, inImage(1, c), site()))
				assert.Equal(t, "new", read(t, "0"))
				c.Network = true
				require.NoError(t, start(t, inImage(1, c), site()))
				assert.Equal(t, "0 0", ran(t))
			})
		})
	}
}

func TestADryRunFetchesNoImage(t *testing.T) {
	inFreshFolder(t)
	runtimes := containertest.Install(t, "docker")
	var plan strings.Builder
	require.NoError(t, start(t, inImage(1, flow.Container{Image: "tool"}), flow.DryRun(&plan)))
	assert.Contains(t, plan.String(), "1 would run")
	assert.NotContains(t, runtimes.Calls(), "pull")
}

func TestAContainerNeedsNoCommand(t *testing.T) {
	inFreshFolder(t)
	containertest.Install(t, "podman").Store("tool", "a")
	require.NoError(t, start(t, []flow.App{{Container: &flow.Container{Image: "tool"}, Stdout: flow.Named("out")}}))
	assert.Equal(t, "the default command\n", read(t, "out"))
}

func TestOnlyAnOptionalContainerIsLeftOut(t *testing.T) {
	onEachSite(t, func(t *testing.T, site func() flow.Option) {
		containertest.Install(t)
		err := start(t, inImage(1, flow.Container{Image: "tool"}), site(), flow.Retries(0))
		require.ErrorIs(t, err, flow.ErrNoContainer)
		require.ErrorContains(t, err, "podman version failed: cannot reach the engine")
		assert.Empty(t, ran(t))

		var warnings strings.Builder
		optional := inImage(2, flow.Container{Image: "tool", Optional: true})
		require.NoError(t, start(t, optional, site(), flow.Progress(&warnings)))
		assert.Equal(t, "none", read(t, "1"))
		assert.Equal(t, 1, strings.Count(warnings.String(), "without their optional container"))
	})
}

func TestTheFailureOfARuntimeIsExplained(t *testing.T) {
	inFreshFolder(t)
	runtimes := containertest.Install(t, "docker")
	runtimes.Store("tool", "a")
	runtimes.RefuseToRun()
	err := start(t, inImage(1, flow.Container{Image: "tool"}), flow.Retries(0))
	require.Error(t, err)
	assert.Regexp(t, `(?s)docker usually means that it could not run the container.*no such device`, err.Error())
}

func TestAContainerThatIsStoppedIsRemoved(t *testing.T) {
	inFreshFolder(t)
	runtimes := containertest.Install(t, "docker")
	runtimes.Store("tool", "a")
	err := start(t, []flow.App{{
		Command: []string{"sleep", "600"}, TimeLimit: 20 * time.Millisecond, Container: &flow.Container{Image: "tool"},
	}}, flow.Retries(0))
	failure, ok := errors.AsType[*flow.AppError](err)
	require.True(t, ok, err)
	assert.True(t, failure.TimedOut)
	assert.Contains(t, runtimes.Calls(), "docker rm --force --volumes -- tarai-")
}
