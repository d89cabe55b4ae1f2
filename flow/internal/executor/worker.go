package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tarai/tarai/flow/internal/dispatch"
	"github.com/tarai/tarai/internal/shared/remote"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/pool"
)

// A WorkerConfig describes a worker.
type WorkerConfig struct {
	Name string // for Result.Site
	Dir  string // where it creates its folder
	// Offer is what jobs may use. Whatever it leaves out is as much as this machine has.
	Offer    resources.Amount
	Idle     time.Duration // how long it may have no job; zero for ever
	Deadline time.Time     // when it will be stopped; zero if that is unknown
}

// ErrIdle is what [Work] returns when the worker has had no job for WorkerConfig.Idle.
var ErrIdle = dispatch.ErrIdle

// A worker makes the attempts that a run's submitter assigns to it. It caches their input and output files until the
// run ends.
type worker struct {
	local   *Local
	link    remote.Link
	cache   cache
	devices *resources.Devices
	guard   preemptionGuard
}

const workerPrefix = "tarai-worker-"

// Work runs the jobs of one run on a cluster, and returns nil when that run ends. If ctx ends first, it stops its
// commands, hands their jobs back, and returns the cause.
func Work(ctx context.Context, c WorkerConfig, opts ...pool.Option) (err error) {
	began := time.Now()
	options, err := clusterOptions(opts...)
	if err != nil {
		return err
	}
	c.Offer.Cores = cmp.Or(c.Offer.Cores, options.Workers)
	if err := c.Offer.Check(); err != nil {
		return fmt.Errorf("flow: a worker's resources: %w", err)
	} else if c.Idle < 0 {
		return errors.New("flow: a worker's idle time must not be negative")
	}
	capacity := resources.Capacity().Override(c.Offer)
	l := &Local{Name: c.Name}
	defer l.Close()
	err = createWorkerFolder(l, c.Dir)
	if l.ScratchDir != "" {
		defer func() { err = errors.Join(err, RemoveFolder(l.ScratchDir)) }()
	}
	if err != nil {
		return err
	}
	link, err := join(ctx, options.Link, c.Idle)
	if err != nil {
		return err
	}
	defer link.Close()

	ctx, stop := context.WithCancelCause(link.WithBlobs(ctx))
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	watching.Go(func() { stop(link.Watch(ctx)) })

	slurmJob := os.Getenv("SLURM_JOB_ID")
	w := &worker{local: l, link: link, devices: resources.NewDevices(capacity)}
	w.cache = cache{dir: sync.OnceValues(l.NewFolder), entries: map[cacheKey]*cacheEntry{}}
	w.guard.inBatchJob = slurmJob != ""
	w.guard.watch(ctx)
	err = dispatch.Serve(ctx, link, dispatch.Service{
		Description: dispatch.Description{Site: c.Name, Capacity: capacity, SlurmJob: slurmJob, Deadline: c.Deadline},
		Idle:        c.Idle, IdleSince: began, Handle: w.handle,
	})
	if errors.Is(err, remote.ErrRunOver) {
		return nil
	}
	return err
}

// clusterOptions applies options, of which one must come from package cluster.
func clusterOptions(opts ...pool.Option) (c remote.Config, err error) {
	for _, opt := range opts {
		opt(&c)
	}
	if c.Err == nil && c.Link == nil {
		return c, errors.New("flow: a run on workers needs an option from package cluster")
	}
	return c, c.Err
}

// createWorkerFolder gives l a new folder in dir, which it creates if necessary. Even after an error, the caller must
// remove l.ScratchDir if that is set.
func createWorkerFolder(l *Local, dir string) (err error) {
	if l.AttemptsDir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(l.AttemptsDir, 0o777); err != nil {
		return err
	}
	if err := l.supervisor.open(l.AttemptsDir); err != nil {
		return err
	}
	if l.ScratchDir, err = os.MkdirTemp(l.AttemptsDir, workerPrefix); err != nil {
		return err
	}
	return l.supervisor.registerFolder(filepath.Base(l.ScratchDir))
}

// join waits for the run to begin, for at most the idle time unless that is zero.
func join(ctx context.Context, open remote.LinkOpener, idle time.Duration) (remote.Link, error) {
	if idle > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, idle, ErrIdle)
		defer cancel()
	}
	return open(ctx, protocol, false)
}
