// Command montecarlo estimates the ground-state energy of the harmonic oscillator in three dimensions by diffusion
// Monte Carlo, a branching random walk, on package pool. Its last line is the same at any number of workers, and
// with -cluster, of processes.
//
// The work has four kinds, in the manner of Argonne's GFMC on ADLB:
//
//	chain   an independent population, taken through blocks of imaginary time; it asks for samples, then walks
//	sample  some starting walkers, drawn from the trial function
//	walk    some walkers, taken through one block; it asks for broods
//	brood   walkers that were born during a walk, taken to the end of its block
//
// Every unit carries its own seed, and answers are added up in the order in which they were asked for.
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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM) // a worker then hands its units back
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run returns the exit code.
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
		return p.Work(ctx)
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

// parse reads the flags, and explains any fault on stderr.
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
	// %v gives all the digits that it takes to tell one float from the next.
	return text + fmt.Sprintf("\nenergy: %v\n", e.energy)
}
