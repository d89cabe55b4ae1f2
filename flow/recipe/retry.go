package recipe

import "math"

// How far a step has got, if no failure stands in its way. Otherwise it is the depth of that failure.
const (
	unhindered = math.MaxInt - 1
	done       = math.MaxInt
)

// A survey finds which failures of earlier runs to try again.
//
// A failure is also how a recipe says "if", and a test that is made again after the branch that
// was taken has deleted its files may come out otherwise, and start the wrong branch too. So a
// failure is tried again only if a final stage waits for it, and of several branches that could
// give a token, only in those that got furthest.
type survey struct {
	*history
	chunks  int
	reached map[step]int
	pursued map[step]bool
}

// retries returns a set whose failed steps are to run again.
func (h *history) retries(stages []*stage) map[step]bool {
	if len(h.marks) == 0 {
		return nil
	}
	v := survey{history: h, chunks: h.chunksOf(stages), reached: map[step]int{}, pursued: map[step]bool{}}
	for _, s := range stages {
		switch {
		case !s.final():
		case s.role == chunk:
			for n := range v.chunks {
				v.pursue(step{s, n})
			}
		default:
			v.pursue(step{s, 0})
		}
	}
	return v.pursued
}

// chunksOf returns what the count printed. Until it has, one chunk stands for all.
func (h *history) chunksOf(stages []*stage) int {
	for _, s := range stages {
		if s.role == counts {
			if m, known := h.marks[step{s, 0}.key()]; known && !m.Failed {
				return m.Chunks
			}
		}
	}
	return 1
}

func (v *survey) chunkCount() int { return v.chunks }

func (v *survey) pursue(s step) {
	if v.pursued[s] || v.reach(s) == done {
		return
	}
	v.pursued[s] = true
	for wanted := range s.wants(v.chunkCount) {
		best := v.furthest(s, wanted)
		for _, giver := range s.givers[wanted.token] {
			if giver := (step{giver, wanted.chunk}); v.reach(giver) == best {
				v.pursue(giver)
			}
		}
	}
}

// reach returns how far s has got: no further than the most backward of its tokens.
func (v *survey) reach(s step) int {
	far, seen := v.reached[s]
	if seen {
		return far
	}
	switch m, known := v.marks[s.key()]; {
	case known && m.Failed:
		far = s.depth
	case known:
		far = done
	default:
		far = unhindered
		for wanted := range s.wants(v.chunkCount) {
			far = min(far, v.furthest(s, wanted))
		}
	}
	v.reached[s] = far
	return far
}

// furthest returns how far the best of a token's givers has got.
func (v *survey) furthest(taker step, wanted slot) (far int) {
	for _, giver := range taker.givers[wanted.token] {
		far = max(far, v.reach(step{giver, wanted.chunk}))
	}
	return far
}
