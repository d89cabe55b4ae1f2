package executor

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/flow/internal/schedule"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/pool"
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

	// Option returns the name of the option that sets this machine's capacity for a resource, for the message
	// about a job that does not fit. If Option is nil, the message names a flag of "tarai run".
	Option func(resource string) string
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

// defaultWorkerWait is the default for Config.WorkerWait. It allows for workers that were started together, and
// join one by one.
const defaultWorkerWait = 30 * time.Second

func (c Config) check() error {
	if c.Jobs < 0 || c.Retries < 0 || c.Replicate < 0 || c.WorkerWait < 0 {
		return errors.New("the jobs, the retries, and the waits for a replica and for a worker must not be negative")
	}
	return resources.Amount{Memory: c.Memory, Named: c.Resources}.Check()
}

// localCapacity returns what jobs may use on this machine.
func (c Config) localCapacity() resources.Amount {
	capacity, stated := resources.Capacity(), resources.Amount{Memory: c.Memory, Named: c.Resources}
	capacity.Cores = min(capacity.Cores, runtime.GOMAXPROCS(0))
	if c.Pool == nil { // on a cluster, Jobs is a cap on all sites together
		stated.Cores = c.Jobs
	}
	return capacity.Override(stated)
}

func (c Config) schedulerOptions() schedule.Options {
	opts := schedule.Options{Setting: c.Option, Warn: c.warn}
	if c.Option == nil {
		opts.Setting = flagFor
	}
	if c.Pool != nil {
		opts.MaxCores, opts.WorkerWait = c.Jobs, cmp.Or(c.WorkerWait, defaultWorkerWait)
	}
	return opts
}

func (c Config) warn(message string) { c.Monitor.Warnf("%s", message) }

// flagFor returns the flag that sets this machine's capacity for a resource.
func flagFor(resource string) string {
	switch resource {
	case resources.Cores:
		return "-j"
	case resources.Memory:
		return "--memory"
	}
	return "--resource " + resource + "=N"
}

// An Executor runs jobs on this machine or on a cluster's workers. It starts each when a site has room for it,
// and retries those that fail.
type Executor struct {
	config    Config
	scheduler *schedule.Scheduler // the Value of each of its sites is a Site
	local     Local
	locks     func() string // returns the folder of job locks, or ""; see findLocks
	tries     int           // how many workers may die under one job before it fails
	submitter *submitter    // nil without a cluster

	capacity    resources.Amount // of this machine
	warnedUnfit sync.Map         // its keys are the kinds of job of which WarnIfUnfit has warned
}

// With calls fn with a new Executor, and shuts the Executor down when fn returns. The contexts that are
// passed to its Run must derive from fn's. Fresh folders for jobs are made in scratch.
func With(ctx context.Context, c Config, scratch string, fn func(context.Context, *Executor) error) error {
	if err := c.check(); err != nil {
		return err
	}
	e := &Executor{
		config: c, capacity: c.localCapacity(), scheduler: schedule.New(c.schedulerOptions()), locks: sync.OnceValue(c.findLocks),
		local: Local{
			Name: naming.HostName(), ScratchDir: scratch, AttemptsDir: c.AttemptsDir, StateDir: c.AttemptsDir,
			Stdout: c.Monitor.Share(c.Stdout), Stderr: c.Monitor.Share(c.Stderr), Warn: c.warn,
		},
	}
	defer e.local.Close()
	if c.Pool == nil {
		e.addLocalSite(0)
		return fn(ctx, e)
	}
	return e.submit(ctx, fn)
}

// Cores returns how many cores the jobs could use at once now. On a cluster with no worker, that is zero.
func (e *Executor) Cores() int {
	cores, _ := e.scheduler.Cores()
	return cores
}

// CoresChanged returns a channel that is closed when the result of [Executor.Cores] next may have changed.
func (e *Executor) CoresChanged() <-chan struct{} {
	_, changed := e.scheduler.Cores()
	return changed
}
