// Montecarlo shows how to get a repeatable result from package pool, in one process or on a cluster. It
// estimates the ground-state energy of the three-dimensional harmonic oscillator by diffusion Monte Carlo, which
// is a branching random walk. Its last line of output is the same at any number of workers and, with -cluster,
// at any number of processes.
//
// There are four kinds of work, modelled on Argonne's GFMC program and its work pool, ADLB:
//
//	chain   takes an independent population through blocks of imaginary time; asks for samples, then for walks
//	sample  draws some starting walkers from the trial function
//	walk    takes some walkers through one block; asks for broods
//	brood   takes walkers that were born during a walk to the end of that block
//
// The result is repeatable because every unit carries its own random seed, and answers are added in the order in
// which they were asked for. Start reading at kinds.go and chain.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/pool"
)

func main() {
	// On a signal, a worker process returns its unfinished units to the cluster before it exits.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run runs the command, and returns its exit code.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	s, err := parse(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if err := s.run(ctx, stdout); err != nil {
		_, _ = fmt.Fprintln(stderr, "montecarlo:", err)
		return 1
	}
	return 0
}

// run creates the pool, and then either submits the experiment or, with -worker, only runs units.
func (s settings) run(ctx context.Context, stdout io.Writer) (err error) {
	opts := []pool.Option{pool.Workers(s.workers)}
	if s.cluster != "" {
		url := s.cluster
		if url == embedded {
			url = ""
		}
		c, failure := cluster.Connect(ctx, url, s.access...)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, c.Close()) }()
		opts = append(opts, c.Pool(s.name))
	}
	p := pool.New[struct{}](opts...)
	register(p)
	if s.worker {
		// A batch system may start a worker process after the run has ended, and that is no failure.
		if err := p.Work(ctx); !errors.Is(err, cluster.ErrNoRun) {
			return err
		}
		_, err = fmt.Fprintln(stdout, "there is no run to work on")
		return err
	}
	var e estimate
	outcome, err := p.Run(ctx, func(ctx context.Context) (err error) {
		e, err = s.experiment.run(ctx)
		return err
	})
	if err == nil {
		_, err = io.WriteString(stdout, report(e, outcome.Stats))
	}
	return err
}

const embedded = "embedded"

type settings struct {
	workers       int
	cluster, name string
	access        []cluster.Option
	worker        bool
	experiment    experiment
}

// parse reads the flags, and prints any error on stderr.
func parse(args []string, stderr io.Writer) (s settings, err error) {
	flags := flag.NewFlagSet("montecarlo", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.IntVar(&s.workers, "workers", runtime.GOMAXPROCS(0), "how many units run at once")
	flags.Uint64Var(&s.experiment.seed, "seed", 1, "the seed from which every unit's own is drawn")
	flags.IntVar(&s.experiment.chains, "chains", 16, "how many independent populations there are")
	flags.IntVar(&s.experiment.walkers, "walkers", 1500, "how many walkers a population is steered towards")
	flags.IntVar(&s.experiment.blocks, "blocks", 7, "how many blocks of time are measured, after those that warm up")
	flags.Float64Var(&s.experiment.alpha, "alpha", 0.5, "the trial function is exp(-alpha r²/2), which is exact at 1")
	flags.StringVar(&s.cluster, "cluster", "", "run on the NATS server at `URL`, or with \"embedded\" on one in this process")
	flags.BoolVar(&s.worker, "worker", false, "only work on the run that another process submits to -cluster")
	flags.StringVar(&s.name, "name", "montecarlo", "the run's name on the cluster")
	flags.Func("credential", "the `FILE` with the server's credential, if it is not where \"tarai serve\" puts it", func(path string) error {
		s.access = append(s.access, cluster.TokenFile(path))
		return nil
	})
	flags.Func("tls-ca", "the `FILE` of certificates by which to trust the server", func(path string) error {
		s.access = append(s.access, cluster.CAFile(path))
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	switch {
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case s.workers < 1:
		err = errors.New("-workers must be at least 1")
	case s.worker && (s.cluster == "" || s.cluster == embedded):
		err = errors.New("-worker needs -cluster with a URL")
	default:
		err = s.experiment.check()
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "montecarlo:", err)
	}
	return s, err
}

func report(e estimate, stats pool.Stats) string {
	text := fmt.Sprintf("exact: %v\ntrial function alone: %.4f\nstandard error: %.2g\n", exactEnergy, e.variational, e.standardError)
	text += fmt.Sprintf("steps: %d\nunits: %d", e.steps, stats.Done)
	for _, kind := range []string{chains.Name(), samples.Name(), walks.Name(), broods.Name()} {
		text += fmt.Sprintf(", %d %s", stats.Kinds[kind].Done, kind)
	}
	// %v prints enough digits to distinguish any two floats.
	return text + fmt.Sprintf("\nenergy: %v\n", e.energy)
}
