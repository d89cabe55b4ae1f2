package session

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// The delays here are those in the manual's table.
func TestWhenChildrenAreFlushed(t *testing.T) {
	put, ask, timestamped := child{}, child{asked: true}, child{hasTimestamp: true}
	for name, c := range map[string]struct {
		schedule  flushSchedule
		child     child
		every     time.Duration // how often the handler adds another such child; zero for never
		replaying bool
		want      time.Duration
		which     selection
	}{
		"an idle handler":                {child: put, want: time.Second, which: allChildren},
		"a busy handler":                 {child: put, every: time.Second / 2, want: 10 * time.Second, which: allChildren},
		"an ask":                         {child: ask, want: 25 * time.Millisecond, which: askedChildren},
		"a timestamp, idle":              {child: timestamped, want: 10 * time.Second, which: allChildren},
		"a timestamp, busy":              {child: timestamped, every: time.Second, want: 2 * time.Minute, which: allChildren},
		"streaming":                      {schedule: flushSchedule{streaming: true}, child: put, want: time.Millisecond, which: allChildren},
		"streaming, a first timestamp":   {schedule: flushSchedule{streaming: true}, child: timestamped, want: 10 * time.Second, which: allChildren},
		"streaming, a later timestamp":   {schedule: flushSchedule{streaming: true, flushedTimestamp: true}, child: timestamped, want: time.Millisecond, which: allChildren},
		"a retry that has not caught up": {child: put, replaying: true, want: 10 * time.Second, which: allChildren},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, s := time.Now(), c.schedule
			s.recordAdded(c.child, true)
			at, which := s.due(&DefaultFlushDelays, c.replaying)
			for c.every > 0 && c.every < time.Until(at) && time.Since(began) < time.Hour {
				time.Sleep(c.every)
				s.recordAdded(c.child, false)
				at, which = s.due(&DefaultFlushDelays, c.replaying)
			}
			assert.Equal(t, c.want, at.Sub(began), name)
			assert.Equal(t, c.which, which, name)
		})
	}
}
