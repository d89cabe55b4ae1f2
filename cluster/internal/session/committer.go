package session

import (
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/delay"
)

// A committer counts the writes that this process has in progress in the background: commits, flushes, aborts
// and requeues. While there are any, the log is behind the process, so the process cannot count as idle. The
// committer also writes the done records.
type committer struct {
	life *lifecycle

	mu              sync.Mutex
	begun, finished int64
	done            []*attempt // waiting for the next done record
	writingDone     bool
}

// begin counts a write that is about to start. It must be matched by end or finish.
func (c *committer) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.begun++
}

// end counts n writes that have succeeded or failed.
func (c *committer) end(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finished += int64(n)
}

func (c *committer) counts() (begun, finished int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.begun, c.finished
}

// inBackground counts and runs a write. It runs on the caller's goroutine only if the session is closing.
func (c *committer) inBackground(write func()) {
	c.begin()
	c.life.spawnOrRun(func() {
		defer c.end(1)
		write()
	})
}

// finish ends the commits of these attempts. It settles their units if the commits were stored, and otherwise
// abandons them.
func (c *committer) finish(attempts []*attempt, stored bool) {
	var abandoning sync.WaitGroup // concurrently, because each may wait for the server
	for _, a := range attempts {
		if stored {
			a.delivery.settle(1)
		} else {
			abandoning.Go(func() { a.abandon(0) })
		}
	}
	abandoning.Wait()
	c.end(len(attempts))
}

// markDone lists a unit in the next done record. That is idempotent and needs no fencing, so the units of any
// batches can share the record.
func (c *committer) markDone(a *attempt) {
	c.mu.Lock()
	c.done = append(c.done, a)
	start := !c.writingDone
	c.writingDone = true
	c.mu.Unlock()
	if start {
		c.life.spawnOrRun(c.writeDone)
	}
}

// writeDone appends done records until no unit is waiting for one.
func (c *committer) writeDone() {
	// Without this pause, done records would take half of the disk's syncs away from new units.
	const pause = 20 * time.Millisecond
	life := c.life
	maxIDs := life.log.Conn.IDsPerHeader()
	for {
		c.mu.Lock()
		n := min(len(c.done), maxIDs)
		attempts := c.done[:n]
		c.done, c.writingDone = c.done[n:], n > 0
		c.mu.Unlock()
		if n == 0 {
			return
		}
		ids := make([]string, n)
		for i, a := range attempts {
			ids[i] = a.id
		}
		err := life.log.Append(life.ctx, runlog.Record{Subject: runlog.DoneSubject, List: strings.Join(ids, ",")})
		c.finish(attempts, life.check(err))
		if n < maxIDs {
			delay.For(life.ctx, pause)
		}
	}
}
