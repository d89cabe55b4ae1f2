package session

import "time"

// FlushDelays say how long children stay buffered while their handler is running.
//
// Children are flushed at once if their handler waits for an answer. But a handler can also wait for them in
// ways that the session cannot see, such as on a channel, and would then hang. So timers flush them too.
type FlushDelays struct {
	// Idle is how long a handler may put nothing before it is assumed to be waiting for its children. MaxAge
	// bounds the delay of a child whose handler keeps putting.
	Idle, MaxAge time.Duration
	// TimestampIdle and TimestampMaxAge apply instead if a child contains the current time. A retry cannot repeat
	// such a child, so once it has been flushed, the death of its parent's process fails the run.
	TimestampIdle, TimestampMaxAge time.Duration
	// Ask is the delay of an asked unit. It is short, because the unit can run while its handler computes.
	Ask time.Duration
	// Streaming is only long enough to gather a batch. It applies to the seed, and to a handler whose children
	// have once been flushed by the timer.
	Streaming time.Duration
}

// DefaultFlushDelays are the delays that the manual documents. Only tests use others.
var DefaultFlushDelays = FlushDelays{
	Idle: time.Second, MaxAge: 10 * time.Second,
	TimestampIdle: 10 * time.Second, TimestampMaxAge: 2 * time.Minute,
	Ask: 25 * time.Millisecond, Streaming: time.Millisecond,
}

// A selection says which of the buffered children to flush.
type selection int

const (
	noChildren selection = iota
	askedChildren
	// safeChildren is allChildren, except in a retry that has yet to repeat all the puts of an earlier attempt.
	// Its new puts may then be altered copies of those, which must not run, so only askedChildren are flushed.
	safeChildren
	allChildren
)

// A flushSchedule decides when the buffered children of one attempt are due. It is guarded by childBuffer.mu.
type flushSchedule struct {
	oldest     time.Time // when the oldest buffered child was added
	oldestAsk  time.Time // likewise among the asked children; zero if there is none
	lastActive time.Time // when the handler last added or repeated a child

	streaming        bool // see FlushDelays.Streaming
	hasTimestamp     bool // a child that contains the current time has been added
	flushedTimestamp bool // such a child has been flushed, so nothing is gained by delaying others

	timer   *time.Timer
	timerAt time.Time // zero unless the timer is armed
}

// recordAdded updates the schedule for a new child, which is the first if the buffer was empty.
func (s *flushSchedule) recordAdded(c child, first bool) {
	s.lastActive = time.Now()
	if first {
		s.oldest = s.lastActive
	}
	if c.asked && s.oldestAsk.IsZero() {
		s.oldestAsk = s.lastActive
	}
	s.hasTimestamp = s.hasTimestamp || c.hasTimestamp
}

// due returns when the next flush is due, and of which children. If replaying is set, the attempt has yet to
// repeat some puts of an earlier attempt, and its own are flushed only as a last resort.
func (s *flushSchedule) due(d *FlushDelays, replaying bool) (at time.Time, which selection) {
	switch {
	case replaying:
		at = s.lastActive.Add(d.MaxAge)
	case s.hasTimestamp && !s.flushedTimestamp:
		at = s.deadline(d.TimestampIdle, d.TimestampMaxAge)
	case s.streaming:
		at = s.oldest.Add(d.Streaming)
	default:
		at = s.deadline(d.Idle, d.MaxAge)
	}
	if !s.oldestAsk.IsZero() && s.oldestAsk.Add(d.Ask).Before(at) {
		return s.oldestAsk.Add(d.Ask), askedChildren
	}
	return at, allChildren
}

// deadline returns when the handler will have been idle for so long, or its oldest child will have reached that
// age, whichever is sooner.
func (s *flushSchedule) deadline(idle, maxAge time.Duration) time.Time {
	return s.oldest.Add(min(s.lastActive.Sub(s.oldest)+idle, maxAge))
}
