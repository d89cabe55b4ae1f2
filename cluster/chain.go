package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
)

// A chain is the steps that attempts at one parcel, or at the seed, have written. That is its owner.
//
// A step is one message, and so atomic. The server stores it only if the chain's last step is the one
// that its writer knows. Whoever takes over a parcel reads the chain and adds a step, after which
// nothing from an earlier holder can land, however long it was on its way.
type chain struct {
	s          *session
	owner      string
	writer     string // tells this holder's steps from others'
	superseded atomic.Bool
	onLoss     func() // is called when it is superseded

	last atomic.Uint64 // the sequence of the last step that this holder knows

	writing sync.Mutex
	written int
	failed  error // why the last step was not carried out; none may follow it, or nobody would do that
}

// A step is the body of a record in a chain.
type step struct {
	_     struct{} `cbor:",toarray"`
	Units []unit   // of the record's parcel

	Closed []int // the owner's units that are done or handed back, by index
	// A commit is one message, but may need several. The others wait in its outbox, and are stored
	// before the chain goes on: by its writer, or by whoever takes over.
	Outbox []outgoing
	Frees  []string // blobs, which are freed likewise

	Releaser int      // the index of the unit whose handler is still running
	Released []effect // what a retry of that one must repeat
}

// An outgoing record is stored unless its subject is taken.
type outgoing struct {
	_       struct{} `cbor:",toarray"`
	Subject string
	Header  nats.Header
	Body    []byte
}

const (
	stepRole, partRole = "step", "part"
	noLane             = "-"
)

var errSuperseded = errors.New("cluster: this process was silent for too long, and its work has gone to another")

func newChain(s *session, owner string, onLoss func()) *chain {
	return &chain{s: s, owner: owner, writer: rand.Text(), onLoss: onLoss}
}

func stepSubject(lane, owner string) string { return "unit." + lane + "." + owner + "." + stepRole }

func partSubject(lane, owner, parcel string) string {
	return "unit." + lane + "." + owner + "." + partRole + "." + parcel
}

func damaged(r *record) error { return fmt.Errorf("its record %d is damaged", r.sequence) }

func (l *runLog) stepOf(ctx context.Context, r *record) (st step, err error) {
	body, err := l.load(ctx, r)
	if err == nil && decoder.Unmarshal(body, &st) != nil {
		err = damaged(r)
	}
	return st, err
}

// add writes a step that carries p, which may be nil, and then its outbox. If that fails, either the
// chain has been superseded or the session has ended.
func (c *chain) add(r record, st step, p *parcel) error {
	added, err := c.tryAdd(c.s.ctx, r, st, p)
	if !c.s.ok(err) {
		return err
	} else if !added {
		c.supersede()
		return errSuperseded
	}
	return nil
}

// tryAdd reports false if another holder has added a step.
func (c *chain) tryAdd(ctx context.Context, r record, st step, p *parcel) (bool, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.superseded.Load() || c.failed != nil {
		return false, c.failed
	}
	c.written++
	r.subject, r.unless = stepSubject(p.load(&r, &st), c.owner), stepSubject("*", c.owner)
	r.previous, r.writer, r.frees = c.last.Load(), fmt.Sprint(c.writer, " ", c.written), len(st.Frees)
	r.body = must(encoder.Marshal(st))
	sequence, err := c.s.addAfter(ctx, r, r.previous)
	if err == nil && sequence == 0 { // it may have been stored by a try whose acknowledgement was lost
		var last *record
		if last, err = c.s.last(ctx, r.unless); last != nil && last.writer == r.writer {
			sequence = last.sequence
			c.s.noteSequence(sequence)
		}
	}
	if sequence == 0 {
		return false, err
	}
	c.last.Store(sequence)
	c.s.callTarget(&r)
	c.failed = c.carryOut(ctx, st)
	return true, c.failed
}

// carryOut does what a stored step has left to do. It may be repeated.
func (c *chain) carryOut(ctx context.Context, st step) error {
	if err := c.s.freeAll(ctx, st.Frees); err != nil {
		return err
	}
	for _, out := range st.Outbox {
		r := c.s.parse(out.Subject, 0, out.Header, out.Body)
		if _, err := c.s.addOnce(ctx, *r); err != nil {
			return err
		}
		c.s.callTarget(r)
	}
	return nil
}

// commit writes st together with any number of parcels, and then an answer unless that is nil.
func (c *chain) commit(r record, st step, parcels []*parcel, answer *record) error {
	var first *parcel
	if len(parcels) > 0 && (len(parcels) == 1 && answer == nil || c.isSmall(parcels, answer)) {
		first, parcels = parcels[0], parcels[1:]
	}
	send := func(r record) {
		m := c.s.message(r)
		st.Outbox = append(st.Outbox, outgoing{Subject: r.subject, Header: m.Header, Body: m.Data})
	}
	for _, p := range parcels {
		var part record
		var body step
		part.subject = partSubject(p.load(&part, &body), c.owner, p.id)
		part.body = must(encoder.Marshal(body))
		send(part)
	}
	if r.parts = len(parcels); answer != nil {
		send(*answer)
	}
	return c.add(r, st, first)
}

// isSmall reports whether a step that has all this may also carry a parcel, whose worker fetches the whole step.
func (c *chain) isSmall(parcels []*parcel, answer *record) bool {
	room := min(2*maxBatchBytes, c.s.c.bodyRoom()/2)
	if answer != nil {
		room -= len(answer.body)
	}
	for _, p := range parcels {
		for _, child := range p.children {
			room -= child.size()
		}
	}
	return room >= 0
}

func (c *chain) supersede() {
	if !c.superseded.Swap(true) {
		c.onLoss()
	}
}
