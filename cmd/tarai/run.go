package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/flow/recipe"
	"github.com/tarai/tarai/internal/shared/terminal"
)

type runSettings struct {
	engineFlags
	names, graph string
	fresh        bool
	env          []string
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
			case s.graph != "" && (sameFile(s.graph, args[0]) || s.names != "" && sameFile(s.graph, s.names)):
				return errors.New("--graph would overwrite an input")
			}
			return s.check()
		},
		RunE: action(s.run),
	}
	s.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&s.names, "names", "", "`FILE` with more names, one to a line; - is standard input")
	flags.StringVar(&s.graph, "graph", "", "write the stages and tokens to `FILE`, for Graphviz")
	flags.BoolVar(&s.fresh, "fresh", false, "run these names from the start, even if they have finished")
	flags.StringArrayVar(&s.env, "env", nil, "give commands the variable `NAME`, or NAME=value, on workers too; may be repeated")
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
	if s.dryRun {
		return s.preview(cmd, r, names)
	}

	var runs, failed int
	err = s.withEngine(cmd, func(ctx context.Context, e engine) error {
		opts := s.options()
		opts.Cluster, opts.NoWorker = e.pool, e.noWorker
		opts.Stdout, opts.Stderr, opts.Progress = cmd.OutOrStdout(), e.console, e.console
		opts.Report = func(o recipe.Outcome) {
			if runs++; len(o.Blocked) > 0 {
				failed++
			}
		}
		return r.Run(ctx, names, opts)
	})
	if err == nil && failed > 0 {
		err = fmt.Errorf("%d of %d runs failed", failed, runs)
	} else if !errors.Is(err, errInterrupted) {
		return err
	}
	if s.fresh {
		return fmt.Errorf("%w; the same command without --fresh goes on from there", err)
	}
	return fmt.Errorf("%w; the same command goes on from there", err)
}

func (s *runSettings) options() recipe.Options {
	return recipe.Options{
		Jobs: s.cores, Memory: s.memory, Resources: s.resources, Retries: s.retries, Dir: s.dir, Timeline: s.timeline,
		Replicate: s.replicate, WorkerWait: s.workerWait, Fresh: s.fresh, Env: s.env,
	}
}

// preview prints a dry run. It escapes control characters only on a terminal, because elsewhere the text may be
// run as a script.
func (s *runSettings) preview(cmd *cobra.Command, r *recipe.Recipe, names []string) error {
	out := cmd.OutOrStdout()
	if terminal.Width(out) == 0 {
		return r.Preview(cmd.Context(), out, names, s.options())
	}
	var text strings.Builder
	err := r.Preview(cmd.Context(), &text, names, s.options())
	_, unwritten := io.WriteString(out, terminal.Escape(text.String()))
	return errors.Join(err, unwritten)
}
