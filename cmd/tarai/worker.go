package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/naming"
	"github.com/tarai/tarai/pool"
)

func workerCommand() *cobra.Command {
	var conn clusterFlags
	var name, dir string
	var jobs int
	var once bool
	cmd := &cobra.Command{
		Use:   "worker --cluster URL",
		Short: "Run the commands of workflows that are submitted to a cluster",
		Long: `Worker runs the apps and recipe stages of one run after another, until it is interrupted.
Whoever has the server's credential can have it run any command, as this user.`,
		Args: cobra.NoArgs,
		RunE: action(func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			c, err := conn.connect(ctx)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, c.Close()) }()
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "working as the site %s, %d at a time\n", name, jobs)
			work := func() error {
				return flow.Work(ctx, name, dir, c.Pool(conn.name, cluster.JoinWithin(0)), pool.Workers(jobs))
			}
			if err == nil && once {
				err = work()
			} else if err == nil {
				err = keepWorking(ctx, work, cmd.ErrOrStderr())
			}
			if ctx.Err() != nil {
				return nil
			}
			return err
		}),
	}
	conn.addFlags(cmd, "the server's `URL`")
	flags := cmd.Flags()
	flags.IntVarP(&jobs, "jobs", "j", runtime.GOMAXPROCS(0), "run `N` commands at once")
	flags.StringVar(&name, "site", naming.HostName(), "the `NAME` by which the journal knows this worker")
	flags.StringVar(&dir, "dir", os.TempDir(), "the `FOLDER` in which to stage and cache files")
	flags.BoolVar(&once, "once", false, "exit when one run has ended")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if conn.url == "" || jobs < 1 {
			return errors.New("it needs --cluster with a URL, and at least one job")
		}
		return nil
	}
	return cmd
}

// keepWorking calls work for one run after another, until ctx ends. An error may affect only one run, so
// keepWorking gives up only after several in a row, or when the server is unreachable.
func keepWorking(ctx context.Context, work func() error, log io.Writer) error {
	const maxFailures = 3
	for failures := 0; ctx.Err() == nil; {
		err := work()
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		if failures++; failures == maxFailures || errors.Is(err, cluster.ErrOutage) {
			return err
		}
		_, _ = fmt.Fprintf(log, "tarai: %s; trying again\n", oneLine(err))
		delay.For(ctx, time.Second)
	}
	return nil
}
