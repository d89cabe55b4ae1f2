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

// entrant is a contender on so many processors. For a native one, none means the plain
// serial version in its language.
type entrant struct {
	name  string
	procs int
}

// results holds each entrant's measure for a unit of work, round by round.
type results map[entrant][]float64

// race has the entrants take turns at w. It leaves out the natives that were not built.
func (b *bench) race(w *workload, rounds int, entrants ...entrant) (results, error) {
	var field []entrant
	players := map[entrant]*player{}
	answers := map[int]int{}
	fail := func(e entrant, err error) error {
		return fmt.Errorf("%s, %s on %d: %w", w.name, e.name, e.procs, err)
	}
	for _, e := range entrants {
		if _, built := b.native(e.name); players[e] != nil || !built && slices.Contains(allNatives, e.name) {
			continue
		}
		p, err := b.enter(w, e, answers)
		if err != nil {
			return nil, fail(e, err)
		}
		defer p.stop()
		if _, err := p.play(b.warmUp(e)); err != nil {
			return nil, fail(e, err)
		}
		field, players[e] = append(field, e), p
	}
	r := results{}
	for range rounds {
		for _, e := range field {
			value, err := players[e].play(b.turn)
			if err != nil {
				return nil, fail(e, err)
			}
			r[e] = append(r[e], value)
		}
		slices.Reverse(field) // so that a steady drift favours nobody
	}
	return r, nil
}

// enter starts e's process. answers holds the right answers so far, by size.
func (b *bench) enter(w *workload, e entrant, answers map[int]int) (*player, error) {
	n := w.full
	if f, _ := w.form(e.name); b.tiny {
		n = w.tiny
	} else if f.slow {
		n = w.small
	}
	if _, known := answers[n]; !known {
		_, want, err := w.forms[0].setUp(n, w.grain).run(context.Background())
		if err != nil {
			return nil, err
		}
		answers[n] = want
		debug.FreeOSMemory() // now, and not during somebody's turn
	}
	units := n
	if w.units != nil {
		units = w.units(n)
	}
	args := []string{w.name, strconv.Itoa(n), strconv.Itoa(w.grain), strconv.Itoa(e.procs)}
	if peer, ok := b.native(e.name); ok {
		argv := append(peer.command(peer.dir, e.procs), args...)
		return startPlayer(exec.Command(argv[0], argv[1:]...), answers[n], units)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, append([]string{e.name}, args...)...)
	cmd.Env = append(os.Environ(), serveVar+"=1")
	return startPlayer(cmd, answers[n], units)
}

func (b *bench) warmUp(e entrant) time.Duration {
	if e.name == forkJoin && !b.tiny {
		return 400 * time.Millisecond // for the just-in-time compiler
	}
	return b.turn
}

// ratio is the median over the rounds of a's measure divided by b's.
func (r results) ratio(a, b entrant) float64 {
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
