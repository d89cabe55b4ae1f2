package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
)

// access is the flags by which a command reaches a run on a cluster.
type access struct{ url, name, credential, ca string }

func (a *access) addFlags(cmd *cobra.Command, usage string) {
	flags := cmd.Flags()
	flags.StringVar(&a.url, "cluster", "", usage)
	flags.StringVar(&a.name, "run", "flow", "the `NAME` of the run on the cluster; runs at the same time need different ones")
	flags.StringVar(&a.credential, "credential", "", "`FILE` with the server's secret (default as for \"tarai serve\")")
	flags.StringVar(&a.ca, "tls-ca", "", "PEM `FILE` by which to trust the server")
}

func (a *access) connect(ctx context.Context) (*cluster.Cluster, error) {
	var opts []cluster.Option
	if a.credential != "" {
		opts = append(opts, cluster.TokenFile(a.credential))
	}
	if a.ca != "" {
		opts = append(opts, cluster.CAFile(a.ca))
	}
	return cluster.Connect(ctx, a.url, opts...)
}

// interruptible returns a context that the first signal ends. A second ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
