package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarai/tarai/flow/cwl"
	"github.com/tarai/tarai/internal/shared/terminal"
)

// loadJob loads the workflow in args[0], with the job file and the flags that follow it. It also reports whether those
// give any inputs. If they ask for help, it prints that and returns no job.
func loadJob(cmd *cobra.Command, args []string) (job *cwl.Job, hasInputs bool, err error) {
	workflow, jobFile, rest := args[0], "", args[1:]
	if len(rest) > 0 && (rest[0] == "-" || !strings.HasPrefix(rest[0], "-")) {
		jobFile, rest = rest[0], rest[1:]
	}
	if job, err = cwl.Load(cmd.Context(), workflow, jobFile); err != nil {
		return nil, false, reportCWL(cmd, err)
	}
	flags, given := inputFlags(job)
	usage := flags.FlagUsages()
	cmd.Flags().VisitAll(func(own *pflag.Flag) {
		if flags.Lookup(own.Name) == nil { // an input hides a flag of the same name
			flags.AddFlag(own)
		}
	})
	if err := flags.Parse(rest); err != nil {
		return nil, false, err
	} else if help, _ := cmd.Flags().GetBool("help"); help {
		_, err := fmt.Fprint(cmd.OutOrStdout(), terminal.Escape(fmt.Sprintf("Usage:\n  %s\n\nInputs of %s:\n%s", cmd.UseLine(), workflow, usage)))
		return nil, false, err
	}
	if flags.NArg() > 1 || flags.NArg() == 1 && jobFile != "" {
		return nil, false, errors.New("give at most one job file, and a flag for each item of a list")
	} else if flags.NArg() == 1 {
		jobFile = flags.Arg(0)
		if job, err = cwl.Load(cmd.Context(), workflow, jobFile); err != nil {
			return nil, false, reportCWL(cmd, err)
		}
	}
	for _, input := range given {
		if len(input.texts) > 0 {
			if err := job.Set(input.Name, input.texts...); err != nil {
				return nil, false, err
			}
			hasInputs = true
		}
	}
	return job, hasInputs || jobFile != "", nil
}

// An inputFlag collects the texts that a command line gives for an input.
type inputFlag struct {
	cwl.Input
	texts []string
}

func (f *inputFlag) String() string { return "" }
func (f *inputFlag) Type() string   { return f.Input.Type }

func (f *inputFlag) Set(text string) error {
	f.texts = append(f.texts, text)
	return nil
}

// inputFlags returns a set with a flag for each of a job's inputs.
func inputFlags(job *cwl.Job) (flags *pflag.FlagSet, inputs []*inputFlag) {
	flags = pflag.NewFlagSet("inputs", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	for _, input := range job.Inputs() {
		if flags.Lookup(input.Name) != nil {
			continue // the input "a.b" and the field b of the input a
		}
		usage, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(input.Doc), "`", "'"), "\n")
		if input.Required {
			usage = strings.TrimSpace(usage + " (required)")
		}
		shorthand := ""
		if len(input.Name) == 1 && !strings.ContainsAny(input.Name, "hjv") { // those are the command's own
			shorthand = input.Name
		}
		inputs = append(inputs, &inputFlag{Input: input})
		if flag := flags.VarPF(inputs[len(inputs)-1], input.Name, shorthand, usage); input.Boolean {
			flag.NoOptDefVal = "true"
		}
	}
	return flags, inputs
}
