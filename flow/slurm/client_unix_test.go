//go:build unix

package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
)

// mock makes a shell script the only command in $PATH, so that no test can reach a real Slurm. The script's
// arguments are written to the returned file, each followed by a NUL.
func mock(t *testing.T, name, body string) (argsFile string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nprintf '%s\\0' \"$@\" >\"$0.args\"\n"+body), 0o777))
	t.Setenv("PATH", filepath.Dir(path))
	return path + ".args"
}

func argsIn(t *testing.T, file string) options {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}

var gpuWorker = remote.JobSize{Needs: resources.Amount{Cores: 2, Memory: 1 << 30, Named: map[string]int{"gpu": 1}}, TimeLimit: 90 * time.Minute}

func TestASubmittedWorkerIsListedWithItsSize(t *testing.T) {
	const awkward = "a b'$HOME\n\\\xff"
	c := &client{jobName: "n", setup: "s", command: []string{"/bin/sh", "-c", `printf %s/ "$@"`, "sh", awkward}, dir: "/100%"}
	file := mock(t, "sbatch", "echo 'Billing project 7'; echo '42;north'")
	id, err := c.submit(gpuWorker, 0)
	require.NoError(t, err)
	assert.Equal(t, "42", id)

	args := argsIn(t, file)
	assert.Contains(t, args, "--output=/100%%/worker-%j.log")
	wrapped, _ := args.lookup("--wrap")
	out, err := exec.Command("/bin/sh", "-c", wrapped).Output()
	require.NoError(t, err)
	assert.Equal(t, awkward+"/--resource/gpu=1/", string(out))

	note, _ := args.lookup("--comment")
	t.Setenv("NOTE", note)
	mock(t, "squeue", `echo 'CLUSTER: north'; echo "42|PENDING|Priority|a,b|$NOTE"; echo '43|RUNNING|None|a|(null)'`)
	entries, err := c.list()
	require.NoError(t, err)
	assert.Equal(t, []queueEntry{{"42", "PENDING", "Priority", gpuWorker, false, true}, {id: "43", state: "RUNNING", reason: "None"}}, entries)

	c.setup, c.server = "changed", "changed"
	entries, err = c.list()
	require.NoError(t, err)
	assert.Zero(t, entries[0].size)
	assert.True(t, entries[0].stray)
	assert.False(t, entries[1].stray)
}

func TestTheUsersOptionsReplaceThoseForTheSize(t *testing.T) {
	for given, want := range map[string]string{
		"-p short":                    "--cpus-per-task=2 --mem=1088M --gres=gpu:1 --time-min=92 --time=184",
		"-c4 --mem-per-cpu 1G":        "--gres=gpu:1 --time-min=92 --time=184",
		"--gpus=a100:1 -t 2:00:00":    "--cpus-per-task=2 --mem=1088M",
		"--gres gpu:2 --mem-bind=all": "--cpus-per-task=2 --mem=1088M --time-min=92 --time=184",
	} {
		o := options(strings.Fields(given))
		assert.Equal(t, want, strings.Join(o.forSize(gpuWorker, o.spareTimeFor(gpuWorker)), " "), given)
	}
}

func TestAWorkerForASmallJobHasRoomForOthers(t *testing.T) {
	small := remote.JobSize{Needs: resources.Amount{Cores: 1, Memory: 10 << 20}, TimeLimit: time.Minute}
	var none options
	assert.Equal(t, []string{"--cpus-per-task=1", "--mem=1088M", "--time-min=3", "--time=60"}, none.forSize(small, none.spareTimeFor(small)))
}

func TestSlurmGetsNothingOfTheSubmittersOwnAllocation(t *testing.T) {
	for _, name := range []string{"SLURM_CONF", "SLURM_MEM_PER_NODE", "SQUEUE_PARTITION", "SBATCH_ACCOUNT"} {
		t.Setenv(name, "x")
	}
	mock(t, "sbatch", `echo "sbatch: error: $SLURM_CONF,$SLURM_MEM_PER_NODE,$SQUEUE_PARTITION" >&2; echo "$SBATCH_ACCOUNT" >&2; exit 1`)
	_, err := (&client{}).submit(cores(1), 0)
	assert.EqualError(t, err, "sbatch: x,,; x")
}

func TestWorkersAreListedOnTheClusterToWhichTheyGo(t *testing.T) {
	t.Setenv("SLURM_CLUSTERS", "south")
	t.Setenv("SBATCH_CLUSTERS", "north")
	mock(t, "squeue", `echo "$SLURM_CLUSTERS" >&2; exit 1`)
	_, err := (&client{}).list()
	assert.EqualError(t, err, "squeue: north")
}

func TestDeadline(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "7")
	mock(t, "squeue", `echo '70 1:00'; echo "7 $LEFT"`)
	for text, left := range map[string]time.Duration{"09:08": 548 * time.Second, "1:00:00": time.Hour, "2-01:00:00": 49 * time.Hour, "UNLIMITED": 0} {
		t.Setenv("LEFT", text)
		before := time.Now()
		deadline, err := Deadline(t.Context())
		require.NoError(t, err)
		if left == 0 {
			assert.Zero(t, deadline)
		} else {
			assert.WithinRange(t, deadline, before.Add(left), time.Now().Add(left))
		}
	}
}

func TestMistakesInTheConfiguration(t *testing.T) {
	mock(t, "squeue", "")
	for want, cfg := range map[string]Config{
		`write "-p short"`:          {Options: []string{"short"}},
		"option --array":            {Options: []string{"-a1-5"}},
		"option --job-name":         {Options: []string{"-p", "a", "--job-name", "b"}},
		"option --comment":          {Options: []string{"--comm=b"}},
		"option --clusters":         {Options: []string{"--cluster", "b"}},
		"needs a positive number":   {Options: []string{"--cpus-per-task"}},
		"must not be negative":      {Workers: -1},
		"but not both":              {URL: "127.0.0.1:0", Listen: "127.0.0.1:0"},
		"needs the URL":             {CAFile: "ca.pem"},
		"machine cannot submit job": {},
	} {
		_, err := Open(t.Context(), cfg)
		assert.ErrorContains(t, err, want)
	}
}
