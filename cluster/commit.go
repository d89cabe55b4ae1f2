package cluster

import (
	"strings"
	"sync"
	"time"

	"github.com/tarai/tarai/internal/shared/delay"
)

// commits counts what handlers have come to and the log does not have yet. A seat does not wait for
// them, and the units that end during one write to disk share the next.
type commits struct {
	sync.Mutex
	waiting  []*attempt // for the next done record
	writing  bool
	begun    int64
	finished int64
}

func (c *commits) begin() {
	c.Lock()
	defer c.Unlock()
	c.begun++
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

// commitInBackground runs write as a commit, and on this goroutine only if the session is closing.
func (s *session) commitInBackground(write func()) {
	s.commits.begin()
	s.spawnOrRun(func() {
		defer s.commits.end(1)
		write()
	})
}

// A completion is what a handler has left to commit when it returns.
type completion struct {
	children []child
	keeps    []string // uploads
	frees    []string // blobs
}

func (c *completion) merge(other completion) {
	c.children, c.keeps, c.frees = append(c.children, other.children...), append(c.keeps, other.keeps...), append(c.frees, other.frees...)
}

// needsStep reports whether it has anything that only one attempt may do.
func (c *completion) needsStep() bool { return len(c.children)+len(c.frees) > 0 }

// commitStep stores the completion of these attempts, with an answer unless that is nil, all or nothing.
func (d *delivery) commitStep(attempts []*attempt, c completion, answer *record) (err error) {
	var r record
	if answer == nil {
		r.done = len(attempts)
	}
	if r.keeps, err = d.s.listKept(d.s.ctx, c.keeps); err == nil && len(c.frees) > 0 {
		err = d.s.ensureSweep(d.s.ctx) // since the run may end before they have been freed
	}
	if !d.s.ok(err) {
		return err
	}
	return d.commit(r, step{Closed: indexesOf(attempts), Frees: c.frees}, d.s.pack(c.children, d.s.batchSize), answer)
}

// finished gathers the completions of a delivery's units for its next step.
type finished struct {
	sync.Mutex
	completion
	attempts []*attempt
	expected int // units that have yet to finish
	writing  bool
	hurry    chan struct{}
	written  chan struct{} // closed when the next step has been tried
}

func (f *finished) init(units int) {
	f.expected, f.hurry, f.written = units, make(chan struct{}, 1), make(chan struct{})
}

func (f *finished) expectFewer(n int) {
	f.Lock()
	defer f.Unlock()
	if f.expected -= n; f.expected == 0 {
		signal(f.hurry)
	}
}

// complete commits a unit that was put, and has run.
func (d *delivery) complete(a *attempt, c completion) {
	const heavy = 256 << 10 // bytes of children, above which the seat waits, so that they do not pile up
	s, f := d.s, &d.finished
	s.commits.begin()
	if !d.isBatch() && d.last.Load() == 0 && !c.needsStep() && len(c.keeps) == 0 {
		s.commitDone(a)
		return
	}
	f.Lock()
	f.merge(c)
	f.attempts = append(f.attempts, a)
	start, written := !f.writing, f.written
	f.writing = true
	f.Unlock()
	if f.expectFewer(1); start {
		s.spawnOrRun(d.writeFinished)
	}
	if sizeOf(c.children) > heavy {
		signal(f.hurry)
		<-written
	}
}

func (d *delivery) writeFinished() {
	const gather = 5 * time.Millisecond
	s, f := d.s, &d.finished
	for more := true; more; {
		select {
		case <-f.hurry:
		case <-time.After(gather):
		}
		f.Lock()
		attempts, c, written := f.attempts, f.completion, f.written
		f.attempts, f.completion, f.written = nil, completion{}, make(chan struct{})
		f.Unlock()
		s.settleAll(attempts, d.commitStep(attempts, c, nil) == nil)
		close(written)
		f.Lock()
		more = len(f.attempts) > 0
		f.writing = more
		f.Unlock()
	}
}

// settleAll ends the commits of these attempts, which the log has or never will.
func (s *session) settleAll(attempts []*attempt, stored bool) {
	var givingBack sync.WaitGroup // each of which may wait for the server
	for _, a := range attempts {
		if stored {
			a.delivery.settle(1)
		} else {
			givingBack.Go(func() { a.giveBack(0) })
		}
	}
	givingBack.Wait()
	s.commits.end(len(attempts))
}

// commitDone notes as done a unit that was alone in its parcel and has left nothing to commit. That needs no
// fence, so units of any parcels share the record.
func (s *session) commitDone(a *attempt) {
	c := &s.commits
	c.Lock()
	c.waiting = append(c.waiting, a)
	start := !c.writing
	c.writing = true
	c.Unlock()
	if start {
		s.spawnOrRun(s.writeDone)
	}
}

func (s *session) writeDone() {
	const gather = 20 * time.Millisecond // or these writes would take half of the disk's syncs from those of new units
	for c, most := &s.commits, s.c.idsPerHeader(); ; {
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
		s.settleAll(batch, s.ok(s.add(s.ctx, record{subject: doneSubject, list: strings.Join(ids, ",")})))
		if n < most {
			delay.For(s.ctx, gather)
		}
	}
}

// answer commits a unit that was asked, or that is not to run: it stores the answer, unless the unit has
// one, and only then ends the lease.
func (a *attempt) answer(r record, c completion) {
	s, d := a.s, a.delivery
	a.letGo()
	r.subject = answerSubject(a.id)
	s.commits.begin()
	s.spawnOrRun(func() {
		var err error
		if more := a.retried || a.leavesRunning.Load(); more && r.status == statusOK {
			r.number = leftRunning
		} else if more {
			err = s.abortAskedBy(s.ctx, a.id, false)
		}
		switch {
		case !s.ok(err):
		case c.needsStep():
			err = d.commitStep(d.attempts, c, &r)
		default: // the answer's subject takes only one, which is fence enough
			if r.keeps, err = s.listKept(s.ctx, c.keeps); err == nil {
				_, err = s.addOnce(s.ctx, r)
			}
			s.ok(err)
		}
		s.settleAll(d.attempts, err == nil)
	})
}
