//go:build unix

package main

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow/slurm"
)

// mockSlurm is sbatch, squeue and scancel. It starts each job at once, and keeps a file for it in $TOP/queue, which
// holds its process ID and its comment.
const mockSlurm = `#!/bin/sh
cd "$TOP/queue"
case $0 in
*sbatch)
	echo "$@" >>../submitted
	for arg; do
		case $arg in
		--cpus-per-task=99) echo 'sbatch: error: CPU count per node can not be satisfied' >&2; exit 1 ;;
		--comment=*) comment=${arg#*=} ;;
		--wrap=*) script=${arg#*=} ;;
		esac
	done
	SLURM_JOB_ID=$$ SLURM_CPUS_PER_TASK=1 TMPDIR=$TOP sh -c "$script" >>../worker.log 2>&1 &
	echo "$! $comment" >$$
	echo $$ ;;
*squeue)
	for job in *; do
		[ ! -e "$job" ] || echo "$job|RUNNING|None|main|$(cut -d ' ' -f 2- "$job")"
	done ;;
*scancel)
	for job in *; do
		[ ! -e "$job" ] || { kill "$(cut -d ' ' -f 1 "$job")"; rm "$job"; }
	done ;;
esac
`

// withMockSlurm moves to an empty folder, in which the test binary serves as tarai and the mock as Slurm.
func withMockSlurm(t *testing.T) flowFolder {
	f := newFlowFolder(t)
	require.NoError(t, os.Mkdir("queue", 0o777))
	for _, name := range []string{"sbatch", "squeue", "scancel"} {
		f.write(name, mockSlurm)
	}
	t.Setenv("PATH", os.Getenv("TOP")+":"+os.Getenv("PATH"))
	t.Setenv(beTarai, "1")
	t.Cleanup(func() { assert.NoError(t, exec.Command("scancel").Run()) })
	return f
}

const onLoopback = "--slurm-listen=127.0.0.1:0"

func serverURL(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, "tarai-slurm", "server", "url")) // there is none unless a server runs
	return strings.TrimSpace(string(text))
}

func TestAKilledRunFindsItsServerAndItsWorkerAgain(t *testing.T) {
	f := withMockSlurm(t)
	f.write("work", "#!/bin/sh\necho $1 >>held; until test -e go; do sleep 0.02; done")
	f.write("r.json", `{"stages": {"a": {"command": "./work {}"}}}`)
	args := []string{"run", "--slurm=-p 'a b'", onLoopback, "r.json", "x"}
	first := f.start(beTarai+"=1", args...)
	f.untilHeld(1)

	code, _, stderr := tarai(t, args...)
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stderr, "another run is using")

	f.kill(first)
	// A run that cannot begin leaves the server to the worker.
	url := serverURL(".tarai")
	code, _, stderr = tarai(t, append(args, "--timeline=r.json")...)
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stderr, "is not a timeline")
	assert.Equal(t, url, serverURL(".tarai"))

	f.write("go", "")
	code, _, stderr = tarai(t, args...)
	require.Zero(t, code, stderr)
	assert.Equal(t, "x\n", f.log("held"))
	assert.Regexp(t, `^[^\n]* --cpus-per-task=1 -p a b\n$`, f.log("submitted"))
	left, err := os.ReadDir("queue")
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Empty(t, serverURL(".tarai"))
}

// takePort listens at a server's address once that server has stopped, so that the next one needs another.
func (f flowFolder) takePort(url string) {
	f.until("the port is free", func() bool {
		taken, err := net.Listen("tcp", strings.TrimPrefix(url, "tls://"))
		if err == nil {
			f.Cleanup(func() { assert.NoError(f, taken.Close()) })
		}
		return err == nil
	})
}

func TestAnInterruptedRunResumesWhenItsServerHasAnotherAddress(t *testing.T) {
	f := withMockSlurm(t)
	f.write("r.json", `{"stages": {"a": {"command": "echo {} >>held; until test -e go; do sleep 0.02; done"}}}`)
	args := []string{"run", "--slurm", onLoopback, "r.json", "x"}
	first := f.start(beTarai+"=1", args...)
	f.untilHeld(1)
	url := serverURL(".tarai")
	require.NoError(t, first.Process.Signal(os.Interrupt))
	require.Error(t, first.Wait())
	f.takePort(url)

	f.write("go", "")
	code, _, stderr := tarai(t, args...)
	assert.Zero(t, code, stderr)
}

func TestAStageThatSbatchRejectsFailsWithItsReason(t *testing.T) {
	f := withMockSlurm(t)
	f.write("r.json", `{"stages": {"a": {"command": "true", "cores": 99}}}`)
	code, _, stderr := tarai(t, "run", "--slurm", onLoopback, "--retries=3", "r.json", "x", "y")
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stderr, "sbatch: CPU count per node can not be satisfied")
	assert.Equal(t, 1, strings.Count(f.log("submitted"), "\n"))
}

func TestAFoldersServerKeepsItsAddressAndIsNotSharedWithACopy(t *testing.T) {
	withMockSlurm(t)
	self, err := os.Executable()
	require.NoError(t, err)
	open := func(dir string) *slurm.Cluster {
		c, err := slurm.Open(t.Context(), slurm.Config{Program: self, Dir: dir, Listen: "127.0.0.1:0"})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, c.Close()) })
		return c
	}
	original := open("original")
	url := serverURL("original")
	require.NoError(t, exec.Command("cp", "-Rp", "original", "copy").Run())
	copied := open("copy")
	assert.NotEqual(t, url, serverURL("copy"))
	assert.NotEqual(t, contents(t, "original/tarai-slurm/server/credential"), contents(t, "copy/tarai-slurm/server/credential"))
	require.NoError(t, copied.Close())
	assert.Equal(t, url, serverURL("original"))

	require.NoError(t, original.Close())
	taken, err := net.Listen("tcp", strings.TrimPrefix(url, "tls://"))
	require.NoError(t, err, "the server has stopped")
	require.NoError(t, taken.Close())
	open("original")
	assert.Equal(t, url, serverURL("original"))
}

func TestServeStopsWhenIdle(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	args := []string{"serve", "--listen=127.0.0.1:0", "--credential=credential", "--url-file=url", "--idle=10ms"}
	assert.Zero(t, run(ctx, args, io.Discard, io.Discard))
	assert.NoError(t, ctx.Err())
	assert.NoFileExists(t, "url")
}

func TestMistakesInTheFlagsForSbatch(t *testing.T) {
	withMockSlurm(t)
	for want, args := range map[string][]string{
		"need --slurm":     {"--slurm-workers=2"},
		"at least 1":       {"--slurm", "--slurm-workers=0"},
		"closing quote":    {"--slurm=-p 'a"},
		"option --array":   {"--slurm=--array=1-9"},
		`write "-p short"`: {"--slurm=short"},
	} {
		code, _, stderr := tarai(t, append(append([]string{"run", onLoopback}, args...), "r.json", "x")...)
		assert.Equal(t, exitUsage, code, stderr)
		assert.Contains(t, stderr, want)
	}
}
