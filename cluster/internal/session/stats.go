package session

import (
	"context"
	"time"

	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// awaitOwnWrites waits, for at most half a lease, until the tracker has read all the writes that this process
// has begun. Stats then reflect what the caller has already seen happen.
func (t *tracker) awaitOwnWrites(ctx context.Context, commits *committer) {
	begun, _ := commits.counts()
	var lastWritten uint64
	for deadline := time.Now().Add(t.log.Lease / 2); time.Now().Before(deadline); {
		if _, finished := commits.counts(); lastWritten == 0 && finished >= begun {
			lastWritten = t.log.LastWritten()
		}
		t.mu.Lock()
		read := t.read
		t.mu.Unlock()
		if lastWritten != 0 && read >= lastWritten || !delay.For(ctx, time.Millisecond) {
			return
		}
	}
}

// stats returns the number of live workers and the counts of each kind. The log says which units are open, and
// the heartbeats say how many of those are running or waiting. If the run has ended, open units count as dropped.
func (t *tracker) stats(own heartbeat, ended bool) (workers int, kinds map[string]remote.Counts) {
	t.mu.Lock()
	defer t.mu.Unlock()
	heartbeats := t.liveHeartbeats(own)
	for _, h := range heartbeats {
		workers += len(h.Numbers)
	}
	kinds = map[string]remote.Counts{}
	for name, counts := range t.counts {
		c := *counts
		if ended {
			c.Dropped, c.Queued = c.Dropped+c.Queued, 0
		}
		for _, h := range heartbeats { // a heartbeat may be out of date, and count units that have closed
			running := min(h.Counts[name].Running, c.Queued)
			waiting := min(h.Counts[name].Waiting, c.Queued-running)
			c.Queued, c.Running, c.Waiting = c.Queued-running-waiting, c.Running+running, c.Waiting+waiting
		}
		kinds[name] = c
	}
	return workers, kinds
}
