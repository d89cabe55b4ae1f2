package executor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACommandIsEndedAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"obeys": "sleep 100", "exits with 0": "trap 'exit 0' TERM; sleep 100 & wait", "is deaf": "trap '' TERM; sleep 100"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := runScript(t, newLoggingLocal(t, t.TempDir()), Job{TimeLimit: 50 * time.Millisecond}, script)
			assert.Equal(t, "it exceeded its time limit of 50ms", r.Failure)
			assert.True(t, r.TimedOut)
			assert.Equal(t, -1, r.ExitStatus)
		})
	}
	assert.Empty(t, runScript(t, newLoggingLocal(t, t.TempDir()), Job{TimeLimit: time.Hour}, "sleep 0.02").Failure)
}

func TestPeakMemoryIsTheCommandsOwn(t *testing.T) {
	l := newLoggingLocal(t, t.TempDir())
	own := statusField([]byte(readText(t, "/proc/self/status")), "VmHWM") << 10
	assert.Less(t, runScript(t, l, Job{}, "true").PeakMemory, own/2)

	r := runScript(t, l, Job{}, fmt.Sprintf("dd if=/dev/zero of=/dev/null count=1 bs=%d", own+own/2))
	assert.GreaterOrEqual(t, r.PeakMemory, own+own/2)
	assert.Positive(t, r.CPU)
}

func TestTheMemoryOfAPipelineAddsUp(t *testing.T) {
	const each = 8 << 20
	// Each dd fills its buffer before it prints, and then waits for a reader.
	writer := fmt.Sprintf("dd if=/dev/zero count=1 bs=%d | { head -c 1; sleep 100; }", each)
	cmd := &exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", writer + " & " + writer}, Env: os.Environ()}
	printed, err := cmd.StdoutPipe()
	require.NoError(t, err)
	var s supervisor
	defer s.close()
	a, err := s.begin("", new(Job))
	require.NoError(t, err)
	require.NoError(t, a.start(cmd))
	for range 2 {
		_, err = printed.Read(make([]byte, 1))
		require.NoError(t, err)
	}
	assert.InDelta(t, 3*each, a.memory(), each)
	require.NoError(t, a.kill())
	assert.Error(t, cmd.Wait())
}

func TestTheShellIsSkippedOnlyForAProgramThatIsKnownToBeBrief(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "script"), []byte("echo no interpreter line"), 0o700))
	l := newLoggingLocal(t, t.TempDir())
	direct := Job{Kind: "stage", Dir: dir, Capture: true, Direct: []string{"echo", "direct"}}
	assert.Equal(t, "shell\n", runScript(t, l, direct, "echo shell; sleep 0.02").Stdout)
	assert.Equal(t, "shell\n", runScript(t, l, direct, "echo shell; false").Stdout)
	assert.Nil(t, l.shortcuts.directCommand(&direct))

	l.shortcuts.noteBrief(&direct)
	assert.Equal(t, "direct\n", runScript(t, l, direct, "echo shell").Stdout)
	for name, change := range map[string]func(*Job){
		"a function":      func(j *Job) { j.Env = []string{"BASH_FUNC_echo%%=() { builtin echo \"$@\"; }"} },
		"a relative PATH": func(j *Job) { j.Env = []string{"PATH=.:" + os.Getenv("PATH")} },
		"no such program": func(j *Job) { j.Direct = []string{"no-such-program"} },
		"a bare script":   func(j *Job) { j.Direct = []string{"./script"} },
	} {
		job := direct
		change(&job)
		l.shortcuts.noteBrief(&job)
		assert.Equal(t, "shell\n", runScript(t, l, job, "echo shell").Stdout, name)
	}
	direct.Kind = "another"
	assert.Equal(t, "shell\n", runScript(t, l, direct, "echo shell").Stdout)
}

func TestAnAttemptLeavesNoDescriptorOpen(t *testing.T) {
	l := newLoggingLocal(t, t.TempDir())
	attempts := func() {
		for _, script := range []string{"true", "echo; echo >&2", "false", "sleep 0.02"} {
			runScript(t, l, Job{}, script)
		}
		_, err := l.Run(t.Context(), &Job{Command: []string{"no-such-program"}})
		require.NoError(t, err)
		r, err := l.Run(t.Context(), &Job{Command: []string{"true"}, Stdin: "absent"})
		require.NoError(t, err)
		require.Contains(t, r.Failure, "absent")
	}
	attempts()
	before := len(namesIn(t, "/proc/self/fd"))
	attempts()
	assert.LessOrEqual(t, len(namesIn(t, "/proc/self/fd")), before)
}

const bePrinter = "TARAI_TEST_BE_A_PRINTER"

// Go ends a program that writes to a broken standard output, which would kill its other commands too.
func TestABrokenStandardOutputEndsTheCommandAndNotThisProcess(t *testing.T) {
	if os.Getenv(bePrinter) != "" {
		l := &Local{Stdout: os.Stdout}
		r, _ := l.Run(t.Context(), &Job{Command: []string{"yes"}, Dir: "."})
		l.Close()
		fmt.Fprint(os.Stderr, r.Failure)
		os.Exit(3)
	}
	read, write, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, read.Close())
	self, err := os.Executable()
	require.NoError(t, err)
	var stderr strings.Builder
	cmd := exec.Command(self, "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), bePrinter+"=1"), write, &stderr
	assert.EqualError(t, cmd.Run(), "exit status 3")
	assert.Contains(t, stderr.String(), "broken pipe")
	require.NoError(t, write.Close())
}
