package executor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/pool"
	"github.com/tarai/tarai/sched"
)

// Config says where and how jobs run.
type Config struct {
	Jobs           int            // how many cores the jobs may use at once; zero for the default
	Memory         int64          // the memory that jobs may use on this machine; zero for all that it has
	Resources      map[string]int // this machine's named resources, in addition to those that are detected
	WorkerWait     time.Duration  // how long a job that fits none of the workers waits for a larger one; zero for the default
	Retries        int            // how many more attempts a failed job gets
	Pool           pool.Option    // the cluster whose workers run the jobs; nil to run them here
	Replicate      time.Duration  // how long a job waits for a worker before it is queued here too; 0 is for ever
	Stdout, Stderr io.Writer      // receive what commands print; nil discards it

	// Monitor, which may be nil, is told of every attempt.
	Monitor *monitor.Monitor
	// NoWorker, if not nil, is called when jobs have waited some seconds for a pool that has no worker.
	NoWorker func()
	// Manifest is the file in which a submitter that used cluster format 1 listed the blobs that it had sent.
	// If that submitter was killed, the file is still there, and the next run on a pool frees those blobs.
	Manifest string
	// AttemptsDir is a folder in which to list the running attempts, so that the next process can kill them
	// if this one is killed. The list is a file whose name begins with "tarai-attempts-". It is created when
	// the first job runs.
	AttemptsDir string
}

// defaultRemoteJobs is the default for Config.Jobs on a pool. It is enough to keep a few hundred workers
// busy.
const defaultRemoteJobs = 256

// MaxJobs returns how many jobs may be running, or in a pool's queue, at once.
func (c Config) MaxJobs() int {
	if c.Pool != nil {
		return cmp.Or(c.Jobs, defaultRemoteJobs)
	}
	return cmp.Or(c.Jobs, runtime.GOMAXPROCS(0))
}

// An Executor runs jobs on this machine or on a pool's workers. It limits how many run at once, and retries
// those that fail.
type Executor struct {
	config       Config
	local        Local
	jobLimit     *semaphore.Weighted // limits the jobs in progress, wherever they run
	replicaLimit *semaphore.Weighted // limits the replicas that run on this machine
	sent         sentFiles
	locks        func() string // returns the folder of job locks, or ""; see findLocks
	printing     sync.Mutex    // held while printing a remote command's output, to keep it in one piece
}

// With calls fn with a new Executor, and shuts the Executor down when fn returns. The contexts that are
// passed to its Run must derive from fn's. Fresh folders for jobs are made in scratch.
func With(ctx context.Context, c Config, scratch string, fn func(context.Context, *Executor) error) error {
	if c.Jobs < 0 || c.Retries < 0 || c.Replicate < 0 {
		return errors.New("the jobs, the retries and the wait for a replica must not be negative")
	}
	e := &Executor{
		config: c, local: Local{Name: naming.HostName(), ScratchDir: scratch, AttemptsDir: c.AttemptsDir, StateDir: c.AttemptsDir, Stdout: c.Stdout, Stderr: c.Stderr},
		jobLimit: semaphore.NewWeighted(int64(c.MaxJobs())), replicaLimit: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}
	e.locks = sync.OnceValue(c.findLocks)
	defer e.local.Close()
	if c.Pool == nil {
		return fn(ctx, e)
	}
	return e.submit(ctx, fn)
}

// Run runs a job until an attempt succeeds or the retries are used up. It returns the last attempt's result
// and the number of attempts. A failed command is reported in Result.Failure: Run returns an error only if
// ctx ends or something fails on this machine.
func (e *Executor) Run(ctx context.Context, job *Job) (r Result, attempts int, err error) {
	sched.Blocking(ctx, func() {
		if e.jobLimit.Acquire(ctx, 1) != nil {
			err = context.Cause(ctx)
			return
		}
		defer e.jobLimit.Release(1)
		job := e.withLock(*job)
		for final := false; !final; {
			if attempts++; e.config.Pool == nil {
				r, err = e.local.Run(ctx, job)
			} else {
				r, final, err = e.runRemotely(ctx, job, attempts)
			}
			final = final || err != nil || r.Failure == "" || attempts > e.config.Retries
		}
	})
	return r, attempts, err
}
