package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/shared/delay"
)

// clusterFlags holds the flags that tell a command how to reach a run on a cluster.
type clusterFlags struct{ url, name, credential, ca string }

func (f *clusterFlags) addFlags(cmd *cobra.Command, usage string) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "cluster", "", usage)
	flags.StringVar(&f.name, "run", "flow", "the `NAME` of the run on the cluster; runs at the same time need different ones")
	flags.StringVar(&f.credential, "credential", "", "`FILE` with the server's secret (default as for \"tarai serve\")")
	flags.StringVar(&f.ca, "tls-ca", "", "PEM `FILE` by which to trust the server")
}

func inSlurmJob() bool { return os.Getenv("SLURM_JOB_ID") != "" }

// connect connects to the server. In a Slurm job it waits for one that is starting, because nobody is there to give
// the command again.
func (f *clusterFlags) connect(ctx context.Context) (*cluster.Cluster, error) {
	if inSlurmJob() {
		return f.awaitServer(ctx, time.Minute, os.Stderr)
	}
	return f.dial(ctx)
}

// awaitServer connects to a server that may not be up yet, and so may not have generated its credential either. It
// says once on log that it is waiting.
func (f *clusterFlags) awaitServer(ctx context.Context, patience time.Duration, log io.Writer) (*cluster.Cluster, error) {
	const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	deadline := time.Now().Add(patience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		c, err := f.dial(ctx)
		if early := errors.Is(err, cluster.ErrUnreachable) || errors.Is(err, fs.ErrNotExist); !early || time.Until(deadline) <= 0 {
			return c, err
		}
		if pause == firstPause {
			_, _ = fmt.Fprintf(log, "tarai: %s; waiting up to %v\n", oneLine(err), patience)
		}
		if !delay.For(ctx, min(pause, time.Until(deadline))) {
			return nil, context.Cause(ctx)
		}
	}
}

func (f *clusterFlags) dial(ctx context.Context) (*cluster.Cluster, error) {
	var opts []cluster.Option
	if f.credential != "" {
		opts = append(opts, cluster.TokenFile(f.credential))
	}
	if f.ca != "" {
		opts = append(opts, cluster.CAFile(f.ca))
	}
	return cluster.Connect(ctx, f.url, opts...)
}
