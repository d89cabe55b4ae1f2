package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/durable"
)

type serveSettings struct {
	cluster.ServerConfig
	urlFile string
	idle    time.Duration
}

func serveCommand() *cobra.Command {
	var s serveSettings
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server for pools that span processes",
		Long: `Serve runs a NATS server with JetStream until it is interrupted, and syncs every write to disk.

Clients need the secret in the credential file, which is made on first use, and send it only
to a server that proves it has the same one. Beyond loopback a TLS certificate is required too.
For three servers that replicate each other, give each the same credential and --peers, and
its own --name, --route and --dir.`,
		Args: cobra.NoArgs,
		RunE: action(s.serve),
		PreRunE: func(*cobra.Command, []string) error {
			if s.idle < 0 {
				return errors.New("--idle must not be negative")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.Listen, "listen", cluster.DefaultListen, "`HOST:PORT` for clients; port 0 picks a free one")
	flags.StringVar(&s.Dir, "dir", "tarai-data", "`FOLDER` for the data; \"\" for a temporary one")
	flags.StringVar(&s.CredentialFile, "credential", "",
		"`FILE` with the secret (default $TARAI_CREDENTIAL, or tarai/credential in the user's config folder)")
	flags.StringVar(&s.TLSCert, "tls-cert", "", "PEM `FILE` with the server's certificate")
	flags.StringVar(&s.TLSKey, "tls-key", "", "PEM `FILE` with the certificate's key")
	flags.StringVar(&s.TLSCA, "tls-ca", "", "PEM `FILE` by which to trust peers (default the system's and --tls-cert)")
	flags.StringVar(&s.Name, "name", "", "this server's `NAME` among its peers")
	flags.StringVar(&s.Route, "route", "", "`HOST:PORT` on which to listen for peers")
	flags.StringSliceVar(&s.Peers, "peers", nil, "the peers' routes, as `HOST:PORT,...`")
	flags.StringVar(&s.urlFile, "url-file", "", "write the URL to `FILE` when the server is ready, and stop if that file is removed")
	flags.DurationVar(&s.idle, "idle", 0, "stop after this long without a client (default never)")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsRequiredTogether("route", "peers")
	return cmd
}

func (s *serveSettings) serve(cmd *cobra.Command, _ []string) (err error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	s.Log = cmd.ErrOrStderr()
	server, err := cluster.Serve(ctx, s.ServerConfig)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	if s.urlFile != "" {
		if err := durable.WriteFile(s.urlFile, []byte(server.URL()+"\n")); err != nil {
			return fmt.Errorf("writing %s: %w", s.urlFile, err)
		}
		defer func() { _ = os.Remove(s.urlFile) }() // it may be gone already
		go func() {
			waitUntilRemoved(ctx, s.urlFile)
			stop()
		}()
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "url: %s\ncredential: %s\n", server.URL(), server.CredentialFile()); err != nil {
		return err
	}
	if s.idle > 0 {
		server.WaitIdle(ctx, s.idle)
	} else {
		<-ctx.Done()
	}
	return nil
}

// waitUntilRemoved returns when there is no file at path, or when ctx ends. It polls, because a shared file system
// reports no events from other machines.
func waitUntilRemoved(ctx context.Context, path string) {
	for delay.For(ctx, 200*time.Millisecond) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
}
