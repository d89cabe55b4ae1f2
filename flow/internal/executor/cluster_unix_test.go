//go:build unix

package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/pool"
)

// A testCluster is a server, with a folder that commands know as $TOP. Its submitters and workers run in this process.
type testCluster struct {
	*testing.T
	server *cluster.Server
	opts   []cluster.RunOption
	top    string
}

func newTestCluster(t *testing.T, opts ...cluster.RunOption) testCluster {
	t.Parallel()
	server, err := cluster.Serve(t.Context(), cluster.ServerConfig{
		Listen: "127.0.0.1:0", Dir: t.TempDir(), CredentialFile: filepath.Join(t.TempDir(), "credential"),
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return testCluster{t, server, append([]cluster.RunOption{cluster.SubmitOnly(), cluster.Lease(time.Second)}, opts...), t.TempDir()}
}

// A member is a submitter or a worker, with a connection of its own.
type member struct {
	stop, kill func() // they return when it has ended; kill closes its connection, so that it can tell nobody
	wait       func() error
}

func (c testCluster) start(main func(ctx context.Context, on pool.Option) error) member {
	conn, err := cluster.Connect(c.Context(), c.server.URL(), cluster.TokenFile(c.server.CredentialFile()))
	require.NoError(c, err)
	ctx, stop := context.WithCancel(c.Context())
	ended := make(chan error, 1)
	go func() { ended <- main(ctx, conn.Pool("run", c.opts...)) }()
	wait := sync.OnceValue(func() error {
		err := <-ended
		return errors.Join(err, conn.Close())
	})
	c.Cleanup(func() { _ = wait() })
	return member{func() { stop(); _ = wait() }, func() { _ = conn.Close(); stop(); _ = wait() }, wait}
}

func (c testCluster) worker(name string, offer resources.Amount) member {
	config := WorkerConfig{Name: name, Dir: filepath.Join(c.TempDir(), "not", "there"), Offer: offer}
	return c.start(func(ctx context.Context, on pool.Option) error { return Work(ctx, config, on) })
}

func (c testCluster) submitter(config Config, fn func(context.Context, *Executor)) member {
	config.AttemptsDir = c.top
	return c.start(func(ctx context.Context, on pool.Option) error {
		config.Pool = on
		return With(ctx, config, c.path("scratch"), func(ctx context.Context, e *Executor) error {
			fn(ctx, e)
			return nil
		})
	})
}

func (c testCluster) path(name string) string { return filepath.Join(c.top, name) }

func (c testCluster) read(path string) string {
	text, _ := os.ReadFile(path) // the file may not exist yet
	return string(text)
}

func (c testCluster) touch(name string) { assert.NoError(c, os.WriteFile(c.path(name), nil, 0o600)) }

func (c testCluster) until(what string, done func() bool) {
	assert.Eventually(c, done, time.Minute, 2*time.Millisecond, what)
}

// job returns a job that adds its process ID to the file $TOP/NAME, and then runs script, in which "await FILE"
// waits until $TOP/FILE exists.
func (c testCluster) job(name, script string, outputs ...string) *Job {
	const prelude = `await() { until [ -e "$TOP/$1" ]; do sleep 0.02; done; }; echo $$ >>"$TOP/$0"; `
	return &Job{ID: name, Name: name, Key: name, Command: []string{"sh", "-c", prelude + script, name}, Env: []string{"TOP=" + c.top}, Outputs: outputs}
}

func (c testCluster) starts(name string) int { return strings.Count(c.read(c.path(name)), "\n") }

func (c testCluster) untilStarted(name string, times int) {
	c.until(name+" has started", func() bool { return c.starts(name) >= times })
}

// logs returns the content of all the logs of a job.
func (c testCluster) logs(name string) (text string) {
	paths, _ := filepath.Glob(filepath.Join(c.top, LogsFolder, "*", name+"*.log"))
	for _, path := range paths {
		text += c.read(path)
	}
	return text
}

func (c testCluster) succeed(ctx context.Context, e *Executor, job *Job) Result {
	r, _, err := e.Run(ctx, job)
	assert.NoError(c, err, job.Name)
	assert.Empty(c, r.Failure, job.Name)
	return r
}

func cores(n int) resources.Amount { return resources.Amount{Cores: n} }

// abandon starts jobs, and kills their submitter once they are all running.
func (c testCluster) abandon(jobs ...*Job) {
	var before []int
	for _, job := range jobs {
		before = append(before, c.starts(job.Name))
	}
	submitter := c.submitter(Config{}, func(ctx context.Context, e *Executor) {
		var running sync.WaitGroup
		for _, job := range jobs {
			running.Go(func() { _, _, _ = e.Run(ctx, job) })
		}
		running.Wait()
	})
	for i, job := range jobs {
		c.untilStarted(job.Name, before[i]+1)
	}
	submitter.kill()
}

func TestAResultSurvivesItsSubmitterAndItsWorker(t *testing.T) {
	c := newTestCluster(t)
	worker := c.worker("first", cores(2))
	good := c.job("good", `await go; echo said; echo made >out`, "out")
	bad := c.job("bad", `await go; [ -e "$TOP/fixed" ]`)
	c.abandon(good, bad)
	c.touch("go")
	c.untilStored(good)
	worker.kill()

	c.touch("fixed")
	c.worker("second", cores(1))
	var stdout bytes.Buffer
	require.NoError(t, c.submitter(Config{Stdout: &stdout}, func(ctx context.Context, e *Executor) {
		r := c.succeed(ctx, e, good)
		assert.Equal(t, []any{true, "first", "made\n"}, []any{r.PickedUp, r.Site, c.read(filepath.Join(r.Folder, "out"))})
		assert.Contains(t, c.read(r.Log), "said\n")
		assert.Equal(t, "second", c.succeed(ctx, e, bad).Site)
	}).wait())
	assert.Equal(t, "said\n", stdout.String())
	assert.Equal(t, 1, c.starts("good"))
}

func TestTheResultsOfAnotherJournalAreNotPickedUp(t *testing.T) {
	c := newTestCluster(t)
	c.worker("first", cores(1))
	job := c.job("job", `await go`)
	c.abandon(job)
	c.touch("go")
	c.untilStored(job)

	require.NoError(t, os.Remove(c.path(ownerFile)))
	require.NoError(t, c.submitter(Config{Replicate: 1}, func(ctx context.Context, e *Executor) {
		assert.False(t, c.succeed(ctx, e, job).PickedUp)
	}).wait())
	assert.Equal(t, 2, c.starts("job"))
}

// untilStored waits until a job's success is on the server.
func (c testCluster) untilStored(job *Job) {
	require.NoError(c, c.start(func(ctx context.Context, on pool.Option) error {
		options, _ := clusterOptions(on)
		link, err := options.Link(ctx, protocol, false)
		if err == nil {
			defer link.Close()
			c.until("the result is stored", func() bool {
				stored, _ := getRecord[storedResponse](ctx, link, resultsTable, job.Key)
				return stored != nil
			})
		}
		return err
	}).wait())
}

func (c testCluster) isAlive(name string) bool {
	pid, err := strconv.Atoi(strings.Fields(c.read(c.path(name)))[0])
	return assert.NoError(c, err) && syscall.Kill(pid, 0) == nil
}

func TestANewSubmitterWaitsForTheAttemptsThatItWantsAndEndsTheOthers(t *testing.T) {
	c := newTestCluster(t)
	c.worker("only", cores(4))
	wanted, failing := c.job("wanted", `await go`), c.job("failing", `await go; [ $(wc -l <"$TOP/$0") -gt 1 ]`)
	c.abandon(wanted, failing, c.job("edited", `await never`), c.job("removed", `await never`))

	require.NoError(t, c.submitter(Config{}, func(ctx context.Context, e *Executor) {
		edited := c.job("edited", `true`)
		edited.Key = "another"
		assert.False(t, c.succeed(ctx, e, edited).PickedUp, "it needs the core of its earlier attempt")
		for _, job := range []*Job{wanted, failing} {
			running, err := e.StillRunning(ctx, job)
			assert.NoError(t, err)
			assert.True(t, running)
		}
		c.touch("go")
		assert.True(t, c.succeed(ctx, e, wanted).PickedUp)
		assert.False(t, c.succeed(ctx, e, failing).PickedUp, "the earlier failure uses no retry")
		assert.True(t, c.isAlive("removed"))
	}).wait())
	assert.False(t, c.isAlive("removed"))
	assert.Equal(t, []int{1, 2, 2}, []int{c.starts("wanted"), c.starts("failing"), c.starts("edited")})
}

func TestAnAttemptInAProjectThatHasMovedEndsBeforeTheNextBegins(t *testing.T) {
	c := newTestCluster(t)
	c.worker("only", cores(2))
	before := c.job("job", `trap 'sleep 0.2; exit' TERM; touch "$TOP/trapped"; await never`)
	before.Dir = c.path("before")
	require.NoError(t, os.Mkdir(before.Dir, 0o777))
	c.abandon(before)
	c.until("it will be slow to end", func() bool { _, err := os.Stat(c.path("trapped")); return err == nil })

	after := c.job("job", `! kill -0 $(head -n 1 "$TOP/job")`)
	after.Dir, after.Key = c.path("after"), "another"
	require.NoError(t, os.Rename(before.Dir, after.Dir))
	require.NoError(t, c.submitter(Config{}, func(ctx context.Context, e *Executor) { c.succeed(ctx, e, after) }).wait())
}

func TestASuccessInASharedFolderIsNotPickedUpOnceItIsVoid(t *testing.T) {
	c := newTestCluster(t)
	c.worker("only", cores(2))
	done, running := c.job("done", `await go`), c.job("running", `await never`)
	done.Dir, running.Dir = c.top, c.top
	c.abandon(done, running)
	c.touch("go")
	c.untilStored(done)

	withdrawn := make(chan struct{})
	second := c.submitter(Config{}, func(ctx context.Context, e *Executor) {
		_, found, err := e.PickUp(ctx, done)
		assert.True(t, found)
		assert.NoError(t, errors.Join(err, e.Withdraw(ctx, done), e.Withdraw(ctx, running)))
		assert.False(t, c.isAlive("running"))
		close(withdrawn)
		<-ctx.Done()
	})
	<-withdrawn
	second.kill()
	require.NoError(t, c.submitter(Config{}, func(ctx context.Context, e *Executor) {
		assert.False(t, c.succeed(ctx, e, done).PickedUp)
	}).wait())
	assert.Equal(t, 2, c.starts("done"))
}

func TestPreemptionCostsNoRetryAndPrintsNothingTwice(t *testing.T) {
	c := newTestCluster(t, cluster.Tries(2))
	const preemptions = 3
	job := c.job("job", `echo begun; await go; echo whole >out`, "out")
	var stdout bytes.Buffer
	submitter := c.submitter(Config{Stdout: &stdout}, func(ctx context.Context, e *Executor) {
		r, attempts, err := e.Run(ctx, job)
		assert.NoError(t, err)
		assert.Equal(t, []any{"", preemptions + 1, "whole\n"}, []any{r.Failure, attempts, c.read(filepath.Join(r.Folder, "out"))})
	})
	for i := range preemptions {
		worker := c.worker(fmt.Sprint("worker", i), cores(1))
		c.until("the log grows while the job runs", func() bool { return strings.Count(c.logs("job"), "\nbegun\n") > i })
		// The command has died before its worker is told anything.
		pid, err := strconv.Atoi(strings.Fields(c.read(c.path("job")))[i])
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(-pid, syscall.SIGTERM))
		c.until("the command has died", func() bool { return syscall.Kill(pid, 0) != nil })
		worker.stop()
	}
	c.touch("go")
	c.worker("last", cores(1))
	require.NoError(t, submitter.wait())
	assert.Equal(t, "begun\n", stdout.String())
	assert.Equal(t, preemptions, strings.Count(c.logs("job"), "# ended: interrupted"))
}

func TestTreesAndAFailedFolderTravel(t *testing.T) {
	c := newTestCluster(t)
	c.worker("only", resources.Amount{Cores: 2, Named: map[string]int{"gpu": 1}})
	require.NoError(t, os.MkdirAll(c.path("tree/empty"), 0o777))
	require.NoError(t, os.WriteFile(c.path("tree/run"), []byte("echo $TARAI_CORES"), 0o700))
	digest, err := DigestTree(c.path("tree"), Digest)
	require.NoError(t, err)
	require.NoError(t, c.submitter(Config{}, func(ctx context.Context, e *Executor) {
		job := c.job("copy", `cp -R in/. made; sh in/run >cores`, "cores")
		job.Inputs, job.Trees = []Input{{Name: "in", Digest: digest, Path: c.path("tree"), Tree: true}}, []string{"made"}
		job.Needs = resources.Amount{Cores: 2, Named: map[string]int{"gpu": 1}}
		for i := range 4 { // the request is too large for a message
			job.Env = append(job.Env, fmt.Sprint("LONG", i, "=", strings.Repeat("x", 100_000)))
		}
		r := c.succeed(ctx, e, job)
		copied, err := DigestTree(filepath.Join(r.Folder, "made"), Digest)
		assert.NoError(t, err)
		assert.Equal(t, []string{digest, "2\n"}, []string{copied, c.read(filepath.Join(r.Folder, "cores"))})

		r, _, err = e.Run(ctx, c.job("broken", `echo clue >core; echo why >&2; exit 3`))
		assert.NoError(t, err)
		assert.Equal(t, "clue\n", c.read(filepath.Join(r.FailedFolder, "core")))
		assert.Regexp(t, `(?s)# site: only\n.*\nwhy\n# ended: exit status 3`, c.read(r.Log))
	}).wait())
}

func TestAJobThatKeepsLosingItsWorkerFails(t *testing.T) {
	c := newTestCluster(t, cluster.Tries(2))
	submitter := c.submitter(Config{Retries: 5}, func(ctx context.Context, e *Executor) {
		r, _, err := e.Run(ctx, c.job("job", `await never`))
		assert.NoError(t, err)
		assert.Contains(t, r.Failure, "lost")
	})
	for i := range 2 {
		worker := c.worker("doomed", cores(1))
		c.untilStarted("job", i+1)
		worker.kill()
	}
	require.NoError(t, submitter.wait())
}
