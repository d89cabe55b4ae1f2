package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"time"
)

// A contender is a variant or a native peer, on a number of processors. For a native peer, 0 processors means
// the plain serial program in its language.
type contender struct {
	name  string
	procs int
}

// results holds each contender's measured value for one unit of work, round by round. The value is in
// nanoseconds, unless the contender reports a count.
type results map[contender][]float64

// runRounds has the contenders take turns at w, after one turn each to warm up. It leaves out the native peers
// that were not built.
func (b *bench) runRounds(w *workload, rounds int, contenders ...contender) (results, error) {
	var order []contender
	processes := map[contender]*process{}
	answers := map[int]int{}
	fail := func(c contender, err error) error {
		return fmt.Errorf("%s, %s on %d: %w", w.name, c.name, c.procs, err)
	}
	for _, c := range contenders {
		if _, built := b.native(c.name); processes[c] != nil || !built && slices.Contains(allNatives, c.name) {
			continue
		}
		p, err := b.startContender(w, c, answers)
		if err != nil {
			return nil, fail(c, err)
		}
		defer p.stop()
		if _, err := p.takeTurn(b.warmUp(c)); err != nil {
			return nil, fail(c, err)
		}
		order, processes[c] = append(order, c), p
	}
	r := results{}
	for range rounds {
		for _, c := range order {
			value, err := processes[c].takeTurn(b.turn)
			if err != nil {
				return nil, fail(c, err)
			}
			r[c] = append(r[c], value)
		}
		slices.Reverse(order) // so that a steady drift favours nobody
	}
	return r, nil
}

// startContender starts c's process. answers caches the right answer for each size.
func (b *bench) startContender(w *workload, c contender, answers map[int]int) (*process, error) {
	n := w.full
	if f, _ := w.variant(c.name); b.tiny {
		n = w.tiny
	} else if f.slow {
		n = w.small
	}
	if _, known := answers[n]; !known {
		_, want, err := w.variants[0].setUp(n, w.grain).run(context.Background())
		if err != nil {
			return nil, err
		}
		answers[n] = want
		if !b.tiny {
			debug.FreeOSMemory() // collect here, and not during a contender's turn
		}
	}
	units := n
	if w.units != nil {
		units = w.units(n)
	}
	args := []string{w.name, strconv.Itoa(n), strconv.Itoa(w.grain), strconv.Itoa(c.procs)}
	if peer, ok := b.native(c.name); ok {
		argv := append(peer.command(peer.dir, c.procs), args...)
		return startProcess(exec.Command(argv[0], argv[1:]...), answers[n], units)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, append([]string{c.name}, args...)...)
	cmd.Env = append(os.Environ(), contenderVar+"=1")
	return startProcess(cmd, answers[n], units)
}

func (b *bench) warmUp(c contender) time.Duration {
	if c.name == forkJoin && !b.tiny {
		return 400 * time.Millisecond // for the just-in-time compiler
	}
	return b.turn
}

// ratio is the median over the rounds of a's value divided by b's.
func (r results) ratio(a, b contender) float64 {
	ratios := make([]float64, len(r[a]))
	for i := range ratios {
		ratios[i] = r[a][i] / r[b][i]
	}
	return median(ratios)
}

func median(xs []float64) float64 {
	s := slices.Sorted(slices.Values(xs))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}
