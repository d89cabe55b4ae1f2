package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// calledByGoVet reports whether the arguments are those that go vet gives its tool: one of two
// questions about the tool, or flags followed by the file that describes a package.
func calledByGoVet(args []string) bool {
	if slices.Equal(args, []string{"-V=full"}) || slices.Equal(args, []string{"-flags"}) {
		return true
	}
	return len(args) > 0 && strings.HasSuffix(args[len(args)-1], "vet.cfg") && (len(args) == 1 || strings.HasPrefix(args[0], "-"))
}

func vetCommand() *cobra.Command {
	var fix, diff bool
	cmd := &cobra.Command{
		Use:   "vet [-fix | -diff] [flags of go vet] [PACKAGES]",
		Short: "Find operands that use the wrong context, and lost futures",
		Long: `Vet reports an operand that uses a captured or stored context in place of its own, and a future that is
neither read nor aborted. It runs "go vet" with this program as the tool, so it checks test files too, and
takes the same packages and flags, such as -tags and -json. It exits with 1 if it reports anything.

Where the code is meant, say why in a comment that begins with //tarai:ignore, on its line or the line above.`,
		Example: "  tarai vet ./...\n  tarai vet -diff -tags integration ./server",
		// The flags have one dash, as the go command's do, and most of them are passed on to go vet.
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			var rest []string
			for _, arg := range args {
				name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
				if !strings.HasPrefix(arg, "-") || name != "h" && cmd.Flags().Lookup(name) == nil {
					rest = append(rest, arg)
				} else if err := cmd.Flags().Parse([]string{longFlag(arg)}); err != nil {
					return err
				}
			}
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			if diff {
				return goVet(cmd, rest, "-fix", "-diff")
			}
			if fix {
				if err := goVet(cmd, rest, "-fix"); err != nil {
					return err
				}
			}
			return goVet(cmd, rest) // also after -fix, which does not report what it cannot fix
		},
	}
	cmd.Flags().BoolVar(&fix, "fix", false, "apply the suggested fixes, and report what is left")
	cmd.Flags().BoolVar(&diff, "diff", false, "print the suggested fixes as a diff, and change nothing")
	return cmd
}

// longFlag rewrites a flag with two dashes, as cobra expects.
func longFlag(arg string) string {
	if arg == "-h" {
		return arg
	}
	return "--" + strings.TrimLeft(arg, "-")
}

// goVet runs go vet with this program as its tool.
func goVet(cmd *cobra.Command, args []string, flags ...string) error {
	self, err := os.Executable()
	if err != nil {
		return failure{err}
	}
	first := 0 // go wants -C before any other flag
	if len(args) > 1 && args[0] == "-C" {
		first = 2
	} else if len(args) > 0 && strings.HasPrefix(args[0], "-C=") {
		first = 1
	}
	vet := exec.CommandContext(cmd.Context(), "go", slices.Concat([]string{"vet"}, args[:first], []string{"-vettool=" + self}, flags, args[first:])...)
	vet.Stdout, vet.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	err = vet.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exitStatus(exit.ExitCode())
	} else if err != nil {
		return failure{fmt.Errorf("running go vet: %w", err)}
	}
	return nil
}
