package flow

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/pool"
)

// A Worker runs the apps and recipe stages that a submitter sends to a cluster; see [On]. The zero Worker offers
// all that this process may use: the cores, memory and GPUs of its machine, its cgroup or its Slurm allocation.
type Worker struct {
	Site string // the name that the journal records for it; the host name by default
	Dir  string // where it creates a folder for its jobs and its cache; the temporary folder by default

	// These replace the amounts that are detected.
	Cores     int
	Memory    int64          // in bytes
	Resources map[string]int // such as {"gpu": 2}

	// Idle, if it is not zero, makes Work return [ErrIdle] after this long without a job, whether or not a run
	// has begun.
	Idle time.Duration
	// Deadline, if it is not zero, is when the worker will be stopped. It gets no job whose time limit ends later.
	Deadline time.Time
}

// ErrIdle is what [Worker.Work] returns when the worker has had no job for its Idle time.
var ErrIdle = executor.ErrIdle

// Work joins one run, and returns nil when that run ends. The argument comes from package cluster.
//
// Give it a context from signal.NotifyContext. When ctx ends, Work stops its commands, and their jobs go to other
// workers at once, without using up their retries.
func (w Worker) Work(ctx context.Context, cluster pool.Option) error {
	return executor.Work(ctx, executor.WorkerConfig{
		Name: cmp.Or(w.Site, naming.HostName()), Dir: cmp.Or(w.Dir, os.TempDir()),
		Offer: resources.Amount{Cores: w.Cores, Memory: w.Memory, Named: w.Resources}, Idle: w.Idle, Deadline: w.Deadline,
	}, cluster)
}
