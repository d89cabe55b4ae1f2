package profile

import (
	"slices"
	"time"
)

// A summary has parallelism inside it. So a worker that finds no ready strand helps with a summary that is
// running, and stays until the summary ends.

// timeOn returns how long s takes on the given number of workers.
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

// waiting returns the total of the shares' Waiting. s may be nil.
func (s *Summary) waiting() (sum time.Duration) {
	if s != nil {
		for _, share := range s.Shares {
			sum += share.Waiting
		}
	}
	return sum
}

// summaryHelp is the part of a simulation that lets idle workers help with summaries.
type summaryHelp struct {
	wantHelp []int         // summaries that may have room for a helper
	helpers  map[int][]int // the workers that help with each running summary
}

// noteStart is called when strand i starts.
func (h *summaryHelp) noteStart(i int, s *Strand) {
	if s.Summary != nil && s.width() > 1 {
		h.wantHelp = append(h.wantHelp, i)
	}
}

// releaseHelpers appends the helpers of strand i to idle.
func (h *summaryHelp) releaseHelpers(i int, idle []int) []int {
	idle = append(idle, h.helpers[i]...)
	delete(h.helpers, i)
	return idle
}

// helpSummaries shares the idle workers among the running summaries, in turn.
func (s *simulation) helpSummaries() {
	h := &s.help
	for len(s.idle) > 0 && len(h.wantHelp) > 0 {
		i, share := h.wantHelp[0], max(len(s.idle)/len(h.wantHelp), 1)
		h.wantHelp = h.wantHelp[1:]
		if joined := s.addHelpers(i, s.idle[len(s.idle)-share:]); joined > 0 {
			s.idle = s.idle[:len(s.idle)-joined]
			if len(h.helpers[i])+1 < s.strands[i].width() {
				h.wantHelp = append(h.wantHelp, i)
			}
		}
	}
}

// helpSummaryBefore makes worker help with a summary to the left of strand, and reports whether there was one.
// The forks inside a summary are not in the queue, so wasted work would otherwise take the workers that they
// should get. A summary that ends within a time slice is passed over, because none of its forks would become
// eligible.
func (s *simulation) helpSummaryBefore(strand, worker int) bool {
	h := &s.help
	for k := 0; k < len(h.wantHelp); {
		switch i := h.wantHelp[k]; {
		case s.progress[i].ends-s.now >= s.leftmost.sliceLength() && i < strand && s.addHelpers(i, []int{worker}) > 0:
			return true
		case s.progress[i].stage == running:
			k++
		default:
			h.wantHelp = slices.Delete(h.wantHelp, k, k+1)
		}
	}
	return false
}

// addHelpers makes workers help with the summary i, as many as would shorten it, from the end of the list. It
// returns how many it took.
func (s *simulation) addHelpers(i int, workers []int) int {
	h, strand, p := &s.help, &s.strands[i], &s.progress[i]
	if p.stage != running {
		return 0
	}
	had := len(h.helpers[i]) + 1
	more := min(len(workers), strand.width()-had)
	left := time.Duration(float64(p.ends-s.now) * ratio(strand.timeOn(had+more), strand.timeOn(had)))
	ends := max(s.now+left+1, p.began+strand.Summary.Span)
	if ends >= p.ends {
		return 0
	}
	if h.helpers == nil {
		h.helpers = map[int][]int{}
	}
	h.helpers[i] = append(h.helpers[i], workers[len(workers)-more:]...)
	s.endAt(i, ends)
	return more
}
