package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/cluster"
	"github.com/tarai/tarai/flow/recipe"
	"github.com/tarai/tarai/internal/shared/naming"
)

type runSettings struct {
	recipe.Options
	cluster      clusterFlags
	names, graph string
	dry          bool
}

func runCommand() *cobra.Command {
	var s runSettings
	cmd := &cobra.Command{
		Use:   "run [flags] RECIPE.json NAME...",
		Short: "Run a recipe of shell commands, once for each name",
		Long: `Run runs a precipes recipe for each name, and goes on from where an earlier run stopped.
A stage runs again if its command, a variable that it mentions or an input file has changed.
It exits with 1 if a final stage, one whose tokens nobody takes, failed or never ran.`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("give a recipe")
			case len(args) == 1 && s.names == "" && s.graph == "":
				return errors.New("give at least one name, or --names")
			case s.Jobs < 0 || s.Retries < 0 || s.Replicate < 0:
				return errors.New("--jobs, --retries and --replicate must not be negative")
			case s.Replicate > 0 && s.cluster.url == "":
				return errors.New("--replicate needs --cluster")
			case s.graph != "" && (sameFile(s.graph, args[0]) || s.names != "" && sameFile(s.graph, s.names)):
				return errors.New("--graph would overwrite an input")
			}
			return nil
		},
		RunE: action(s.run),
	}
	flags := cmd.Flags()
	flags.IntVarP(&s.Jobs, "jobs", "j", 0, "run `N` commands at once (default one for each processor, or 256 with --cluster)")
	flags.StringVar(&s.names, "names", "", "`FILE` with more names, one to a line; - is standard input")
	flags.BoolVar(&s.dry, "dry-run", false, "print the commands, and run none")
	flags.StringVar(&s.graph, "graph", "", "write the stages and tokens to `FILE`, for Graphviz")
	flags.BoolVar(&s.Fresh, "fresh", false, "run these names from the start, even if they have finished")
	flags.IntVar(&s.Retries, "retries", 0, "try a failed stage `N` more times")
	flags.StringArrayVar(&s.Env, "env", nil, "give commands the variable `NAME`, or NAME=value, on workers too; may be repeated")
	flags.StringVar(&s.Dir, "dir", "", "the `FOLDER` of the journal (default .tarai)")
	flags.DurationVar(&s.Replicate, "replicate", 0, "also queue here a command that no worker has started after this long")
	s.cluster.addFlags(cmd, "have \"tarai worker\" processes run the commands, through the server at `URL`")
	return cmd
}

// readFile parses the file at path with read. The path "-" means standard input.
func readFile[T any](cmd *cobra.Command, path string, read func(io.Reader, string) (T, error)) (value T, err error) {
	if path == "-" {
		return read(cmd.InOrStdin(), "standard input")
	}
	f, err := os.Open(path)
	if err != nil {
		return value, err
	}
	defer func() { _ = f.Close() }()
	return read(f, path)
}

func (s *runSettings) run(cmd *cobra.Command, args []string) error {
	r, err := readFile(cmd, args[0], recipe.Read)
	if err != nil {
		return errorList{err}
	}
	names := args[1:]
	if s.names != "" {
		more, err := readFile(cmd, s.names, recipe.ReadNames)
		if names = append(names, more...); err == nil && len(names) == 0 {
			err = errors.New(s.names + " has no names")
		}
		if err != nil {
			return err
		}
	}
	if s.graph != "" {
		if err := save(s.graph, r.WriteGraph); err != nil || len(names) == 0 {
			return err
		}
	}
	if s.dry {
		out := cmd.OutOrStdout()
		if terminalWidth(out) > 0 {
			var text strings.Builder
			err := r.DryRun(&text, names)
			_, unwritten := io.WriteString(out, escapeControls(text.String()))
			return errors.Join(err, unwritten)
		}
		return r.DryRun(out, names)
	}

	// Do not die, and so kill the running stages, just because the reader of our messages has gone. SIGPIPE
	// is caught and not ignored, because the stages would inherit an ignored signal.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	progress := newProgressPrinter(cmd.ErrOrStderr(), names)
	s.Stdout, s.Stderr, s.Report = cmd.OutOrStdout(), progress, progress.add
	s.NoWorker = func() {
		progress.printf("tarai: waiting for a worker; start \"tarai worker --run %s\" with the same --cluster\n", naming.Quote(s.cluster.name))
	}
	if progress.bar != nil && terminalWidth(s.Stdout) > 0 {
		s.Stdout = progress // otherwise commands would print on top of the bar
	}
	err = s.submit(ctx, r, names)
	progress.finish(err == nil)
	switch {
	case err != nil && ctx.Err() != nil:
		err = errInterrupted
	case err == nil && progress.blocked > 0:
		err = fmt.Errorf("%d of %d runs failed", progress.blocked, progress.runs)
	default:
		return err
	}
	if s.Fresh {
		return fmt.Errorf("%w; the same command without --fresh goes on from there", err)
	}
	return fmt.Errorf("%w; the same command goes on from there", err)
}

// submit runs the recipe, on the cluster if --cluster names one.
func (s *runSettings) submit(ctx context.Context, r *recipe.Recipe, names []string) (err error) {
	if s.cluster.url != "" {
		c, failure := s.cluster.connect(ctx)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, c.Close()) }()
		s.Cluster = c.Pool(s.cluster.name, cluster.SubmitOnly())
	}
	return r.Run(ctx, names, s.Options)
}
