package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// A process is the parent's handle on the process of one contender. serveTurns describes the protocol.
type process struct {
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Reader
	want  int // the right answer
	units int // the units of work in one repetition
}

func startProcess(cmd *exec.Cmd, want, units int) (*process, error) {
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{cmd, in, bufio.NewReader(out), want, units}, cmd.Start()
}

// takeTurn has the contender take one turn, checks its answers, and returns its mean value for one unit of
// work.
func (p *process) takeTurn(turn time.Duration) (float64, error) {
	if _, err := fmt.Fprintln(p.in, int64(turn)); err != nil {
		return 0, err
	}
	reply, err := p.out.ReadString('\n')
	if err != nil {
		return 0, fmt.Errorf("ended without an answer: %w", err)
	}
	fields := strings.Fields(reply)
	if len(fields) == 0 || len(fields)%2 != 0 {
		return 0, fmt.Errorf("bad reply %q", reply)
	}
	var sum float64
	for i := 0; i < len(fields); i += 2 {
		if fields[i+1] != strconv.Itoa(p.want) {
			return 0, wrongAnswer(fields[i+1], p.want)
		}
		value, err := strconv.ParseFloat(fields[i], 64)
		if err != nil {
			return 0, err
		}
		sum += value
	}
	return sum / float64(len(fields)/2) / float64(p.units), nil
}

func wrongAnswer(got any, want int) error {
	return fmt.Errorf("wrong answer: got %v, want %d", got, want)
}

// stop ends the process. It ignores errors, since takeTurn has already reported any failure that matters.
func (p *process) stop() {
	_ = p.in.Close()
	_ = p.cmd.Wait()
}
