// Tarai is the command that goes with the library.
//
//	tarai profile FILE    summarise a saved profile, and write its page
//	tarai serve           run a server for pools that span processes
//	tarai run RECIPE NAME...  run a recipe for each name
//	tarai cwl WORKFLOW [JOB]  run a workflow in the Common Workflow Language
//	tarai worker          run the commands of workflows on a cluster
//	tarai why FILE        show what made a file
//	tarai clean           remove the intermediates, logs and records that no output needs
//	tarai vet PACKAGES    find operands that use the wrong context, and lost futures
//	tarai --version       print the version
//
// It is also a tool for "go vet -vettool".
//
// It exits with 1 if a command fails, with 2 if it was called wrongly, and with 130 if a run is interrupted.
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
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/tarai/tarai/internal/shared/terminal"
	"github.com/tarai/tarai/vet"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// main does not catch Ctrl-C, so the signal ends the process at once, even in the middle of a read or a
// simulation. A command that has something to shut down uses interruptible.
func main() {
	if calledByGoVet(os.Args[1:]) {
		unitchecker.Main(vet.Analyzer)
	}
	os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

// run runs the command that args name, prints any error, and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "tarai",
		Short:         "Tools for programs that use Tarai",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(profileCommand(), serveCommand(), runCommand(), cwlCommand(), workerCommand(), whyCommand(), cleanCommand(), vetCommand())
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if _, failed := errors.AsType[failure](err); failed {
		errs := []error{err}
		if several, ok := errors.AsType[errorList](err); ok {
			errs = several.each()
		}
		for _, err := range errs {
			_, _ = fmt.Fprintf(stderr, "tarai: %s\n", oneLine(err))
		}
		if errors.Is(err, errInterrupted) {
			return exitInterrupted
		}
		return exitFailure
	}
	_, _ = fmt.Fprintf(stderr, "tarai: %s (see \"%s --help\")\n", oneLine(err), cmd.CommandPath())
	return exitUsage
}

// A failure is an error that a command met while doing its work. Any other error is taken to be a mistake in
// the arguments.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// An exitStatus is the error of a command that has already printed its own message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// An errorList wraps the result of errors.Join, so that run prints each error on its own line.
type errorList struct{ error }

func (l errorList) each() []error {
	if joined, ok := l.error.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	return []error{l.error}
}

var errInterrupted = errors.New("interrupted")

// action turns work into a command's RunE, whose errors are failures. Arguments are checked earlier, in Args
// and PreRunE.
func action(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := work(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// oneLine returns an error's text as one printable line. Cobra's suggestions span several lines, and file
// names may contain any character.
func oneLine(err error) string {
	return terminal.Escape(strings.Join(strings.FieldsFunc(err.Error(), unicode.IsControl), " "))
}

// interruptible returns a context that the first SIGINT or SIGTERM cancels. A second signal ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
