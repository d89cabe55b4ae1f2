package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/internal/shared/resources"
	"github.com/tarai/tarai/internal/shared/terminal"
	"github.com/tarai/tarai/pool"
)

// engineFlags holds the flags of every command that runs a workflow, whatever its format.
type engineFlags struct {
	cores     int
	memory    int64
	resources map[string]int
	retries   int
	dir       string
	timeline  string
	dryRun    bool

	cluster               clusterFlags
	slurm                 slurmFlags
	replicate, workerWait time.Duration
}

func (f *engineFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&f.cores, "jobs", "j", 0, "use `N` cores at once (default all of this machine's, or of the workers')")
	flags.Var((*resources.MemoryFlag)(&f.memory), "memory", "the memory that commands may ask for on this machine, such as 16G (default all)")
	flags.Var((*resources.NamedFlag)(&f.resources), "resource", "a named resource of this machine, such as gpu=2; may be repeated")
	flags.IntVar(&f.retries, "retries", 0, "try a failed command `N` more times")
	flags.StringVar(&f.dir, "dir", "", "the `FOLDER` of the journal and the logs (default .tarai)")
	flags.StringVar(&f.timeline, "timeline", "", "write a page with each command's time and peak memory to `FILE`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the commands that would run, and why, and run none")
	flags.DurationVar(&f.replicate, "replicate", 0, "also queue here a command that no worker has started after this long")
	flags.DurationVar(&f.workerWait, "worker-wait", 0, "how long a command that fits none of the workers waits for a larger one (default 30s)")
	f.cluster.addFlags(cmd, "have \"tarai worker\" processes run the commands, through the server at `URL`")
	f.slurm.addFlags(cmd)
}

// check returns an error if the flags make no sense.
func (f *engineFlags) check() error {
	switch {
	case f.cores < 0 || f.retries < 0 || f.replicate < 0 || f.workerWait < 0:
		return errors.New("--jobs, --retries, --replicate and --worker-wait must not be negative")
	case !f.onCluster() && f.replicate+f.workerWait > 0:
		return errors.New("--replicate and --worker-wait need a cluster")
	case f.onCluster() && f.replicate == 0 && (f.memory > 0 || len(f.resources) > 0):
		return errors.New("--memory and --resource describe this machine, which runs no commands on a cluster; give them to the workers")
	}
	return f.slurm.check(f.cluster)
}

func (f *engineFlags) onCluster() bool { return f.cluster.url != "" || f.slurm.wanted() }

// An engine is what a workflow needs from its surroundings while it runs.
type engine struct {
	console  *terminal.Console // standard error, for messages, the progress bar and what commands print there
	pool     pool.Option       // nil for a local run
	noWorker func()
}

// withEngine connects to the cluster, if there is one, and calls run. Ctrl-C ends run's context, and withEngine
// then returns errInterrupted.
func (f *engineFlags) withEngine(cmd *cobra.Command, run func(context.Context, engine) error) (err error) {
	// Do not die, and so kill the running commands, just because the reader of our messages has gone. SIGPIPE
	// is caught and not ignored, because the commands would inherit an ignored signal.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = errInterrupted
		}
	}()

	e := engine{console: terminal.NewConsole(cmd.ErrOrStderr())}
	e.noWorker = func() {
		e.console.Printf("tarai: waiting for a worker; start \"tarai worker --run %s\" with the same --cluster", naming.Quote(f.cluster.name))
	}
	switch {
	case f.slurm.wanted():
		c, failure := f.slurm.open(ctx, f.dir, func(message string) { e.console.Printf("tarai: %s", message) })
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, c.Close()) }()
		e.pool = c.Pool()
	case f.cluster.url != "":
		c, failure := f.cluster.connect(ctx)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, c.Close()) }()
		e.pool = c.Pool(f.cluster.name, cluster.SubmitOnly())
	}
	return run(ctx, e)
}
