// Sweep is a parameter sweep over a mapped folder.
//
//	sweep [-cluster URL] CASES RESULTS
//
// For each file in CASES, which holds a growth rate, and each of three starting values, it runs
// the logistic map in awk. It then gathers the results in RESULTS/summary. Add a case and run it
// again: only that one and the summary are made. With -cluster, "tarai worker" processes run the apps.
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
		sweep(ctx, cases, results)
		return nil
	}, opts...)
}

const logistic = `{ r = $1; for (i = 0; i < 1000; i++) x = r * x * (1 - x); printf "%s %.6f\n", r, x }`

func sweep(ctx context.Context, cases, results string) {
	outcomes := flow.Pattern(filepath.Join(results, "*.out"))
	flow.ForEach(ctx, flow.Glob(ctx, filepath.Join(cases, "*.txt")).Collection, func(ctx context.Context, name string, rate *flow.File) error {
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
}
