package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/slurm"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
)

// workerFlags holds the flags of "tarai worker".
type workerFlags struct {
	conn   clusterFlags
	worker flow.Worker
	once   bool
}

func workerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:   "worker --cluster URL",
		Short: "Run the commands of workflows that are submitted to a cluster",
		Long: `Worker runs the apps and recipe stages of one run after another, until it is interrupted or idle.
It offers the cores, memory and GPUs of its machine, its cgroup or its Slurm allocation.
Whoever has the server's credential can have it run any command, as this user.`,
		Args: cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			switch err := f.work(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr()); {
			case ctx.Err() != nil:
				return nil
			case errors.Is(err, flow.ErrIdle):
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "leaving after %v without a job\n", f.worker.Idle)
				return err
			default:
				return err
			}
		}),
	}
	f.conn.addFlags(cmd, "the server's `URL`")
	flags := cmd.Flags()
	flags.IntVarP(&f.worker.Cores, "jobs", "j", 0, "offer `N` cores (default all)")
	flags.Var((*resources.MemoryFlag)(&f.worker.Memory), "memory", "offer this `SIZE` of memory, such as 64G (default all)")
	flags.Var((*resources.NamedFlag)(&f.worker.Resources), "resource", "offer a named resource, as `NAME=N`; may be repeated")
	flags.DurationVar(&f.worker.Idle, "idle", 0, "exit after this `DURATION` without a job; 0 is never (default 1m in a Slurm job)")
	flags.StringVar(&f.worker.Site, "site", naming.HostName(), "the `NAME` by which the journal knows this worker")
	flags.StringVar(&f.worker.Dir, "dir", os.TempDir(), "the `FOLDER` in which to stage and cache files")
	flags.BoolVar(&f.once, "once", false, "exit when one run has ended")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !flags.Changed("idle") && inSlurmJob() {
			f.worker.Idle = time.Minute
		}
		switch {
		case f.conn.url == "" || flags.Changed("jobs") && f.worker.Cores < 1:
			return errors.New("it needs --cluster with a URL, and at least one core")
		case f.worker.Idle < 0:
			return errors.New("--idle must not be negative")
		}
		return nil
	}
	return cmd
}

func (f *workerFlags) work(ctx context.Context, stdout, stderr io.Writer) (err error) {
	const serverPatience = 10 * time.Minute // as long as a connected worker waits through an outage
	w := f.worker
	c, err := f.conn.awaitServer(ctx, cmp.Or(w.Idle, serverPatience), stderr)
	if errors.Is(err, cluster.ErrUnreachable) && w.Idle > 0 { // the run may have ended before this worker was started
		return flow.ErrIdle
	} else if err != nil {
		return err
	}
	defer func() { err = cmp.Or(c.Close(), err) }()
	if w.Deadline, err = slurm.Deadline(ctx); err != nil {
		_, _ = fmt.Fprintf(stderr, "tarai: %s; assuming that the allocation has no time limit\n", oneLine(err))
	}
	offer := resources.Capacity().Override(resources.Amount{Cores: w.Cores, Memory: w.Memory, Named: w.Resources})
	if _, err := fmt.Fprintf(stdout, "working as the site %s, with %v\n", w.Site, offer); err != nil {
		return err
	}
	work := func() error { return w.Work(ctx, c.Pool(f.conn.name, cluster.JoinWithin(0))) }
	if f.once {
		return work()
	}
	return keepWorking(ctx, work, stderr)
}

// keepWorking calls work for one run after another, until ctx ends or the worker is idle. An error may affect only
// one run, so keepWorking gives up only after several in a row, or when the server is unreachable.
func keepWorking(ctx context.Context, work func() error, log io.Writer) error {
	const maxFailures = 3
	for failures := 0; ctx.Err() == nil; {
		err := work()
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		if failures++; failures == maxFailures || errors.Is(err, cluster.ErrOutage) || errors.Is(err, flow.ErrIdle) {
			return err
		}
		_, _ = fmt.Fprintf(log, "tarai: %s; trying again\n", oneLine(err))
		delay.For(ctx, time.Second)
	}
	return nil
}
