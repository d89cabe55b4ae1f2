package session

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAUnitHasATimestampIfItContainsTheCurrentTime(t *testing.T) {
	type link struct {
		Next *link
		At   *time.Time
	}
	now, longAgo := time.Now(), time.Date(2001, 2, 3, 0, 0, 0, 0, time.UTC)
	for _, unit := range []any{
		now, now.UTC().Add(time.Hour), now.Unix(), now.UnixMilli(), now.UnixMicro(), uint64(now.UnixNano()),
		link{Next: &link{At: &now}}, []struct{ time.Time }{{now}},
	} {
		assert.True(t, hasTimestamp(unit), "%v", unit)
	}
	for _, unit := range []any{nil, 7, "text", int64(1) << 62, time.Time{}, longAgo, longAgo.UnixNano(), link{}, []time.Time{}} {
		assert.False(t, hasTimestamp(unit), "%v", unit)
	}
}
