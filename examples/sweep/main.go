// Sweep is a workflow that runs a command for every file in a folder, and then summarizes the results.
//
//	sweep [flags] CASES RESULTS
//
// Each file CASES/*.txt holds a growth rate. For each rate and each of three starting values, sweep iterates the
// logistic map in awk. It then collects the results in RESULTS/summary. If you add a case and run sweep again,
// it computes only that case and the summary. If you remove a case, it removes the results of that case.
//
// With -cluster, "tarai worker" processes run the commands. The other flags are those of flow.Flags: -dry-run says
// what would run, and -keep-going computes the good cases although one is bad.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
)

func main() {
	url := flag.String("cluster", "", "have workers run the apps, through the server at `URL`")
	flags := flow.Flags(flag.CommandLine)
	if flag.Parse(); flag.NArg() != 2 {
		fmt.Fprintln(os.Stderr, "usage: sweep [flags] CASES RESULTS")
		flag.PrintDefaults()
		os.Exit(2)
	}
	_ = os.Setenv("LC_ALL", "C") // some awks would otherwise expect the locale's decimal comma
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *url, flag.Arg(0), flag.Arg(1), flags)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

// run runs the workflow, on the cluster at url unless url is empty.
func run(ctx context.Context, url, cases, results string, opts ...flow.Option) (err error) {
	if url != "" {
		c, failure := cluster.Connect(ctx, url)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, c.Close()) }()
		opts = append(opts, flow.On(c.Pool("flow", cluster.SubmitOnly())))
	}
	return flow.Run(ctx, func(ctx context.Context) error {
		return sweep(ctx, cases, filepath.Clean(results))
	}, opts...)
}

const logistic = `{ r = $1; for (i = 0; i < 1000; i++) x = r * x * (1 - x); printf "%s %.6f\n", r, x }`

// sweep starts three commands for each case in folder, and one command that reads all their outputs.
func sweep(ctx context.Context, folder, results string) error {
	cases, outcomes := flow.GlobIn(ctx, folder, "*.txt"), flow.PatternIn(results, "*.out")
	if all, err := cases.All(ctx); err != nil {
		return err
	} else if len(all) == 0 {
		return fmt.Errorf("%s has no case: no file is named *.txt", folder)
	}
	flow.ForEach(ctx, cases.Collection, func(ctx context.Context, name string, file *flow.File) error {
		rate, err := plainRate(ctx, file)
		if err != nil {
			return err
		}
		for _, start := range []string{"0.1", "0.4", "0.7"} {
			key := strings.TrimSuffix(name, ".txt") + "-from-" + start
			flow.Start(ctx, flow.App{
				Name:    "iterate " + key,
				Command: []string{"awk", "-v", "x=" + start, logistic},
				Stdin:   rate,
				Stdout:  outcomes.Add(ctx, key),
			})
		}
		return nil
	}, outcomes)

	// This command starts when the set outcomes is closed, which happens once the body of ForEach has ended for
	// every case.
	flow.Start(ctx, flow.App{
		Name:    "summarize",
		Command: []string{"grep", "-H", "", "outcomes/*"},
		InSets:  flow.FileSets{"outcomes": outcomes},
		Stdout:  flow.Named(filepath.Join(results, "summary")),
	})
	return nil
}
