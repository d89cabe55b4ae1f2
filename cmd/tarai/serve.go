package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
)

func serveCommand() *cobra.Command {
	var cfg cluster.ServerConfig
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server for pools that span processes",
		Long: `Serve runs a NATS server with JetStream until it is interrupted, and syncs every write to disk.

Clients need the secret in the credential file, which is made on first use, and send it only
to a server that proves it has the same one. Beyond loopback a TLS certificate is required too.
For three servers that replicate each other, give each the same credential and --peers, and
its own --name, --route and --dir.`,
		Args: cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) error { return serve(cmd, cfg) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Listen, "listen", cluster.DefaultListen, "`HOST:PORT` for clients; port 0 picks a free one")
	flags.StringVar(&cfg.Dir, "dir", "tarai-data", "`FOLDER` for the data; \"\" for a temporary one")
	flags.StringVar(&cfg.CredentialFile, "credential", "",
		"`FILE` with the secret (default $TARAI_CREDENTIAL, or tarai/credential in the user's config folder)")
	flags.StringVar(&cfg.TLSCert, "tls-cert", "", "PEM `FILE` with the server's certificate")
	flags.StringVar(&cfg.TLSKey, "tls-key", "", "PEM `FILE` with the certificate's key")
	flags.StringVar(&cfg.TLSCA, "tls-ca", "", "PEM `FILE` by which to trust peers (default the system's and --tls-cert)")
	flags.StringVar(&cfg.Name, "name", "", "this server's `NAME` among its peers")
	flags.StringVar(&cfg.Route, "route", "", "`HOST:PORT` on which to listen for peers")
	flags.StringSliceVar(&cfg.Peers, "peers", nil, "the peers' routes, as `HOST:PORT,...`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsRequiredTogether("route", "peers")
	return cmd
}

func serve(cmd *cobra.Command, cfg cluster.ServerConfig) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	cfg.Log = cmd.ErrOrStderr()
	server, err := cluster.Serve(ctx, cfg)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "url: %s\ncredential: %s\n", server.URL(), server.CredentialFile())
	if err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, server.Close())
}
