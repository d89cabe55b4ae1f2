// Tarai is the command that goes with the library.
//
//	tarai profile FILE    summarise a saved profile, and write its page
//	tarai serve           run a server for pools that span processes
//	tarai run RECIPE NAME...  run a recipe for each name
//	tarai worker          run the commands of workflows on a cluster
//	tarai why FILE        show what made a file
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
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/tarai/tarai/vet"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Ctrl-C is not caught, so it ends the process at once, even in the middle of a read or a
// simulation. A command that has something to shut down must catch it for itself.
func main() {
	if calledByGoVet(os.Args[1:]) {
		unitchecker.Main(vet.Analyzer)
	}
	os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "tarai",
		Short:         "Tools for programs that use Tarai",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(profileCommand(), serveCommand(), runCommand(), workerCommand(), whyCommand(), vetCommand())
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
		faults := []error{err}
		if several, ok := errors.AsType[lines](err); ok {
			faults = several.each()
		}
		for _, fault := range faults {
			_, _ = fmt.Fprintf(stderr, "tarai: %s\n", oneLine(fault))
		}
		if errors.Is(err, errInterrupted) {
			return exitInterrupted
		}
		return exitFailure
	}
	_, _ = fmt.Fprintf(stderr, "tarai: %s (see \"%s --help\")\n", oneLine(err), cmd.CommandPath())
	return exitUsage
}

// A failure is an error in a command's work. Any other error is in its arguments.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// An exitStatus ends a command that has already said what is wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// lines is joined errors that are to be printed one to a line.
type lines struct{ error }

func (l lines) each() []error {
	if joined, ok := l.error.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	return []error{l.error}
}

var errInterrupted = errors.New("interrupted")

// action makes a command's RunE. Arguments are checked before it, in Args and PreRunE.
func action(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := work(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// oneLine is for cobra's suggestions, which take several, and for odd names of files.
func oneLine(err error) string {
	return defused(strings.Join(strings.FieldsFunc(err.Error(), unicode.IsControl), " "))
}

// defused spells out whatever in a text could command a terminal, but for newlines and tabs.
func defused(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
