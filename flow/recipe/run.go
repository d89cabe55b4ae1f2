package recipe

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/tarai/tarai/flow/internal/estimate"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/pool"
)

// Options configures [Recipe.Run]. The zero value is valid, but discards what commands print.
type Options struct {
	// Jobs is how many cores the commands may use at once. A stage uses one, unless it asks for more. Zero means
	// all of this machine's, or on a cluster all of the workers'.
	Jobs      int
	Memory    int64          // the bytes that commands may use on this machine; zero for all that it has
	Resources map[string]int // this machine's named resources, such as "gpu", in addition to those that are detected

	Retries int      // how many more attempts a failed stage gets
	Dir     string   // the folder of the journal and the logs; empty for ".tarai"
	Fresh   bool     // forget what earlier runs of these names have done
	Env     []string // extra variables to give commands wherever they run: NAME, or NAME=value

	Cluster    pool.Option   // as for flow.On
	Replicate  time.Duration // as for flow.Replicate
	WorkerWait time.Duration // as for flow.WorkerWait

	// Stdout and Stderr receive what commands print.
	Stdout, Stderr io.Writer
	// Progress receives the messages and the summary of "tarai run", and its progress bar if it is a terminal.
	Progress io.Writer
	// Timeline is the path of an HTML page to write, with each step's site, time and peak memory.
	Timeline string
	// Report is called as each name's run ends, and never concurrently.
	Report func(Outcome)
	// NoWorker is called when commands have waited some seconds for a cluster that has no worker.
	NoWorker func()
}

func (o Options) config() executor.Config {
	return executor.Config{
		Jobs: o.Jobs, Memory: o.Memory, Resources: o.Resources, Retries: o.Retries, Stdout: o.Stdout, Stderr: o.Stderr,
		Pool: o.Cluster, Replicate: o.Replicate, WorkerWait: o.WorkerWait, NoWorker: o.NoWorker,
	}
}

// An Outcome is the result of running a recipe for one name.
type Outcome struct {
	Name     string
	Skipped  bool     // an earlier run had finished, and nothing has changed since
	Redone   string   // why stages that had ended in an earlier run had to run again, if any did
	Ran      int      // how many stages ran and succeeded
	Resumed  int      // how many stages succeeded in an earlier run, or on a worker after that run was killed
	Failed   int      // how many stages ran and failed, including those that blocked nothing
	Blocked  []string // final stages that failed or never ran
	Failures []string // the failures that blocked those, with command, status, standard error and log
}

// Run runs the recipe once for each distinct name, resuming from where an earlier run stopped. A stage runs
// again, with all the stages that depend on it, if its command, variables or input files have changed.
//
// A failed stage does not make Run return an error. It is reported in the name's [Outcome], through
// opts.Report.
func (r *Recipe) Run(ctx context.Context, names []string, opts Options) (err error) {
	if names, err = distinct(names); err != nil {
		return err
	}
	b, err := r.openBatch(opts, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.journal.Close()) }()
	if err := b.refuseIfElsewhere(); err != nil {
		return err
	}
	if b.progress, err = newProgress(monitor.Options{Title: r.path, Progress: opts.Progress, Timeline: opts.Timeline}, len(names)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.progress.close(err)) }()
	if opts.Fresh {
		if err := b.forget(names); err != nil {
			return err
		}
	}
	b.times = estimate.New(b.journal, b.id)
	defer func() { err = errors.Join(err, b.times.Save(), b.flushRefreshed()) }()

	c := opts.config()
	c.Monitor, c.AttemptsDir = b.progress.Monitor, b.journalDir
	return executor.With(ctx, c, "", func(ctx context.Context, ex *executor.Executor) error {
		b.executor = ex
		return b.markedIfOnCluster(ctx, func() error { return b.runAll(ctx, names) })
	})
}

func distinct(names []string) (once []string, err error) {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if err := checkName(name); err != nil {
			return nil, err
		}
		if !seen[name] {
			once, seen[name] = append(once, name), true
		}
	}
	return once, nil
}
