package cluster

import (
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/delay"
)

// commits are what handlers have come to and the log does not have yet. A seat does not wait
// for them, and all the units that end during one write to disk share the next.
type commits struct {
	sync.Mutex
	waiting  []*attempt
	writing  bool
	begun    int64
	finished int64
}

func (c *commits) begin(n int) {
	c.Lock()
	defer c.Unlock()
	c.begun += int64(n)
}

func (c *commits) end(n int) {
	c.Lock()
	defer c.Unlock()
	c.finished += int64(n)
}

func (c *commits) counts() (begun, finished int64) {
	c.Lock()
	defer c.Unlock()
	return c.begun, c.finished
}

// commitDone has a unit that was put noted as done. Its children are in the log already.
func (s *session) commitDone(a *attempt) {
	c := &s.commits
	c.Lock()
	c.begun++
	c.waiting = append(c.waiting, a)
	start := !c.writing
	c.writing = true
	c.Unlock()
	if start && !s.spawn(s.writeDone) {
		s.writeDone()
	}
}

func (s *session) writeDone() {
	const (
		most   = 1000                  // their ids must fit in a header
		gather = 20 * time.Millisecond // or these writes would take half of the disk's syncs from those of new units
	)
	for c := &s.commits; ; {
		c.Lock()
		n := min(len(c.waiting), most)
		batch := c.waiting[:n]
		c.waiting, c.writing = c.waiting[n:], n > 0
		c.Unlock()
		if n == 0 {
			return
		}
		ids := make([]string, n)
		for i, a := range batch {
			ids[i] = a.id
		}
		stored := s.ok(s.add(s.ctx, record{subject: doneSubject, list: strings.Join(ids, ",")}))
		var givingBack sync.WaitGroup // each of which may wait for the server
		for _, a := range batch {
			if stored {
				s.finish(a.lease)
			} else {
				givingBack.Go(func() { a.giveBack(0) })
			}
		}
		givingBack.Wait()
		if c.end(n); n < most {
			delay.For(s.ctx, gather)
		}
	}
}
