//go:build slurm

package main

// These tests need a real Slurm, which .ci/slurm provides. They touch only the Slurm jobs that they submit.

import (
	"bytes"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/slurm"
)

var trials = flag.Int("trials", 24, "how many times TestSlurmCancelsAWorkerAtNoCost does so")

// A slurmFolder is a test in an empty folder, with the test binary in $PATH as tarai.
type slurmFolder struct {
	flowFolder
	dir string
}

func newSlurmFolder(t *testing.T) slurmFolder {
	require.NotEmpty(t, os.Getenv("SLURM_CONF"), "run this test through .ci/slurm")
	f := slurmFolder{newFlowFolder(t), os.Getenv("TOP")}
	self, err := os.Executable()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(self, "tarai"))
	t.Setenv("PATH", f.dir+":"+os.Getenv("PATH"))
	f.write("wait", "#!/bin/sh\necho $SLURM_JOB_ID >>held; until test -e go; do sleep 0.5; done; echo $1 >>ran")
	t.Setenv(beTarai, "1")
	t.Setenv("TARAI_CREDENTIAL", filepath.Join(f.dir, "credential"))
	t.Cleanup(func() {
		// Slurm may still be clearing up after jobs that have ended.
		if left := f.queue("%i", "--states=PENDING,RUNNING,SUSPENDED"); !assert.Empty(t, left, "jobs are left in the queue") {
			f.command("scancel", left...)
		}
	})
	return f
}

func (f slurmFolder) command(name string, args ...string) string {
	f.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	require.NoError(f, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// queue returns a line in squeue's format for each job that was submitted from this test's folder.
func (f slurmFolder) queue(format string, args ...string) (jobs []string) {
	for line := range strings.Lines(f.command("squeue", append(args, "--noheader", "--format=%Z|"+format)...)) {
		if job, ok := strings.CutPrefix(strings.TrimSpace(line), f.dir+"|"); ok {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// await is like until, for what depends on Slurm's timers or needs a call of squeue.
func (f slurmFolder) await(what string, done func() bool) {
	f.Helper()
	require.Eventually(f, done, 3*time.Minute, 500*time.Millisecond, what)
}

func (f slurmFolder) untilQueueHas(n int) {
	f.Helper()
	f.await(fmt.Sprintf("the queue has %d jobs", n), func() bool { return len(f.queue("%i")) == n })
}

// run starts "tarai run" on a recipe with these stages.
func (f slurmFolder) run(stages string, args ...string) *exec.Cmd {
	f.write("r.json", `{"stages": {`+stages+`}}`)
	return f.start(beTarai+"=1", append([]string{"run", "r.json"}, args...)...)
}

func printedBy(cmd *exec.Cmd) string { return cmd.Stderr.(*bytes.Buffer).String() }

// held returns the words that stages have logged in the file "held".
func (f slurmFolder) held() []string { return strings.Fields(f.log("held")) }

// sbatch submits a worker by hand, and returns its job ID.
func (f slurmFolder) sbatch(s *serverProcess, workerFlags string, options ...string) string {
	wrap := fmt.Sprintf("--wrap=exec tarai worker --cluster %s --credential %s %s", s.url, s.credential, workerFlags)
	return f.command("sbatch", append(options, "--parsable", wrap)...)
}

// waitForGo is a stage that logs its Slurm job, and runs until the file "go" exists.
const waitForGo = `"a": {"command": "./wait {}"}`

// Each command reacts to SIGTERM in another way, and races with its worker to do so. There are no retries.
func TestSlurmCancelsAWorkerAtNoCost(t *testing.T) {
	f := newSlurmFolder(t)
	f.write("work", `#!/bin/sh
		case $1 in 1*) trap 'exit 0' TERM ;; 2*) trap 'exit 1' TERM ;; 3*) trap 'exit 143' TERM ;; esac
		echo first half >"$1.out"
		if ! grep -qs "^$1:" held; then echo "$1:$SLURM_JOB_ID" >>held; sleep 600 & wait; exit 1; fi
		echo second half >>"$1.out"`)
	var names []string
	for i := range *trials {
		names = append(names, fmt.Sprintf("%d-%d", i%4, i))
	}
	cmd := f.run(`"a": {"command": "./work {}"}`, append(names, "--slurm", "--slurm-workers=4", "-j4", onLoopback)...)
	cancelled := map[string]bool{}
	for i := range names {
		f.untilHeld(i + 1)
		_, id, _ := strings.Cut(f.held()[i], ":")
		_ = exec.Command("scancel", id).Run() // a worker with two commands may have gone already
		cancelled[id] = true
	}
	require.NoError(t, cmd.Wait())
	for _, name := range names {
		assert.Equal(t, "first half\nsecond half\n", f.log(name+".out"), name)
	}
	t.Logf("cancelled %d workers under %d commands", len(cancelled), len(names))
}

func TestSlurmRequeuesAWorkerAtNoCost(t *testing.T) {
	f := newSlurmFolder(t)
	s := startServe(t, t.TempDir(), "127.0.0.1:0")
	id := f.sbatch(s, "--once", "--requeue")
	cmd := f.run(waitForGo, "x", "--cluster", s.url, "--credential", s.credential)
	f.untilHeld(1)
	f.command("scontrol", "requeue", id)
	f.await("the worker is pending", func() bool { return slices.Equal(f.queue("%T"), []string{"PENDING"}) })
	// A node refuses to launch a job in the same second of its clock in which it has killed that job.
	time.Sleep(2 * time.Second)
	f.command("scontrol", "update", "JobId="+id, "StartTime=now") // Slurm would wait for two minutes
	f.await("the stage has started again", func() bool { return len(f.held()) == 2 })
	f.write("go", "")
	require.NoError(t, cmd.Wait())
	assert.Equal(t, []string{id, id}, f.held())
	assert.Equal(t, "x\n", f.log("ran"))
	f.untilQueueHas(0)
}

func TestSlurmEndsAWorkerAtItsTimeLimitAtNoCost(t *testing.T) {
	f := newSlurmFolder(t)
	cmd := f.run(waitForGo, "x", "--slurm=--time=1", onLoopback)
	f.await("the stage has started again", func() bool { return len(f.held()) == 2 })
	f.write("go", "")
	require.NoError(t, cmd.Wait())
	assert.Equal(t, []string{"TIMEOUT"}, f.queue("%T", "--states=all", "--jobs="+f.held()[0]))
	assert.Equal(t, "x\n", f.log("ran"))
}

func TestSlurmGetsBackTheAllocationsOfIdleAndLateWorkers(t *testing.T) {
	f := newSlurmFolder(t)
	s := startServe(t, t.TempDir(), "127.0.0.1:0")
	cmd := f.run(`"a": {"command": "echo {} >ran"}`, "x", "--cluster", s.url, "--credential", s.credential)
	for tries := 0; f.log("ran") == ""; tries++ { // on a busy machine, a worker may leave before the run has begun
		require.Less(t, tries, 20)
		f.sbatch(s, "--idle=3s")
		f.untilQueueHas(0)
	}
	require.NoError(t, cmd.Wait())
	f.sbatch(s, "--idle=1s")
	f.untilQueueHas(0)
	require.NoError(t, s.Process.Signal(syscall.SIGTERM))
	require.NoError(t, s.Wait())
	f.sbatch(s, "--idle=1s")
	f.untilQueueHas(0)
	assert.Equal(t, []string{"COMPLETED"}, slices.Compact(f.queue("%T", "--states=all")))
}

func TestSlurmsAllocationIsAWorkersCapacity(t *testing.T) {
	f := newSlurmFolder(t)
	s := startServe(t, t.TempDir(), "127.0.0.1:0")
	f.sbatch(s, "--once", "--cpus-per-task=1", "--mem=300M", "--time=10")
	cmd := f.run(`"fits": {"command": "echo fits >>ran", "memory": "300M", "time": "4m"},
		"cores": {"command": "echo cores >>ran", "cores": 2},
		"memory": {"command": "echo memory >>ran", "memory": "301M"},
		"time": {"command": "echo time >>ran", "time": "11m"}`,
		"x", "--cluster", s.url, "--credential", s.credential, "--worker-wait=2s")
	require.Error(t, cmd.Wait())
	assert.Equal(t, "fits\n", f.log("ran"))
	f.untilQueueHas(0)
}

func TestSlurmWorkersAreSizedForTheirJobs(t *testing.T) {
	f := newSlurmFolder(t)
	cmd := f.run(`"large": {"command": "echo $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES >large",
			"cores": 2, "memory": "1G", "resources": {"gpu": 1}, "time": "5m"},
		"cores": {"command": "true", "cores": 5},
		"memory": {"command": "true", "memory": "5G"},
		"licence": {"command": "true", "resources": {"licence": 1}},
		"time": {"command": "true", "time": "1h"}`, "x", "--slurm=-p short", onLoopback)
	require.Error(t, cmd.Wait())
	assert.Equal(t, "2 1088 n4 0\n", f.log("large"))
	for _, reason := range []string{"CPU count per node", "Memory specification", "Invalid generic resource", "Invalid time-min"} {
		assert.Contains(t, printedBy(cmd), reason)
	}
}

// While the nodes are busy, Slurm says that each of these workers exceeds a partition's time limit.
func TestSlurmWorkersWaitIfTheirJobFitsAPartition(t *testing.T) {
	for _, options := range []string{"-p short", "-p main,short --time=60"} {
		t.Run(options, func(t *testing.T) {
			f := newSlurmFolder(t)
			busy := f.command("sbatch", "--parsable", "--nodelist=n4", "--exclusive", "--wrap=exec sleep 600")
			f.await("the node is busy", func() bool { return slices.Equal(f.queue("%T"), []string{"RUNNING"}) })
			cmd := f.run(`"a": {"command": "true", "time": "5m"}`, "x", "--slurm=--nodelist=n4 "+options, onLoopback)
			f.await("a worker has waited for a few listings", func() bool {
				return slices.ContainsFunc(f.queue("%V", "--states=PENDING,CANCELLED"), func(text string) bool {
					submitted, err := time.ParseInLocation("2006-01-02T15:04:05", text, time.Local)
					return err == nil && time.Since(submitted) > 8*time.Second
				})
			})
			f.command("scancel", busy)
			require.NoError(t, cmd.Wait())
		})
	}
}

func TestSlurmWorkersComeAndGoWithTheQueue(t *testing.T) {
	f := newSlurmFolder(t)
	f.write("r.json", `{"stages": {"a": {"command": "echo {} >>held; until test -e go -a {} != last -o -e end; do sleep 0.5; done"}}}`)
	cmd := f.start(beTarai+"=1", "run", "--slurm", onLoopback, "r.json", "a", "b", "c", "last")
	f.untilHeld(4)
	assert.Len(t, f.queue("%i"), 4)
	f.write("go", "")
	f.untilQueueHas(1)
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())
	assert.Equal(t, exitInterrupted, cmd.ProcessState.ExitCode())
	assert.Len(t, f.held(), 4)
	assert.Empty(t, serverURL(".tarai"))
}

func TestSlurmWorkersOutliveAKilledSubmitterAndServer(t *testing.T) {
	f := newSlurmFolder(t)
	args := []string{"a", "b", "c", "--slurm", onLoopback}
	first := f.run(waitForGo, args...)
	f.untilHeld(3)
	f.kill(first)
	url := serverURL(".tarai")
	require.NoError(t, os.Remove(".tarai/tarai-slurm/server/url"))
	stopped := time.Now()

	second := f.run(waitForGo, args...)
	f.until("the run has seen that the server is back", func() bool {
		state, err := os.Stat(".tarai/tarai-slurm/server/state.json")
		return err == nil && state.ModTime().After(stopped)
	})
	require.Equal(t, url, serverURL(".tarai"))
	require.NoError(t, os.Remove(".tarai/tarai-slurm/server/url"))
	f.until("the server is back again", func() bool { return serverURL(".tarai") == url })
	f.write("go", "")
	require.NoError(t, second.Wait())
	assert.ElementsMatch(t, f.held(), f.queue("%i", "--states=all"))
	assert.ElementsMatch(t, []string{"a", "b", "c"}, strings.Fields(f.log("ran")))
}

// The lock shows that a command does not start again while the old worker still runs it.
func TestSlurmReplacesWorkersThatCannotFindTheServer(t *testing.T) {
	f := newSlurmFolder(t)
	const stage = `"a": {"command": "trap '' TERM; flock --nonblock {}.lock ./wait {}"}`
	first := f.run(stage, "a", "--slurm", onLoopback)
	f.untilHeld(1)
	f.kill(first)
	url := serverURL(".tarai")
	require.NoError(t, os.Remove(".tarai/tarai-slurm/server/url"))
	f.takePort(url)

	second := f.run(stage, "a", "--slurm", onLoopback)
	f.untilHeld(2)
	f.write("go", "")
	require.NoError(t, second.Wait())
	assert.Equal(t, []string{"CANCELLED"}, f.queue("%T", "--states=all", "--jobs="+f.held()[0]))
	assert.Equal(t, "a\n", f.log("ran"))
}

func TestSlurmRunsAFlow(t *testing.T) {
	f := newSlurmFolder(t)
	c, err := slurm.Open(t.Context(), slurm.Config{Listen: "127.0.0.1:0", Workers: 2, Dir: "100% odd's"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, c.Close()) }()
	require.NoError(t, flow.Run(t.Context(), fanOut, flow.On(c.Pool()), flow.Dir("100% odd's")))
	assert.Equal(t, fannedOut, f.log("out"))
}

func TestSlurmWorkersThatCannotStartFailTheRun(t *testing.T) {
	f := newSlurmFolder(t)
	f.write("broken", "#!/bin/sh\n[ $1 = serve ] && exec tarai \"$@\"\necho wrong architecture\nexit 126\n")
	c, err := slurm.Open(t.Context(), slurm.Config{Listen: "127.0.0.1:0", Program: "./broken", Notify: func(string) {}})
	require.NoError(t, err)
	defer func() { assert.NoError(t, c.Close()) }()
	assert.ErrorContains(t, flow.Run(t.Context(), fanOut, flow.On(c.Pool())), "ends: wrong architecture")
}

// newManualFolder returns a folder with the manual's certificate and one of its scripts, which has its server moved to
// loopback and asks for two workers of the given size.
func newManualFolder(t *testing.T, script, cores int) slurmFolder {
	free, err := net.Listen("tcp", "127.0.0.1:0") // a run resumes only at the same address
	require.NoError(t, err)
	require.NoError(t, free.Close())
	manual := strings.NewReplacer(
		"head:4222", free.Addr().String(), "DNS:head", "IP:127.0.0.1", "$HOME/.config/tarai/", "$PWD/",
		"1-50", "1-2", "task=8", fmt.Sprint("task=", cores), "montecarlo ", "montecarlo -chains 2 -blocks 1 ",
	).Replace(contents(t, "../../docs/slurm.md"))
	blocks := regexp.MustCompile("(?s)```sh\n((?:openssl|#!).*?)```").FindAllStringSubmatch(manual, -1)
	require.Len(t, blocks, 3)
	f := newSlurmFolder(t)
	f.command("sh", "-c", blocks[0][1])
	f.write("script", blocks[script][1])
	f.write("recipe.json", `{"stages": {`+waitForGo+`}}`)
	f.write("names.txt", "a\nb\n")
	return f
}

// startScript starts the script in a process group of its own, as a terminal would.
func (f slurmFolder) startScript() *exec.Cmd {
	cmd := exec.Command("./script")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = f.Output(), f.Output(), &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	require.NoError(f, cmd.Start())
	hung := time.AfterFunc(3*time.Minute, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) })
	f.Cleanup(func() {
		_ = cmd.Wait()
		assert.True(f, hung.Stop(), "the script has not ended")
		assert.NoFileExists(f, "url")
	})
	return cmd
}

func TestSlurmRunsTheManualsScripts(t *testing.T) {
	const forRecipe, forPool = 1, 2
	t.Run("recipe", func(t *testing.T) {
		f := newManualFolder(t, forRecipe, 1)
		first := f.startScript()
		f.untilHeld(2)
		require.NoError(t, syscall.Kill(-first.Process.Pid, syscall.SIGINT))
		require.Error(t, first.Wait())
		assert.Empty(t, f.queue("%i", "--states=PENDING,RUNNING"))

		f.untilQueueHas(0)
		f.write("go", "")
		require.NoError(t, f.startScript().Wait())
		assert.ElementsMatch(t, []string{"a", "b"}, strings.Fields(f.log("ran")))
	})
	t.Run("rejected", func(t *testing.T) {
		assert.EqualError(t, newManualFolder(t, forRecipe, 5).startScript().Wait(), "exit status 1")
	})
	t.Run("pool", func(t *testing.T) {
		bin := t.TempDir()
		out, err := exec.Command("go", "build", "-o", bin, "../../examples/montecarlo").CombinedOutput()
		require.NoError(t, err, "%s", out)
		t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
		f := newManualFolder(t, forPool, 1)
		require.NoError(t, f.startScript().Wait())
		f.untilQueueHas(0)
		assert.NotContains(t, f.queue("%T", "--states=all"), "FAILED")
	})
}
