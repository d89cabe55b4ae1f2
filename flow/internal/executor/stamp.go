package executor

import (
	"context"
	"time"
)

// A Stamp identifies one version of a file by its metadata, without reading it. Stamps are compared with ==,
// and journals store them as JSON.
//
// Different stamps do not prove that the content differs: a new hard link or mode changes the stamp too.
// Equal stamps prove that the content is the same, provided that the earlier stamp was [Stamp.Settled] before
// the content was read.
//
// A Stamp has no device number, because that can change when a file system is mounted again.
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

// Settle waits until the stamp is [Stamp.Settled]. That takes no time for an old file. For a new one it takes
// at most 30 ms, or 2 s on a file system that records whole seconds. Settle fails only if ctx ends.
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
	// A file server's clock may be ahead of this machine's. The wait is still at most one tick, since that
	// clock advances too.
	return min(time.Unix(0, s.Changed).Add(tick).Sub(now), tick)
}
