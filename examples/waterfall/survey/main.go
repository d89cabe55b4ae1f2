// Survey runs the waterfall over ACL2's community books, and counts the theorems and the books that it proves.
//
// Usage:
//
//	survey [-prover PATH] [-certs FOLDER] [-including N | -every] [-j N] [-timeout 10s] [-out FOLDER] [-speed N] FOLDER
//
// It tries each book of fewer than 450 lines that includes no other or, with -including, a random sample of those that
// do. With -every it tries all books, but each only until its first failure. A book is a file that has a certificate,
// as those in Debian's acl2-books-certs. Each gets a process with one worker.
//
// With -speed it then times the longest books that pass: serially, in parallel, on simulated cores, and in ACL2.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/tarai/tarai/par"
	"github.com/tarai/tarai/sched"
)

type survey struct {
	prover, books, certs, out string
	including, jobs           int
	longest, rounds           int
	every                     bool
	timeout                   time.Duration
}

func main() {
	log.SetFlags(0)
	var s survey
	flag.StringVar(&s.prover, "prover", "waterfall", "the `PATH` of the prover")
	flag.StringVar(&s.certs, "certs", "", "the `FOLDER` of the certificates (default that of the books)")
	flag.IntVar(&s.including, "including", 0, "try `N` random books that include others")
	flag.BoolVar(&s.every, "every", false, "try every book, until its first failure")
	flag.IntVar(&s.jobs, "j", runtime.GOMAXPROCS(0), "try `N` books at once")
	flag.DurationVar(&s.timeout, "timeout", 10*time.Second, "the limit for each event")
	flag.StringVar(&s.out, "out", "", "save what the prover prints for each book in `FOLDER`")
	flag.IntVar(&s.longest, "speed", 0, "also time the `N` longest books that pass")
	flag.IntVar(&s.rounds, "rounds", 5, "time each of those `N` times")
	flag.Parse()
	if s.books = flag.Arg(0); flag.NArg() != 1 || s.jobs < 1 || s.rounds < 1 || s.including < 0 || s.longest < 0 ||
		s.every && s.including > 0 {
		log.Print("usage: survey [flags] FOLDER, where FOLDER holds the community books")
		flag.PrintDefaults()
		os.Exit(2)
	}
	books, err := s.choose()
	if err != nil {
		log.Fatal("survey: ", err)
	}
	results, err := par.Map(sched.Limit(context.Background(), s.jobs), books, s.try)
	if err != nil {
		log.Fatal("survey: ", err)
	}
	fmt.Print(summarise(results))
	if s.longest > 0 {
		if err := s.timeLongest(context.Background(), results, os.Stdout); err != nil {
			log.Fatal("survey: ", err)
		}
	}
}

// try runs the prover on one book.
func (s *survey) try(ctx context.Context, b book) (result, error) {
	path := filepath.Join(s.books, b.path)
	cmd := exec.CommandContext(ctx, s.prover, "-workers", "1", "-in-order", "-timeout", s.timeout.String(), path)
	cmd.Env = append(os.Environ(), "ACL2_SYSTEM_BOOKS="+s.books)
	var printed transcript
	if cmd.Stdout, cmd.Stderr = &printed, &printed; s.every {
		printed.atFailure = func() { _ = cmd.Process.Kill() } // it may have exited already
	}
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return result{}, err
	}
	r := newResult(b, string(printed.text), err == nil)
	r.took = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if s.out == "" {
		return r, nil
	}
	saved := filepath.Join(s.out, b.path+".txt")
	return r, errors.Join(os.MkdirAll(filepath.Dir(saved), 0o777), os.WriteFile(saved, printed.text, 0o666))
}

// A transcript collects what the prover prints.
type transcript struct {
	text      []byte
	atFailure func() // if not nil, it is called when a failure is printed
}

func (t *transcript) Write(p []byte) (int, error) {
	if t.text = append(t.text, p...); t.atFailure != nil && firstFailure(string(p)) != "" {
		t.atFailure()
	}
	return len(p), nil
}
