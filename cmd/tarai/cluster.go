package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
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

func (f *clusterFlags) connect(ctx context.Context) (*cluster.Cluster, error) {
	var opts []cluster.Option
	if f.credential != "" {
		opts = append(opts, cluster.TokenFile(f.credential))
	}
	if f.ca != "" {
		opts = append(opts, cluster.CAFile(f.ca))
	}
	return cluster.Connect(ctx, f.url, opts...)
}
