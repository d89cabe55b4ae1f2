//go:build tarai_explore

package deque

// privateAfter is the least value that leaves every path reachable, so that small scenarios reach them all.
const privateAfter = 2

// InitPrivate makes d empty and private, for a scenario that starts in that mode.
func (d *Deque) InitPrivate() { d.gate.Init(0) }

// HastenPrivate makes the next push turn the public deque d private.
func (d *Deque) HastenPrivate() { d.publicPushes = privateAfter }
