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

// player is the process of one contender: see serve for what it speaks.
type player struct {
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Reader
	want  int
	units int
}

func startPlayer(cmd *exec.Cmd, want, units int) (*player, error) {
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &player{cmd, in, bufio.NewReader(out), want, units}, cmd.Start()
}

// play has the contender take one turn, and returns its mean measure for a unit.
func (p *player) play(turn time.Duration) (float64, error) {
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

// stop ends the process. If that had failed, play has said so.
func (p *player) stop() {
	_ = p.in.Close()
	_ = p.cmd.Wait()
}
