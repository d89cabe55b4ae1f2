// Prove is a theorem prover for first-order logic that searches on every core.
//
// Usage:
//
//	prove [-engine auto|tableau|roo|sld] [-workers N] [-timeout 10s] [-memory SIZE] [-depth N]
//	      [-profile FILE | -trace FILE] FILE
//
// FILE is a problem in TPTP's cnf or fof language. Prove looks for included files beside FILE, and then under
// $TPTP. The exit code is 0 if the problem is proved or disproved, 1 if it is neither or a list of answers may
// be incomplete, 2 for bad input, and 130 on an interrupt.
//
// Package prover connects the parts. The engines are the packages tableau, roo and sld, and the proof checkers
// are proof and derivation. See docs/prover.md for how they work.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math"
	"os"
	"os/signal"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/tarai/tarai/examples/logic/tptp"
	"github.com/tarai/tarai/examples/profiled"
	"github.com/tarai/tarai/examples/prove/prover"
	"github.com/tarai/tarai/examples/prove/sld"
)

const (
	exitSettled     = 0
	exitUnsettled   = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := run(ctx, os.Args[1:], console{os.Stdout, os.Stderr, term.IsTerminal(int(os.Stderr.Fd()))})
	stop()
	os.Exit(code)
}

type console struct {
	stdout, stderr io.Writer
	isTerminal     bool // whether stderr is a terminal
}

func run(ctx context.Context, args []string, c console) int {
	var files profiled.Files
	path, opts, err := parseFlags(args, c.stderr, &files)
	if errors.Is(err, flag.ErrHelp) {
		return exitSettled
	} else if err != nil {
		return exitBadInput
	}

	meter := progressLine{out: c.stderr, began: time.Now()}
	if c.isTerminal {
		opts.Progress, opts.RooProgress = meter.update, meter.updateRoo
	}
	outcome, err, unsaved := profiled.Run(ctx, files, func(ctx context.Context) (prover.Outcome, error) { return prover.Prove(ctx, path, opts) })
	meter.erase()

	complaints := log.New(c.stderr, "prove: ", 0)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		complaints.Print(printable(err.Error()))
		return exitBadInput
	}
	if _, err := io.WriteString(c.stdout, report(path, opts, outcome)); err != nil {
		complaints.Print(err)
		return exitUnsettled
	}
	switch {
	case unsaved != nil:
		complaints.Print(printable(unsaved.Error()))
		return exitBadInput
	case err == nil && !lacksAnswers(outcome.SLD, opts):
		return exitSettled
	case outcome.Status == prover.Timeout:
		complaints.Printf("no answer within %v; -timeout sets the limit", opts.Timeout)
		return exitUnsettled
	case ctx.Err() != nil:
		complaints.Print("interrupted")
		return exitInterrupted
	case err == nil:
		complaints.Printf("the list of answers may be incomplete: %s", outcome.SLD.Reason)
		return exitUnsettled
	}
	complaints.Print(printable(err.Error()))
	if outcome.Status == prover.GaveUp && !errors.Is(err, tptp.ErrTooLarge) {
		return exitUnsettled
	}
	return exitBadInput
}

// lacksAnswers reports whether a list of answers was cut short by any limit other than a depth that the user
// chose.
func lacksAnswers(r sld.Result, opts prover.Options) bool {
	return len(r.Answers) > 0 && !r.Complete && (opts.MaxDepth == 0 || !r.CompleteToDepth)
}

// parseFlags parses the command line. It prints any error on stderr, followed by the usage.
func parseFlags(args []string, stderr io.Writer, files *profiled.Files) (path string, opts prover.Options, err error) {
	flags := flag.NewFlagSet("prove", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.TextVar(&opts.Engine, "engine", prover.Auto,
		"the `name` of the search: tableau, roo, sld, or auto to race the first two; -profile makes tableau the default")
	flags.IntVar(&opts.Workers, "workers", runtime.GOMAXPROCS(0), "search with `N` workers")
	flags.DurationVar(&opts.Timeout, "timeout", 10*time.Second, "stop after this long, or never if it is 0")
	flags.Func("memory", "let roo or sld keep this `size` of clauses (default 1GiB for roo, 512MiB for sld)", func(text string) error {
		size, err := humanize.ParseBytes(text)
		if err != nil || size == 0 || size > math.MaxInt64 {
			return errors.New("give a size such as 500MB or 4GiB")
		}
		opts.Memory = int64(size)
		return nil
	})
	flags.IntVar(&opts.MaxDepth, "depth", 0, "have sld cut terms nested more than `N` deep (default, for a question: 1000 more than the problem's)")
	files.AddFlags(flags)
	flags.Usage = func() {
		_, _ = fmt.Fprint(stderr, "usage: prove [flags] FILE\n\n"+
			"FILE is a TPTP problem in cnf or fof. Includes are looked for beside it, then under $TPTP.\n\n")
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		return "", opts, err
	}
	switch {
	case flags.NArg() != 1:
		err = errors.New("give one problem file, after any flags")
	case opts.Workers < 1:
		err = errors.New("-workers must be at least 1")
	case opts.Timeout < 0:
		err = errors.New("-timeout must not be negative")
	case opts.MaxDepth < 0:
		err = errors.New("-depth must not be negative")
	case opts.MaxDepth > 0 && opts.Engine != prover.SLD:
		err = errors.New("-depth is for -engine sld")
	default:
		err = files.Check()
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, err)
		flags.Usage()
	}
	chosen := false
	flags.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == "engine" })
	if files.Profile != "" && !chosen {
		opts.Engine = prover.Tableau // a race does different work on each run, so its profile would not be repeatable
	}
	opts.Library = os.Getenv("TPTP")
	return flags.Arg(0), opts, err
}
