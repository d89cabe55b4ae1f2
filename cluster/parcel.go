package cluster

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"
)

// A parcel is units of one kind that are stored, delivered and leased together, so that they share a
// sync of the server's disk. One with several is a batch. A unit that is asked, limited or targeted
// is always alone.
type parcel struct {
	route
	id       string
	status   string
	children []child
}

// A route is where a unit goes.
type route struct {
	lane, kind string
	target     string // a worker's number, or empty
}

// A unit is one as it is stored.
type unit struct {
	_        struct{} `cbor:",toarray"`
	Priority int
	Body     []byte
	Released []effect // by an attempt at it while it was in a batch
}

// A child is a unit that has been put or asked, and is not in the log yet.
type child struct {
	route
	unit
	key     key
	asked   bool // its key is then its id
	stamped bool // a handler has put it, with a reading of the clock in it
}

// size is about what the child takes, in memory or in a step.
func (c child) size() int { return len(c.Body) + len(c.kind) + 128 }

const (
	maxBatch      = 256
	maxBatchBytes = 64 << 10
	// batchWork is how long a batch should keep a worker busy, to be worth a sync.
	batchWork = 10 * time.Millisecond
	// spread is how many parcels are made at once of units that may be slow. Whoever takes one divides
	// it in turn, if other processes want work.
	spread = 16
)

// A pace is a moving average of how long a kind's handler takes in this process; zero at first.
type pace struct{ atomic.Int64 }

func (p *pace) note(took time.Duration) {
	const weight = 8
	now := max(int64(took), 1)
	if old := p.Load(); old != 0 {
		now = old + (now-old)/weight
	}
	p.Store(now) // a sample that another overwrites is no loss
}

// batchSize returns how many of n units, which take one route, go in a parcel.
func (s *session) batchSize(to route, n int) int {
	if !isBandLane(to.lane) {
		return 1
	}
	size := spreadOver(n)
	if took := s.paces[s.kindNamed(to.kind)].Load(); took > 0 {
		size = max(size, int(min(int64(batchWork)/took, maxBatch)))
	}
	return min(size, maxBatch)
}

func spreadOver(n int) int { return (n + spread - 1) / spread }

// pack divides children among parcels, and keeps the order of those that take one route.
func (s *session) pack(children []child, batchSize func(to route, n int) int) []*parcel {
	type batch struct {
		*parcel
		room, bytes int
	}
	counts := map[route]int{}
	for _, c := range children {
		counts[c.route]++
	}
	var parcels []*parcel
	open, maxBytes := map[route]*batch{}, min(maxBatchBytes, s.c.bodyRoom()/2)
	for _, c := range children {
		if c.asked {
			parcels = append(parcels, &parcel{route: c.route, id: c.key.String(), status: statusAsked, children: []child{c}})
			delete(open, c.route)
			continue
		}
		b := open[c.route]
		if b == nil || b.room == 0 || b.bytes+c.size() > maxBytes {
			b = &batch{parcel: &parcel{route: c.route, id: rand.Text()}, room: batchSize(c.route, counts[c.route])}
			open[c.route], parcels = b, append(parcels, b.parcel)
		}
		b.children, b.room, b.bytes = append(b.children, c), b.room-1, b.bytes+c.size()
	}
	return parcels
}

// load puts the parcel in a record and its body, and returns the record's lane. A nil parcel leaves them empty.
func (p *parcel) load(r *record, body *step) (lane string) {
	if p == nil {
		return noLane
	}
	r.parcel, r.status, r.kind, r.list = p.id, p.status, p.kind, p.target
	r.units, r.number = len(p.children), p.children[0].Priority
	for _, c := range p.children {
		body.Units = append(body.Units, c.unit)
	}
	return p.lane
}

// unitsOf returns the units of a record's parcel.
func (l *runLog) unitsOf(ctx context.Context, r *record) ([]unit, error) {
	if r.isFormat1Unit() {
		body, err := l.load(ctx, r)
		return []unit{{Priority: r.number, Body: body}}, err
	}
	st, err := l.stepOf(ctx, r)
	if err == nil && len(st.Units) != r.units {
		err = damaged(r)
	}
	return st.Units, err
}
