package executor

import (
	"context"
	"time"
)

// A Stamp identifies one version of a file without reading it. Stamps are compared with ==, and may be stored as JSON.
//
// A stamp that differs does not prove that the content does: a new link or mode changes it too. A stamp that
// is equal proves that the content is the same, if the earlier one was [Stamp.Settled] before the content was read.
//
// It has no device number, because those change when a file system is mounted again.
type Stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // in nanoseconds since 1970
	Changed  int64  `json:"changed"`  // likewise; unlike Modified, programs cannot set it
	Inode    uint64 `json:"inode"`
}

// StampOf returns the stamp of the file at path, following symbolic links.
func StampOf(path string) (Stamp, error) { return readStamp(path) }

// Settled reports whether any write from now on must change the file's stamp. File systems take
// their times from a coarse clock, so a second write in the same tick of it can leave the same stamp.
func (s Stamp) Settled() bool { return s.timeToSettle(time.Now()) <= 0 }

// Settle waits until any later write must change the stamp: not at all for an old file, and for a
// new one at most 30 ms, or 2 s on a file system that keeps whole seconds. It fails only if ctx ends.
func (s Stamp) Settle(ctx context.Context) error {
	wait := s.timeToSettle(time.Now())
	if wait <= 0 {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

const (
	fineTick   = 30 * time.Millisecond    // kernels tick every 1 to 16 ms
	coarseTick = 2*time.Second + fineTick // FAT keeps even seconds
)

func (s Stamp) timeToSettle(now time.Time) time.Duration {
	tick := fineTick
	if s.Changed%int64(time.Second) == 0 {
		tick = coarseTick
	}
	// A file server's clock may be ahead of this machine's, but it too moves on within one tick.
	return min(time.Unix(0, s.Changed).Add(tick).Sub(now), tick)
}
