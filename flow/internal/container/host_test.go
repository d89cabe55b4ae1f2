//go:build unix

package container_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/internal/container"
	"github.com/tarai/tarai/flow/internal/container/containertest"
)

func get(t *testing.T, spec container.Spec) (*container.Image, error) {
	host := new(container.Host)
	t.Cleanup(host.Close)
	return host.Get(t.Context(), &spec)
}

func TestTheFirstRuntimeThatWorksIsUsed(t *testing.T) {
	runtimes := containertest.Install(t, "podman", "apptainer")
	require.NoError(t, new(container.Host).CheckRuntime(t.Context()))
	assert.Regexp(t, `^docker version\n(podman .*\n)+$`, runtimes.Calls())
	for chosen, want := range map[string]string{
		"docker": "docker version failed: cannot reach", "none": "is none", "rkt": "must be one of",
	} {
		t.Setenv(container.RuntimeVariable, chosen)
		require.ErrorContains(t, new(container.Host).CheckRuntime(t.Context()), want)
	}
}

func TestAnImageIsFetchedOnce(t *testing.T) {
	for runtime, fetch := range map[string]string{
		"docker": " pull ", "podman": " -- docker.io/tool:1\npodman image", "apptainer": " build ",
	} {
		runtimes := containertest.Install(t, runtime)
		runtimes.Publish("tool:1", "a")
		var host container.Host
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := host.Get(cancelled, &container.Spec{Image: "tool:1"})
		require.ErrorIs(t, err, context.Canceled)
		var jobs sync.WaitGroup
		for range 8 {
			jobs.Go(func() {
				_, err := host.Get(t.Context(), &container.Spec{Image: "tool:1"})
				assert.NoError(t, err)
			})
		}
		jobs.Wait()
		assert.Equal(t, 1, strings.Count(runtimes.Calls(), fetch), runtime)

		_, err = host.Get(t.Context(), &container.Spec{Image: "absent"})
		require.ErrorIs(t, err, container.ErrUnavailable)
		require.ErrorContains(t, err, "manifest unknown")
	}
}

func TestImagesAreMadeFromTheirSources(t *testing.T) {
	runtimes := containertest.Install(t, "docker")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/absent" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, r.URL.Path)
	}))
	defer server.Close()
	ids := map[string]bool{}
	for _, spec := range []container.Spec{
		{Source: container.Source{Load: server.URL + "/saved"}},
		{Source: container.Source{Import: server.URL + "/root"}},
		{Image: "built", Source: container.Source{Dockerfile: "FROM old"}},
		{Image: "built", Source: container.Source{Dockerfile: "FROM new"}},
	} {
		made, err := get(t, spec)
		require.NoError(t, err)
		ids[made.ID] = true
		runtimes.Calls()
		found, err := get(t, spec)
		require.NoError(t, err)
		assert.Equal(t, made.ID, found.ID)
		assert.Regexp(t, `^docker version\ndocker info.*\ndocker image inspect.*\n$`, runtimes.Calls())
	}
	assert.Len(t, ids, 4)
	_, err := get(t, container.Spec{Source: container.Source{Load: server.URL + "/absent"}})
	require.ErrorContains(t, err, "404")
	runtimes.Publish("theirs", "a")
	_, err = get(t, container.Spec{Image: "theirs", Source: container.Source{Installed: true}})
	require.ErrorContains(t, err, "has no source")
}

func TestCommandLines(t *testing.T) {
	user := fmt.Sprintf("--user=%d:%d", os.Geteuid(), os.Getegid())
	for runtime, want := range map[string][]string{
		"docker": {user, "--interactive", "--env=A=1,B=2", `--gpus="device=2,3"`},
		"podman": {user, "--interactive", "--env=HOME=/h", "--device=nvidia.com/gpu=2", "--device=nvidia.com/gpu=3"},
		"apptainer": {
			"--no-eval", "--containall", "--home=/h", "--nv",
			"APPTAINERENV_A=1,B=2", "APPTAINERENV_CUDA_VISIBLE_DEVICES=2,3",
		},
	} {
		containertest.Install(t, runtime).Store("tool", "a")
		t.Setenv("APPTAINERENV_SECRET", "x")
		spec := container.Spec{Image: "tool"}
		image, err := get(t, spec)
		require.NoError(t, err)
		folder := t.TempDir()
		p, err := image.Wrap(&container.Command{
			Spec: &spec, Args: []string{"--help"}, Env: []string{"A=1,B=2", "SECRET", "HOME=/h", "CUDA_VISIBLE_DEVICES=2,3"},
			Stdin: true, GPUs: []string{"2", "3"}, Folder: folder, ResolvedFolder: folder, Inputs: []string{"/data/in"},
		})
		require.NoError(t, err)
		words := slices.Concat(p.Env, p.Args)
		assert.Subset(t, words, append(want, "--network=none"))
		assert.Contains(t, words, "--mount=type=bind,source=/data/in,destination=/data/in,readonly")
		assert.Equal(t, "--", p.Args[len(p.Args)-3])
		assert.NotContains(t, words, "--env=SECRET")
		assert.NotContains(t, words, "--env=CUDA_VISIBLE_DEVICES=2,3")
		if runtime == "apptainer" {
			assert.NotContains(t, words, "APPTAINERENV_SECRET=x")
		}
	}
}

func TestInvalidSpecsAreRefused(t *testing.T) {
	for want, spec := range map[string]container.Spec{
		"no image":                 {},
		`"--privileged" is not`:    {Image: "--privileged"},
		`"a b" is not`:             {Source: container.Source{Pull: "a b"}},
		"more than one source":     {Source: container.Source{Pull: "a", Dockerfile: "b"}},
		"neither an HTTP URL":      {Source: container.Source{Load: "a.tar"}},
		"not a plain name":         {Image: "a", Mounts: map[string]string{"../x": "/x"}},
		"not a clean absolute":     {Image: "a", Mounts: map[string]string{"x": "x"}},
		`both "x" and "y" are mou`: {Image: "a", Mounts: map[string]string{"x": "/x", "y": "/x"}},
	} {
		assert.ErrorContains(t, spec.Check(), want)
	}
}
