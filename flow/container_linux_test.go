package flow_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
)

func tarOf(t *testing.T, files map[string]string) string {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, err := w.Write([]byte(files[name]))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.String()
}

// saveBusybox returns the path of an image, as "docker save" writes it, whose ENTRYPOINT is this machine's busybox.
func saveBusybox(t *testing.T) string {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		t.Skip("busybox is not installed")
	}
	files := map[string]string{"bin/busybox": read(t, busybox)}
	for _, name := range []string{"cat", "grep", "ln", "sleep", "wc"} {
		files["bin/"+name] = "#!/bin/busybox sh\nexec busybox " + name + ` "$@"`
	}
	libraries, _ := exec.Command("ldd", busybox).Output() // it fails for a static program
	for word := range strings.FieldsSeq(string(libraries)) {
		if filepath.IsAbs(word) {
			files[word[1:]] = read(t, word)
		}
	}
	layer, path := tarOf(t, files), filepath.Join(t.TempDir(), "image.tar")
	write(t, path, tarOf(t, map[string]string{
		"layer.tar":     layer,
		"manifest.json": `[{"Config": "config.json", "Layers": ["layer.tar"]}]`,
		"config.json": fmt.Sprintf(`{"os": "linux", "architecture": %q,
			"rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]},
			"config": {"Entrypoint": ["/bin/busybox"], "Cmd": ["echo", "default"], "Env": ["PATH=/bin:/own"]}}`,
			runtime.GOARCH, sha256.Sum256([]byte(layer))),
	}))
	return path
}

// TestRealContainers tries Podman and Apptainer, and skips each if it cannot run a container. If
// TARAI_CONTAINER_RUNTIME names one, it tries only that one, which must work. Docker is tried only then, since its
// engine is shared.
func TestRealContainers(t *testing.T) {
	names, chosen := []string{"podman", "apptainer"}, os.Getenv("TARAI_CONTAINER_RUNTIME")
	if testing.Short() || chosen == "none" {
		t.Skip("it starts containers")
	} else if chosen != "" {
		names = []string{chosen}
	}
	c := flow.Container{Source: flow.ImageSource{Load: saveBusybox(t)}}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			inFreshFolder(t)
			t.Setenv("TARAI_CONTAINER_RUNTIME", name)
			t.Setenv("TARAI_IMAGES", t.TempDir())
			if name == "docker" || name == "podman" {
				c.Image = fmt.Sprint("localhost/tarai-test:", os.Getpid())
				t.Cleanup(func() {
					id, _ := exec.Command(name, "image", "inspect", "--format={{.Id}}", c.Image).Output()
					_ = exec.Command(name, "rmi", "--force", strings.TrimSpace(string(id))).Run() // there may be none
				})
			}
			err := start(t, []flow.App{{Container: &c, Stdout: flow.Named("out")}}, flow.Retries(0))
			if err != nil && chosen == "" {
				t.Skip(err)
			}
			require.NoError(t, err)
			assert.Equal(t, "default\n", read(t, "out"))
			testWhatAContainerSees(t, c)
			testATimeLimitInAContainer(t, c)
		})
	}
}

func testWhatAContainerSees(t *testing.T, c flow.Container) {
	const odd = `a,b:c=d "e" 'f' $(g)`
	require.NoError(t, os.Mkdir(odd, 0o700))
	t.Chdir(odd)
	write(t, odd, "odd\n")
	write(t, "elsewhere/far", "far\n")
	write(t, "tree/near", "near\n")
	require.NoError(t, os.Symlink("../elsewhere/far", "tree/link"))
	in := flow.Files{"odd": flow.Input(odd), "tree": flow.InputFolder("tree")}
	for i := range 2000 {
		name := fmt.Sprint("many/", i)
		write(t, name, "\n")
		in[name] = flow.Input(name)
	}
	c.Mounts = map[string]string{"work": "/output", "odd": "/ref/" + odd}
	require.NoError(t, start(t, []flow.App{{
		Container: &c, In: in, Stdin: flow.Literal("stdin\n"), Stdout: flow.Named("seen"), Dir: "work",
		Out: flow.Files{"work": flow.NamedFolder("made")}, Env: []string{"ODD=" + odd, "HOME=/output"},
		Command: []string{"sh", "-c", `pwd; echo mine >file; ln -s /output/file link; cd ` + flow.Folder + `
			cat - odd "/ref/$1" tree/near tree/link; cat many/* | wc -l; echo "$ODD|$HOME|${PATH%%/own*}|$TOP"
			for input in odd "/ref/$1" many/1 tree/new; do (echo >"$input") 2>/dev/null && echo "wrote $input"; done
			grep -vc Iface /proc/net/route; true`, "sh", odd},
	}}, flow.Retries(0)))
	assert.Equal(t, "/output\nstdin\nodd\nodd\nnear\nfar\n2000\n"+odd+"|/output|/bin:|\n0\n", read(t, "seen"))
	assert.Equal(t, "mine\n", read(t, "made/link"))
	info, err := os.Stat("made/file")
	require.NoError(t, err)
	stat, _ := info.Sys().(*syscall.Stat_t)
	assert.EqualValues(t, os.Geteuid(), stat.Uid)
}

func testATimeLimitInAContainer(t *testing.T, c flow.Container) {
	seconds := fmt.Sprint(1_000_000 + os.Getpid()) // no other process has this argument
	err := start(t, []flow.App{{
		Container: &c, Command: []string{"sh", "-c", `trap "" TERM; sleep ` + seconds}, TimeLimit: 2 * time.Second,
	}}, flow.Retries(0))
	failure, ok := errors.AsType[*flow.AppError](err)
	require.True(t, ok, err)
	assert.True(t, failure.TimedOut)
	processes, err := filepath.Glob("/proc/[0-9]*/cmdline")
	require.NoError(t, err)
	for _, path := range processes {
		command, _ := os.ReadFile(path) // the process may have ended
		assert.NotContains(t, string(command), seconds)
	}
}
