package cluster

import (
	"errors"
	"time"
)

// Children are released before their handler completes if it waits for an answer, since that may depend
// on them. A handler can also wait for them in ways that cannot be seen, so timers release them too.
const (
	// quietFor is how long a handler may put nothing before it is taken to be waiting for its children.
	quietFor = time.Second
	// longestHold bounds the wait of a child whose parent keeps putting.
	longestHold = 10 * time.Second
	// A retry cannot repeat a stamped child, so the run fails if its parent dies once it has been released.
	// These take the place of the two above while one is held.
	stampedQuietFor, stampedLongestHold = 10 * time.Second, 2 * time.Minute
	// askHold is how long a question waits, since its asker may compute meanwhile.
	askHold = 25 * time.Millisecond
	// streamHold only gathers a batch. It is for the seed, and for a handler that has had to release early.
	streamHold = time.Millisecond
)

// A hold is the timing of an attempt's held children.
type hold struct {
	oldest, latest time.Time // when the first was added, and when the handler last added or repeated one
	asked          time.Time // when the first question among them was; zero if there is none
	streaming      bool
	stamped        bool // a stamped child has been put
	releasedStamp  bool // and released, after which there is no gain in holding others
	timer          *time.Timer
	timerAt        time.Time // zero unless it is set
}

// end returns when the handler will have been quiet for so long, or its oldest child will be so old.
func (h *hold) end(quiet, age time.Duration) time.Time {
	return h.oldest.Add(min(h.latest.Sub(h.oldest)+quiet, age))
}

// A selection says which of the held children to release.
type selection int

const (
	noChild selection = iota
	questions
	// safeChildren is all, but only the questions while a retry may yet turn out to put other units.
	safeChildren
	everyChild
)

// extendHold notes that a child has just been added. It needs the lock.
func (a *attempt) extendHold(added child) {
	h := &a.children.hold
	if h.latest = time.Now(); len(a.children.held) == 1 {
		h.oldest = h.latest
	}
	if added.asked && h.asked.IsZero() {
		h.asked = h.latest
	}
	h.stamped = h.stamped || added.stamped
	a.setHoldTimer()
}

// due returns when children are next to be released, and which. It needs the lock.
func (a *attempt) due() (at time.Time, which selection) {
	c := &a.children
	switch h := &c.hold; {
	case c.earlier.has(putRole):
		at = h.latest.Add(longestHold)
	case h.stamped && !h.releasedStamp:
		at = h.end(stampedQuietFor, stampedLongestHold)
	case h.streaming:
		at = h.oldest.Add(streamHold)
	default:
		at = h.end(quietFor, longestHold)
	}
	if asked := c.hold.asked; !asked.IsZero() && asked.Add(askHold).Before(at) {
		return asked.Add(askHold), questions
	}
	return at, everyChild
}

// setHoldTimer has the timer fire no later than children are due. It needs the lock.
func (a *attempt) setHoldTimer() {
	h := &a.children.hold
	at, _ := a.due()
	if len(a.children.held) == 0 || !h.timerAt.IsZero() && !at.Before(h.timerAt) {
		return
	}
	if h.timerAt = at; h.timer == nil {
		h.timer = time.AfterFunc(time.Until(at), a.checkHold)
	} else {
		h.timer.Reset(time.Until(at))
	}
}

func (a *attempt) checkHold() {
	c := &a.children
	c.Lock()
	c.hold.timerAt = time.Time{}
	at, which := a.due()
	early := time.Now().Before(at)
	if early {
		a.setHoldTimer()
	} else if which == everyChild {
		c.hold.streaming = true
	}
	c.Unlock()
	if !early {
		a.releaseSoon(which)
	}
}

// releaseSoon is release that does not wait. A failure comes out when the attempt ends.
func (a *attempt) releaseSoon(which selection) {
	c := &a.children
	if !c.holdsAny() {
		return
	}
	a.s.commits.begin()
	if !a.s.spawn(func() {
		defer a.s.commits.end(1)
		_ = a.release(which)
	}) {
		a.s.commits.end(1)
	}
}

// take removes the selected children from those that are held.
func (a *attempt) take(which selection) (taken []child, err error) {
	c := &a.children
	c.Lock()
	defer c.Unlock()
	switch {
	case which == noChild:
		return nil, c.closed
	case which == everyChild || which == safeChildren && !c.earlier.has(putRole):
		taken, c.held, c.hold.releasedStamp = c.held, nil, c.hold.stamped
	case !c.hold.asked.IsZero():
		kept := c.held[:0]
		for _, child := range c.held {
			if child.asked {
				taken = append(taken, child)
			} else {
				kept = append(kept, child)
			}
		}
		c.held = kept
	}
	c.bytes, c.hold.asked = c.bytes-sizeOf(taken), time.Time{}
	a.setHoldTimer()
	return taken, c.closed
}

// release stores the selected children, and updates that are about to be applied, while the handler still runs.
func (a *attempt) release(which selection, updates ...effect) error {
	c := &a.children
	c.releasing.Lock()
	defer c.releasing.Unlock()
	taken, err := a.take(which)
	if err != nil || len(taken)+len(updates) == 0 {
		return err
	}
	if err = a.writeRelease(taken, updates); err != nil {
		c.Lock()
		defer c.Unlock()
		c.closed = err
	}
	return err
}

func (a *attempt) writeRelease(children []child, updates []effect) (err error) {
	var r record
	effects, uploads := a.blobs.expose(children, updates)
	if r.keeps, err = a.s.listKept(a.s.ctx, uploads); !a.s.ok(err) {
		return err
	}
	parcels := a.s.pack(children, a.s.batchSize)
	if len(parcels) == 0 {
		return a.chain.add(r, step{Releaser: a.index, Released: effects}, nil)
	}
	for _, p := range parcels {
		for _, c := range p.children {
			effects = append(effects, c.effect())
		}
		if err := a.chain.add(r, step{Releaser: a.index, Released: effects}, p); err != nil {
			return err
		}
		r, effects = record{}, nil
	}
	return nil
}

// releaseQuestions returns once every question so far is in the log, or on its way there with the handler's completion.
func (a *attempt) releaseQuestions() error {
	if err := a.release(questions); !errors.Is(err, errReturned) {
		return err
	}
	return nil
}
