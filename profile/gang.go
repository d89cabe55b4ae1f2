package profile

import (
	"slices"
	"time"
)

// A summary has parallelism inside it, so workers that find nothing ready join one that
// is running, and stay until it ends.

// timeOn returns how long s takes a gang of workers.
func (s *Strand) timeOn(workers int) time.Duration {
	sum := s.Summary
	if sum == nil {
		return s.Cost
	}
	return max(sum.Serial+(s.Cost-sum.Serial+time.Duration(workers-1))/time.Duration(workers), sum.Span)
}

// width returns how many workers the summary s can use.
func (s *Strand) width() int {
	work, span := s.Cost-s.Summary.Serial, max(s.Summary.Span-s.Summary.Serial, 1)
	return int(min((work+span-1)/span, MaxWorkers))
}

func (s *Summary) waiting() (sum time.Duration) {
	if s != nil {
		for _, share := range s.Shares {
			sum += share.Waiting
		}
	}
	return sum
}

type gangs struct {
	hiring  []int         // summaries that may have room for a helper
	helpers map[int][]int // of each running summary that has any
}

func (g *gangs) found(i int, s *Strand) {
	if s.Summary != nil && s.width() > 1 {
		g.hiring = append(g.hiring, i)
	}
}

// disband adds the helpers of strand i to idle.
func (g *gangs) disband(i int, idle []int) []int {
	idle = append(idle, g.helpers[i]...)
	delete(g.helpers, i)
	return idle
}

// helpGangs shares the idle workers among the running summaries, in turn.
func (s *simulation) helpGangs() {
	g := &s.gangs
	for len(s.idle) > 0 && len(g.hiring) > 0 {
		i, share := g.hiring[0], max(len(s.idle)/len(g.hiring), 1)
		g.hiring = g.hiring[1:]
		if joined := s.joinGang(i, s.idle[len(s.idle)-share:]); joined > 0 {
			s.idle = s.idle[:len(s.idle)-joined]
			if len(g.helpers[i])+1 < s.strands[i].width() {
				g.hiring = append(g.hiring, i)
			}
		}
	}
}

// helpGangBefore has worker help a summary that is to the left of a strand, and reports whether there was one.
// The forks inside a summary are not in the queue, so they would otherwise lose their workers to waste. One that
// ends within a quantum has no fork that would ripen.
func (s *simulation) helpGangBefore(strand, worker int) bool {
	g := &s.gangs
	for k := 0; k < len(g.hiring); {
		switch i := g.hiring[k]; {
		case s.progress[i].ends-s.now >= s.leftmost.quantum() && i < strand && s.joinGang(i, []int{worker}) > 0:
			return true
		case s.progress[i].stage == running:
			k++
		default:
			g.hiring = slices.Delete(g.hiring, k, k+1)
		}
	}
	return false
}

// joinGang has as many of the last workers as would shorten the summary i help it, and returns how many that is.
func (s *simulation) joinGang(i int, workers []int) int {
	g, strand, p := &s.gangs, &s.strands[i], &s.progress[i]
	if p.stage != running {
		return 0
	}
	had := len(g.helpers[i]) + 1
	more := min(len(workers), strand.width()-had)
	left := time.Duration(float64(p.ends-s.now) * ratio(strand.timeOn(had+more), strand.timeOn(had)))
	ends := max(s.now+left+1, p.began+strand.Summary.Span)
	if ends >= p.ends {
		return 0
	}
	if g.helpers == nil {
		g.helpers = map[int][]int{}
	}
	g.helpers[i] = append(g.helpers[i], workers[len(workers)-more:]...)
	s.endAt(i, ends)
	return more
}
