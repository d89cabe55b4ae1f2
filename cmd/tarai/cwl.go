package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl"
	"github.com/tarai/tarai/internal/shared/terminal"
)

// exitUnsupported is the status with which every CWL runner refuses a requirement.
const exitUnsupported = 33

type cwlSettings struct {
	engineFlags
	options                    cwl.Options
	env                        []string
	graph                      string
	quiet, validate, keepGoing bool
}

func cwlCommand() *cobra.Command {
	var s cwlSettings
	cmd := &cobra.Command{
		Use:   "cwl [flags] WORKFLOW.cwl [JOB.yml] [--INPUT VALUE]...",
		Short: "Run a tool or a workflow in the Common Workflow Language",
		Long: `Cwl runs a CWL tool or workflow, puts its output files in a folder, and prints its output object as JSON.
It goes on from where an earlier run stopped, and runs a tool again only if its command or inputs have changed.
Inputs come from the job file, and from flags after the workflow: "tarai cwl WORKFLOW.cwl --help" lists them.
It exits with 33 if the workflow has a requirement that cannot be met.`,
		Version: version(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give a tool or a workflow")
			}
			return nil
		},
		RunE: s.run,
	}
	cmd.SetVersionTemplate("tarai version {{.Version}}\n") // programs that call a CWL runner record this as its name
	s.addFlags(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the flags after the workflow are known only once it has been read
	flags.StringVar(&s.options.OutDir, "outdir", "", "put the outputs in `FOLDER` (default the current one)")
	flags.BoolVar(&s.quiet, "quiet", false, "print only warnings, errors and the output object")
	flags.BoolVar(&s.options.NoContainer, "no-container", false, "use no containers, and refuse a tool that requires one")
	flags.BoolVar(&s.validate, "validate", false, "check the workflow, and its inputs if any are given, and run nothing")
	flags.BoolVar(&s.keepGoing, "keep-going", false, "after a failure, still run all that does not depend on it")
	flags.BoolVar(&s.options.Fresh, "fresh", false, "run every tool, even if the journal has its result")
	flags.StringVar(&s.graph, "graph", "", "write the tools that ran and their files to `FILE`, for Graphviz")
	flags.StringArrayVar(&s.env, "env", nil, "give tools the variable `NAME`, or NAME=value; may be repeated")
	flags.DurationVar(&s.options.ExpressionLimit, "expression-limit", 20*time.Second, "how long one JavaScript expression may take")
	return cmd
}

func (s *cwlSettings) run(cmd *cobra.Command, args []string) error {
	job, hasInputs, err := loadJob(cmd, args)
	if job == nil || err != nil {
		return err
	} else if s.options.ExpressionLimit <= 0 {
		return errors.New("--expression-limit must be positive")
	} else if err := s.check(); err != nil {
		return err
	}
	for _, variable := range s.env {
		if strings.Contains(variable, "=") {
			s.options.Env = append(s.options.Env, variable)
		} else if value, ok := os.LookupEnv(variable); ok {
			s.options.Env = append(s.options.Env, variable+"="+value)
		}
	}
	s.warnOn(terminal.NewConsole(cmd.ErrOrStderr()))
	for _, warning := range job.Warnings() {
		s.options.Warn(warning)
	}
	switch {
	case s.validate:
		if hasInputs {
			err = job.Check(cmd.Context(), s.options)
		}
		if err == nil && !s.quiet {
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s is valid CWL.\n", terminal.Escape(args[0]))
		}
	case s.dryRun:
		_, err = job.Run(cmd.Context(), s.options, append(s.flowOptions(), flow.DryRun(cmd.OutOrStdout()))...)
	default:
		err = s.withEngine(cmd, func(ctx context.Context, e engine) error { return s.runJob(ctx, job, e, cmd.OutOrStdout()) })
	}
	return reportCWL(cmd, err)
}

func (s *cwlSettings) warnOn(console *terminal.Console) {
	s.options.Warn = func(message string) { console.Printf("tarai: warning: %s", message) }
}

func (s *cwlSettings) runJob(ctx context.Context, job *cwl.Job, e engine, stdout io.Writer) error {
	// The collector runs when the heap has doubled, which for a small heap is all the time. This array counts as a part
	// of the heap but is never touched, so it takes no memory. Unlike a higher GOGC, it costs a large run no more.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	s.warnOn(e.console)
	settings := s.flowOptions()
	if s.quiet {
		settings = append(settings, flow.Output(nil, nil))
	} else {
		settings = append(settings, flow.Output(e.console, e.console), flow.Progress(e.console))
	}
	if e.pool != nil {
		settings = append(settings, flow.On(e.pool))
	}
	outputs, err := job.Run(ctx, s.options, settings...)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	return encoder.Encode(outputs)
}

func (s *cwlSettings) flowOptions() []flow.Option {
	settings := []flow.Option{
		flow.Jobs(s.cores), flow.Memory(s.memory), flow.Retries(s.retries), flow.Timeline(s.timeline), flow.Graph(s.graph),
		flow.Replicate(s.replicate), flow.WorkerWait(s.workerWait), flow.FlagNames("-j", "--memory", "--resource"),
	}
	for name, n := range s.resources {
		settings = append(settings, flow.Resource(name, n))
	}
	if s.dir != "" {
		settings = append(settings, flow.Dir(s.dir))
	}
	if s.keepGoing {
		settings = append(settings, flow.KeepGoing())
	}
	return settings
}

// reportCWL prints an error with all its lines, and returns the exit status for it.
func reportCWL(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	} else if errors.Is(err, errInterrupted) {
		return failure{fmt.Errorf("%w; the same command goes on from there", err)}
	}
	var text strings.Builder
	for line := range strings.Lines(err.Error()) {
		if !strings.HasPrefix(line, " ") {
			text.WriteString("tarai: ")
		}
		// The task "main" is the whole job, so its name says nothing.
		text.WriteString(strings.TrimPrefix(strings.TrimPrefix(line, "flow: main: "), "flow: "))
	}
	_, _ = fmt.Fprintln(cmd.ErrOrStderr(), terminal.Escape(text.String()))
	if errors.Is(err, cwl.ErrUnsupported) {
		return exitStatus(exitUnsupported)
	}
	return exitStatus(exitFailure)
}
