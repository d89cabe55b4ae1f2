package recipe

import "math"

// A step's progress is the depth of the failure that blocks it. A step that no failure blocks has one of
// these higher values.
const (
	unhindered = math.MaxInt - 1 // it has yet to run
	done       = math.MaxInt     // it has succeeded
)

// A retryPlanner decides which failures of earlier runs to try again.
//
// A failure is also how a recipe expresses "if". Repeating such a test is dangerous: the branch that was
// taken may have deleted the files that it tested, and then the other branch would start too. So a failure is
// retried only if a final stage depends on it. Of several branches that could give a token, only those that
// made the most progress are retried.
type retryPlanner struct {
	*history
	chunks     int
	progressOf map[step]int  // caches progress
	toRetry    map[step]bool // the steps on the branches to retry
}

// retries returns a set of steps. A step that failed in an earlier run is tried again if it is in the set.
func (h *history) retries(stages []*stage) map[step]bool {
	if len(h.records) == 0 {
		return nil
	}
	v := retryPlanner{history: h, chunks: h.chunksOf(stages), progressOf: map[step]int{}, toRetry: map[step]bool{}}
	for _, s := range stages {
		switch {
		case !s.final():
		case s.role == roleChunk:
			for n := range v.chunks {
				v.markForRetry(step{s, n})
			}
		default:
			v.markForRetry(step{s, 0})
		}
	}
	return v.toRetry
}

// chunksOf returns the number of chunks that the count printed. If the count has not succeeded, it returns 1,
// and that chunk represents all.
func (h *history) chunksOf(stages []*stage) int {
	for _, s := range stages {
		if s.role == roleCount {
			if m, known := h.records[step{s, 0}.key()]; known && !m.Failed {
				return m.Chunks
			}
		}
	}
	return 1
}

func (v *retryPlanner) chunkCount() int { return v.chunks }

// markForRetry adds s to the set unless it has succeeded, and then the most advanced producers of its tokens.
func (v *retryPlanner) markForRetry(s step) {
	if v.toRetry[s] || v.progress(s) == done {
		return
	}
	v.toRetry[s] = true
	for wanted := range s.wants(v.chunkCount) {
		best := v.furthest(s, wanted)
		for _, producer := range s.producers[wanted.token] {
			if producer := (step{producer, wanted.chunk}); v.progress(producer) == best {
				v.markForRetry(producer)
			}
		}
	}
}

// progress returns the progress of s. For a step that has not run, that is the least progress among its
// tokens.
func (v *retryPlanner) progress(s step) int {
	far, seen := v.progressOf[s]
	if seen {
		return far
	}
	switch m, known := v.records[s.key()]; {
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
	v.progressOf[s] = far
	return far
}

// furthest returns the greatest progress among the producers of a token.
func (v *retryPlanner) furthest(consumer step, wanted tokenInstance) (far int) {
	for _, producer := range consumer.producers[wanted.token] {
		far = max(far, v.progress(step{producer, wanted.chunk}))
	}
	return far
}
