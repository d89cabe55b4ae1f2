// Conformance runs a conformance suite of the Common Workflow Language.
//
// Usage:
//
//	go run ./flow/cwl/internal/conformance [flags] SUITE_FOLDER [ARGUMENT...]
//
// SUITE_FOLDER is a copy of the standard's repository for v1.0, v1.1 or v1.2. The arguments after it, such as
// --no-container, go to the runner. Outputs are compared by the rules of cwltest, the standard's own test driver.
//
// Tests that need the network are left out unless -network is given. They and the tests that need a container are
// counted apart. The exit status is 1 if a test fails, or if one that needs no container is unsupported.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"mvdan.cc/sh/v3/shell"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "conformance:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	var r runner
	var s selection
	flags := flag.NewFlagSet("conformance [flags] SUITE_FOLDER [ARGUMENT...]", flag.ContinueOnError)
	command := flags.String("runner", "tarai cwl", "the `command` that runs a CWL document")
	jobs := flags.Int("j", runtime.GOMAXPROCS(0), "how many tests run at once")
	network := flags.Bool("network", false, "run the tests that need the network too")
	verbose := flags.Bool("v", false, "print a line for each test that passes too")
	flags.DurationVar(&r.timeLimit, "timeout", 2*time.Minute, "the time limit of each test")
	flags.BoolVar(&r.keep, "keep", false, "keep the working folders of the tests that do not pass")
	flags.Func("id", "run only the tests with these `ids`, separated by commas", addTo(&s.ids))
	flags.Func("tag", "run only the tests with one of these `tags`", addTo(&s.tags))
	flags.Func("skip", "do not run the tests with one of these ids or `tags`", addTo(&s.skipped))
	if err := flags.Parse(args); err != nil {
		return err
	} else if flags.NArg() == 0 || *jobs < 1 {
		flags.Usage()
		return errors.New("it needs a suite's folder, and -j must be at least 1")
	}
	tests, err := readSuite(flags.Arg(0))
	if err != nil {
		return err
	} else if tests, err = s.filter(tests); err != nil {
		return err
	} else if r.command, err = findCommand(*command); err != nil {
		return err
	}
	r.command = append(r.command, flags.Args()[1:]...)

	summary := &report{out: out, verbose: *verbose}
	var group errgroup.Group
	group.SetLimit(*jobs)
	for _, t := range tests {
		group.Go(func() error {
			if t.needs == needsNetwork && !*network {
				summary.add(t, result{outcome: leftOut})
			} else if res := r.run(ctx, t); ctx.Err() == nil {
				summary.add(t, res)
			}
			return ctx.Err()
		})
	}
	interrupted := group.Wait()
	return errors.Join(interrupted, summary.finish())
}

// findCommand splits a command into words, and makes the first absolute, as each test runs in its own folder.
func findCommand(command string) ([]string, error) {
	words, err := shell.Fields(command, nil)
	if err != nil || len(words) == 0 {
		return nil, errors.Join(fmt.Errorf("the runner %q is not a command", command), err)
	} else if words[0], err = exec.LookPath(words[0]); err != nil {
		return nil, err
	}
	words[0], err = filepath.Abs(words[0])
	return words, err
}

// A selection says which tests to run.
type selection struct{ ids, tags, skipped names }

func (s selection) filter(tests []test) ([]test, error) {
	for _, name := range slices.Concat(s.ids, s.tags, s.skipped) {
		if !slices.ContainsFunc(tests, names{name}.match) {
			return nil, fmt.Errorf("no test has the id or the tag %q", name)
		}
	}
	return slices.DeleteFunc(tests, func(t test) bool {
		return s.ids != nil && !slices.Contains(s.ids, t.ID) || s.tags != nil && !s.tags.match(t) || s.skipped.match(t)
	}), nil
}

// names are ids or tags.
type names []string

// addTo returns the function of a flag that adds to n.
func addTo(n *names) func(string) error {
	return func(list string) error {
		*n = append(*n, strings.Split(list, ",")...)
		return nil
	}
}

func (n names) match(t test) bool {
	return slices.ContainsFunc(n, func(name string) bool { return name == t.ID || slices.Contains(t.Tags, name) })
}
