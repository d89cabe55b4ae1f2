// Sweep is a parameter sweep over a mapped folder.
//
//	sweep [-cluster URL] CASES RESULTS
//
// For each file CASES/*.txt, which holds a growth rate, and each of three starting values, it runs
// the logistic map in awk. It then gathers the results in RESULTS/summary. Add a case and run it
// again: only that one and the summary are made. Remove one, and its results go too.
// With -cluster, "tarai worker" processes run the apps.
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

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
)

func main() {
	url := flag.String("cluster", "", "have workers run the apps, through the server at `URL`")
	if flag.Parse(); flag.NArg() != 2 {
		fmt.Fprintln(os.Stderr, "usage: sweep [-cluster URL] CASES RESULTS")
		os.Exit(2)
	}
	_ = os.Setenv("LC_ALL", "C") // some awks would otherwise expect the locale's decimal comma
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *url, flag.Arg(0), flag.Arg(1))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "sweep:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url, cases, results string) (err error) {
	var opts []flow.Option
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
			flow.Start(ctx, flow.App{
				Command: []string{"awk", "-v", "x=" + start, logistic},
				Stdin:   rate,
				Stdout:  outcomes.Add(ctx, strings.TrimSuffix(name, ".txt")+"-from-"+start),
			})
		}
		return nil
	}, outcomes)

	// This waits for the set to close, which it does when the last of those tasks has ended.
	flow.Start(ctx, flow.App{
		Command: []string{"grep", "-H", "", "outcomes/*"},
		InSets:  flow.FileSets{"outcomes": outcomes},
		Stdout:  flow.Named(filepath.Join(results, "summary")),
	})
	return nil
}
