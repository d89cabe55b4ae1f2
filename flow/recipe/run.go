package recipe

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/journal"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/pool"
)

// Options adjust [Recipe.Run]. The zero value is a good one, but discards what commands print.
type Options struct {
	Jobs      int           // commands at once; zero for GOMAXPROCS, or 256 on a cluster
	Retries   int           // of a stage that fails
	Dir       string        // of the journal; empty for ".tarai"
	Fresh     bool          // forget what earlier runs of these names have done
	Env       []string      // variables that commands get wherever they run, besides those that they mention: NAME, or NAME=value
	Cluster   pool.Option   // as for flow.On
	Replicate time.Duration // as for flow.Replicate

	Stdout, Stderr io.Writer
	// Report is called as each name's run ends, and never concurrently.
	Report func(Outcome)
	// NoWorker is called when commands have waited some seconds for a cluster that has no worker.
	NoWorker func()
}

// An Outcome is what came of one name.
type Outcome struct {
	Name     string
	Skipped  bool     // an earlier run had finished, and nothing has changed since
	Redone   string   // why stages that had ended in an earlier run had to run again, if any did
	Ran      int      // stages that succeeded
	Resumed  int      // that had before
	Failed   int      // that failed, whether or not that matters
	Blocked  []string // final stages that failed or never ran
	Failures []string // that blocked those, each with its command, status and standard error
}

// Run runs the recipe for each name, and goes on from where an earlier run of it stopped. Stages
// that have changed since, or whose variables or input files have, run again with all that follow
// them. A name that is given twice is run once. A failed stage is in its name's outcome, and is no error.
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
	here, err := naming.CanonicalPath("./") // unlike b.dir, the same however it was reached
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
		b.id = relative // so that the folder can be moved, journal and all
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
		Attempts: journalDir,
	}
	return executor.With(ctx, c, "", func(ctx context.Context, sites *executor.Dispatcher) error {
		b.sites = sites
		run := func() error { return b.runAll(ctx, names, 2*c.Bound()+8) }
		if opts.Cluster == nil {
			return run()
		}
		return b.takeOverCluster(ctx, run)
	})
}

// runAll keeps few runs under way at once, so that few have intermediates on disk.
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

// A batch is one call of Run.
type batch struct {
	*Recipe
	*workspace
	opts         Options
	id           string
	journal      *journal.Journal
	lastOldWrite executor.Stamp // of the journal; see upgrade.go
	sites        *executor.Dispatcher
	reporting    sync.Mutex
}

func (b *batch) report(o Outcome) {
	if b.opts.Report != nil {
		b.reporting.Lock()
		defer b.reporting.Unlock()
		b.opts.Report(o)
	}
}

// DryRun writes every command for each name, in an order in which they could run, and runs
// none. A splitjoin is shown as if it had two chunks.
func (r *Recipe) DryRun(w io.Writer, names []string) error {
	names, err := distinct(names)
	if err != nil {
		return err
	}
	const chunks = 2
	out := bufio.NewWriter(w)
	for _, name := range names {
		for _, s := range r.stages {
			numbers := []int{chunks}
			if s.role == chunk {
				numbers = []int{0, 1}
			}
			for _, n := range numbers {
				script, err := s.script(r.shell, name, n)
				if err != nil {
					return errors.Join(out.Flush(), &Error{r.path, s.line, fmt.Sprintf("for %s: %v", naming.Quote(name), err)})
				}
				if _, err := fmt.Fprintf(out, "# %s: %s\n%s\n", naming.Quote(name), naming.Quote(s.label(n)), strings.TrimSpace(script)); err != nil {
					return err
				}
			}
		}
	}
	return out.Flush()
}

// label names a stage, or one chunk's.
func (s *stage) label(n int) string {
	if s.role == chunk {
		return fmt.Sprintf("%s/%d", s.name, n)
	}
	return s.name
}
