package session

import (
	"sync"
	"time"
)

// A groupCommit gathers the completions of a delivery's units, so that those which finish at about the same
// time share one step.
type groupCommit struct {
	delivery *delivery
	writeNow chan struct{} // cuts short the wait for more completions

	mu         sync.Mutex
	attempts   []*attempt    // those that the next step completes
	completion completion    // theirs, merged
	written    chan struct{} // closed when the next step has been stored or has failed
	unfinished int           // how many units may yet be added
	writing    bool          // a goroutine is running write
}

func (g *groupCommit) init(d *delivery) {
	g.delivery, g.unfinished = d, d.record.Units
	g.writeNow, g.written = make(chan struct{}, 1), make(chan struct{})
}

// expectFewer records that n units have finished or been requeued.
func (g *groupCommit) expectFewer(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.unfinished -= n; g.unfinished == 0 {
		signal(g.writeNow)
	}
}

// add includes an attempt in the next step. It waits for that step only if the attempt has many children, which
// could otherwise pile up in memory.
func (g *groupCommit) add(a *attempt, c completion) {
	const maxBytesWithoutWait = 256 << 10
	g.mu.Lock()
	g.completion.merge(c)
	g.attempts = append(g.attempts, a)
	start, written := !g.writing, g.written
	g.writing = true
	g.mu.Unlock()
	g.expectFewer(1)
	if start {
		a.session.life.spawnOrRun(g.write)
	}
	if sizeOf(c.children) > maxBytesWithoutWait {
		signal(g.writeNow)
		<-written
	}
}

// write appends steps until no attempt is waiting for one.
func (g *groupCommit) write() {
	const gatherTime = 5 * time.Millisecond
	d := g.delivery
	for more := true; more; {
		select {
		case <-g.writeNow:
		case <-time.After(gatherTime):
		}
		g.mu.Lock()
		attempts, c, written := g.attempts, g.completion, g.written
		g.attempts, g.completion, g.written = nil, completion{}, make(chan struct{})
		g.mu.Unlock()
		d.session.commits.finish(attempts, d.commitStep(attempts, c, nil) == nil)
		close(written)
		g.mu.Lock()
		more = len(g.attempts) > 0
		g.writing = more
		g.mu.Unlock()
	}
}
