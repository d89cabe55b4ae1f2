// Waterfall is an inductive theorem prover for a subset of ACL2. It proves subgoals in parallel.
//
// Usage:
//
//	waterfall [-workers N] [-timeout 10s] [-v] [-profile FILE | -trace FILE] FILE.lisp
//
// The exit code is 0 if every event was checked, 1 if any event failed or is unsupported, 2 if the file is
// empty, is not Lisp or cannot be read, and 130 on an interrupt.
//
// Package lisp reads the file, package book processes its events, and package prover proves the theorems. See
// docs/waterfall.md.
package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"time"

	"github.com/tarai/tarai/examples/profiled"
	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/sched"
)

const (
	exitProved      = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // so that a second Ctrl-C kills the process
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	complaints := log.New(stderr, "waterfall: ", 0)
	var opts book.Options
	flags := flag.NewFlagSet("waterfall", flag.ContinueOnError)
	flags.SetOutput(stderr)
	workers := flags.Int("workers", runtime.GOMAXPROCS(0), "prove with `N` workers")
	flags.DurationVar(&opts.Timeout, "timeout", 10*time.Second, "the limit for each file, event and proof; 0 for none")
	flags.BoolVar(&opts.KeepProofs, "v", false, "print the proof trees")
	flags.BoolVar(&opts.InOrder, "in-order", false, "prove one theorem at a time, with only its subgoals in parallel")
	flags.StringVar(&opts.SystemBooks, "system-books", os.Getenv("ACL2_SYSTEM_BOOKS"), "the `FOLDER` of :dir :system")
	flags.BoolVar(&opts.ProveIncluded, "prove-included", false, "prove the included books too")
	var files profiled.Files
	files.AddFlags(flags)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return exitProved
	case err != nil:
		return exitBadInput
	case flags.NArg() != 1:
		complaints.Print("usage: waterfall [-workers N] [-timeout 10s] [-v] FILE.lisp, with the file after the flags")
		return exitBadInput
	case *workers < 1 || opts.Timeout < 0:
		complaints.Print("usage: -workers is at least 1, and -timeout is not negative")
		return exitBadInput
	case files.Check() != nil:
		complaints.Print(files.Check())
		return exitBadInput
	}

	prove := func(ctx context.Context) (code int, _ error) {
		var unwritable error
		err := book.Run(ctx, flags.Arg(0), opts, func(r book.Report) {
			if r.Failed {
				code = exitFailed
			}
			if unwritable == nil {
				_, unwritable = io.WriteString(stdout, format(r, opts.KeepProofs))
			}
		})
		return code, errors.Join(err, unwritable)
	}
	code, err, unsaved := profiled.Run(ctx, files, func(ctx context.Context) (int, error) {
		return sched.Run(ctx, prove, sched.Workers(*workers))
	})
	switch {
	case unsaved != nil:
		complaints.Print(unsaved)
		return exitBadInput
	case ctx.Err() != nil:
		complaints.Print("interrupted")
		return exitInterrupted
	case errors.As(err, new(*book.ReadError)):
		complaints.Print(err)
		return exitBadInput
	case err != nil:
		complaints.Print(err)
		return exitFailed
	}
	return code
}
