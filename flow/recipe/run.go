package recipe

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/pool"
)

// Options configures [Recipe.Run]. The zero value is valid, but discards what commands print.
type Options struct {
	Jobs      int           // how many commands run at once; zero for GOMAXPROCS, or 256 on a cluster
	Retries   int           // how many more attempts a failed stage gets
	Dir       string        // the folder of the journal; empty for ".tarai"
	Fresh     bool          // forget what earlier runs of these names have done
	Env       []string      // extra variables to give commands wherever they run: NAME, or NAME=value
	Cluster   pool.Option   // as for flow.On
	Replicate time.Duration // as for flow.Replicate

	// Stdout and Stderr receive what commands print.
	Stdout, Stderr io.Writer
	// Report is called as each name's run ends, and never concurrently.
	Report func(Outcome)
	// NoWorker is called when commands have waited some seconds for a cluster that has no worker.
	NoWorker func()
}

// An Outcome is the result of running a recipe for one name.
type Outcome struct {
	Name     string
	Skipped  bool     // an earlier run had finished, and nothing has changed since
	Redone   string   // why stages that had ended in an earlier run had to run again, if any did
	Ran      int      // how many stages ran and succeeded
	Resumed  int      // how many stages had already succeeded in an earlier run
	Failed   int      // how many stages ran and failed, including those that blocked nothing
	Blocked  []string // final stages that failed or never ran
	Failures []string // the failures that blocked those, with command, status and standard error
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
	b := &batch{Recipe: r, opts: opts, workspace: new(workspace)}
	if b.env, err = newEnvironment(opts.Env, r.stages); err != nil {
		return err
	}
	if b.dir, err = os.Getwd(); err != nil {
		return err
	}
	here, err := naming.CanonicalPath("./") // unlike b.dir, this has no symbolic links
	if err != nil {
		return err
	}
	if b.id = filepath.Clean(r.path); !filepath.IsAbs(b.id) {
		b.id = filepath.Join(here, b.id)
	} else if relative, err := filepath.Rel(b.dir, b.id); err == nil && filepath.IsLocal(relative) {
		b.id = filepath.Join(here, relative)
	}
	journalDir := cmp.Or(opts.Dir, naming.DefaultDir)
	if err := b.openJournal(journalDir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.journal.Close()) }()
	if dir, _ := naming.CanonicalPath(filepath.Clean(journalDir)); dir != filepath.Join(here, naming.DefaultDir) {
		b.id = executor.Key(here, b.id)
	} else if relative, err := filepath.Rel(here, b.id); err == nil && filepath.IsLocal(relative) {
		b.id = relative // so that the folder can be moved together with its journal
	}
	if err := b.refuseIfElsewhere(); err != nil {
		return err
	}
	if opts.Fresh {
		if err := b.forget(names); err != nil {
			return err
		}
	}

	b.findShared()
	c := executor.Config{
		Jobs: opts.Jobs, Retries: opts.Retries, Pool: opts.Cluster, Replicate: opts.Replicate, Stdout: opts.Stdout, Stderr: opts.Stderr, NoWorker: opts.NoWorker,
		AttemptsDir: journalDir,
	}
	return executor.With(ctx, c, "", func(ctx context.Context, ex *executor.Executor) error {
		b.executor = ex
		run := func() error { return b.runAll(ctx, names, 2*c.MaxJobs()+8) }
		if opts.Cluster == nil {
			return run()
		}
		return b.takeOverCluster(ctx, run)
	})
}

// runAll runs the names, at most atOnce at a time, which limits the intermediate files on disk.
func (b *batch) runAll(ctx context.Context, names []string, atOnce int) error {
	return flow.Run(ctx, func(ctx context.Context) error {
		queue := flow.NewStream[int, string]("the names", atOnce)
		flow.ForEach(ctx, queue, func(ctx context.Context, _ int, name string) error { return b.run(ctx, name) })
		flow.Go(ctx, "the list of names", func(ctx context.Context) (err error) {
			for i := 0; i < len(names) && err == nil; i++ {
				err = queue.Put(ctx, i, names[i])
			}
			return err
		}, queue)
		return nil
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

// A batch is the state of one call of Run.
type batch struct {
	*Recipe
	*workspace
	opts         Options
	id           string // identifies the recipe and the workspace in the journal
	journal      *journal.Journal
	lastOldWrite executor.Stamp // the journal's stamp before its upgrade; see upgrade.go
	executor     *executor.Executor
	reporting    sync.Mutex // serialises calls of opts.Report
}

func (b *batch) report(o Outcome) {
	if b.opts.Report != nil {
		b.reporting.Lock()
		defer b.reporting.Unlock()
		b.opts.Report(o)
	}
}
