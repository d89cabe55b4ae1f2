package profile

import "time"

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
		strand, p := &s.strands[i], &s.progress[i]
		if p.stage != running {
			continue
		}
		had := len(g.helpers[i]) + 1
		more := min(share, strand.width()-had)
		left := time.Duration(float64(p.ends-s.now) * ratio(strand.timeOn(had+more), strand.timeOn(had)))
		ends := max(s.now+left+1, p.began+strand.Summary.Span)
		if ends >= p.ends {
			continue
		}
		if g.helpers == nil {
			g.helpers = map[int][]int{}
		}
		stay := len(s.idle) - more
		g.helpers[i], s.idle = append(g.helpers[i], s.idle[stay:]...), s.idle[:stay]
		s.endAt(i, ends)
		if had+more < strand.width() {
			g.hiring = append(g.hiring, i)
		}
	}
}
