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
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"time"

	"github.com/tarai/tarai/examples/profiled"
	"github.com/tarai/tarai/examples/waterfall/book"
	"github.com/tarai/tarai/examples/waterfall/lisp"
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
	flags.DurationVar(&opts.Timeout, "timeout", 10*time.Second, "the limit for reading the file, and for each theorem or definition; 0 for none")
	flags.BoolVar(&opts.KeepProofs, "v", false, "print the proof trees")
	var files profiled.Files
	files.AddFlags(flags)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return exitProved
	case err != nil:
		return exitBadInput
	case flags.NArg() != 1 || *workers < 1 || opts.Timeout < 0:
		complaints.Print("usage: waterfall [-workers N] [-timeout 10s] [-v] FILE.lisp, with N at least 1 and no negative time")
		return exitBadInput
	case files.Check() != nil:
		complaints.Print(files.Check())
		return exitBadInput
	}

	events, unreadable := readInTime(ctx, flags.Arg(0), opts.Timeout)
	prove := func(ctx context.Context) (code int, _ error) {
		var unwritable error
		err := book.Run(ctx, events, opts, func(r book.Report) {
			if r.Failed {
				code = exitFailed
			}
			if unwritable == nil {
				_, unwritable = io.WriteString(stdout, format(r, opts.KeepProofs))
			}
		})
		return code, errors.Join(err, unwritable)
	}
	code, err, unsaved := profiled.Run(ctx, files, func(ctx context.Context) (int, error) { return sched.Run(ctx, prove, sched.Workers(*workers)) })
	switch {
	case unsaved != nil:
		complaints.Print(unsaved)
		return exitBadInput
	case ctx.Err() != nil:
		complaints.Print("interrupted")
		return exitInterrupted
	case err != nil:
		complaints.Print(err)
		return exitFailed
	case errors.Is(unreadable, context.DeadlineExceeded):
		complaints.Printf("%s: out of time after %v, while reading it", flags.Arg(0), opts.Timeout)
		return exitFailed
	case unreadable != nil:
		complaints.Print(unreadable)
		return exitBadInput
	}
	return code
}

// readInTime is like readFile, but stops waiting at the time-out or when ctx ends, because a pipe may block
// forever.
func readInTime(ctx context.Context, path string, timeout time.Duration) ([]lisp.Form, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var events []lisp.Form
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		events, err = readFile(path)
	}()
	select {
	case <-done:
		return events, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// readFile returns the events of a book, up to the first error in its text.
func readFile(path string) ([]lisp.Form, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	events, err := lisp.Read(file)
	if err == nil && len(events) == 0 {
		err = errors.New("the book has no events")
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return events, err
}
