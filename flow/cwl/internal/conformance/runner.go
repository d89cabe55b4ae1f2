package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A runner runs tests with a CWL implementation.
type runner struct {
	command   []string
	timeLimit time.Duration
	keep      bool // the folders of tests that do not pass stay
}

// An outcome is how a test ended.
type outcome int

const (
	passed outcome = iota
	failed
	unsupported
	leftOut
	outcomeCount
)

// A result is the outcome of a test, with what explains it.
type result struct {
	outcome outcome
	cause   error
	command []string
	stderr  string
	elapsed time.Duration
}

// unsupportedStatus is the exit status of a runner that does not support a requirement.
const unsupportedStatus = 33

func (r *runner) run(ctx context.Context, t test) (res result) {
	folder, err := os.MkdirTemp("", "conformance-")
	if err != nil {
		return result{outcome: failed, cause: err}
	}
	defer func() {
		if !r.keep || res.outcome == passed {
			_ = os.RemoveAll(folder) // a container may leave files that belong to another user
		}
	}()
	outdir := filepath.Join(folder, "out")
	if err := os.Mkdir(outdir, 0o750); err != nil {
		return result{outcome: failed, cause: err}
	}
	res.command = slices.Concat(r.command, []string{"--outdir=" + outdir, "--quiet", t.Tool})
	if t.Job != "" {
		res.command = append(res.command, t.Job)
	}

	ctx, cancel := context.WithTimeout(ctx, r.timeLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, res.command[0], res.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder, &stdout, &stderr
	// An interrupt lets the runner stop its tools. It is killed if it has not ended after the delay.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	start := time.Now()
	err = cmd.Run()
	res.elapsed, res.stderr = time.Since(start), stderr.String()

	switch status := cmd.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		res.cause = fmt.Errorf("it ran for more than %v", r.timeLimit)
	case status == unsupportedStatus:
		res.outcome, res.cause = unsupported, errors.New("the runner does not support a requirement")
		return res
	case status < 0 || status > 0 && strings.Contains(res.stderr, "\ngoroutine "):
		res.cause = fmt.Errorf("the runner crashed: %w", err)
	case t.ShouldFail && status == 0:
		res.cause = errors.New("the runner succeeded, but should have failed")
	case t.ShouldFail:
	case err != nil:
		res.cause = fmt.Errorf("the runner failed: %w", err)
	default:
		res.cause = checkOutput(t.Output, stdout.Bytes())
	}
	if res.cause != nil {
		res.outcome = failed
	}
	return res
}

func checkOutput(want any, stdout []byte) error {
	if len(bytes.TrimSpace(stdout)) == 0 {
		stdout = []byte("{}")
	}
	got, err := value.ParseJSON(stdout)
	if err != nil {
		return fmt.Errorf("the output %.200q is not JSON: %w", stdout, err)
	}
	return compare("output", want, got)
}
