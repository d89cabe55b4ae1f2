package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tarai/tarai/internal/shared/delay"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A ledger is the submitter's reading of the log. It directs nobody, and is made again by
// reading from the start.
//
// A unit is open from its parcel's record until the first that says it is done or handed back. By then
// its children are stored, or owed by an outbox, and the log has one order. So once the seed's units have
// all been read, the first point at which none is open or owed is the end of the run.
type ledger struct {
	s        *session
	ownError atomic.Pointer[ownError]
	changed  chan struct{}

	mu       sync.Mutex
	read     uint64 // the sequence of the last record
	seeded   uint64 // one at or after the seed's last unit; zero until it has returned
	open     map[string]*openParcel
	counts   map[string]*remote.Counts // Queued is all that are open
	targeted map[int]int               // open units, by worker
	aside    map[string]int64          // by kind
	heard    map[int]time.Time         // of each worker whose number has been given out
	beats    map[string]heardBeat      // by process
	owed     int                       // parcels that are still in outboxes
}

// An ownError is the original of one with which a handler here may have ended the run.
type ownError struct {
	id  string
	err error
}

type openParcel struct {
	kind     string
	units    int64 // that are open
	target   int
	targeted bool
	stranded bool
	aborted  bool
	since    time.Time
}

type heardBeat struct {
	beat
	at time.Time
}

func newLedger(s *session) *ledger {
	l := &ledger{
		s: s, changed: make(chan struct{}, 1), open: map[string]*openParcel{}, counts: map[string]*remote.Counts{},
		targeted: map[int]int{}, aside: map[string]int64{}, heard: map[int]time.Time{}, beats: map[string]heardBeat{},
	}
	for _, kind := range s.Kinds {
		l.counts[kind.Name] = new(remote.Counts)
	}
	return l
}

// follow reads the log, and ends the run when nothing more can happen.
func (l *ledger) follow() {
	s := l.s
	c, err := s.reader(s.ctx, ">", 0, headersOnly)
	if !s.ok(err) {
		return
	}
	var reading jetstream.ConsumeContext
	if !s.ok(s.c.retry(s.ctx, func(context.Context) error {
		reading, err = c.Consume(l.enter, jetstream.PullMaxMessages(batchLimit(c, jetstream.DefaultMaxMessages)),
			jetstream.PullExpiry(5*time.Second), jetstream.PullHeartbeat(time.Second))
		return err
	})) {
		return
	}
	defer reading.Stop()
	ticks := time.NewTicker(holdFor)
	defer ticks.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-l.changed:
		case <-ticks.C:
		}
		if ending, over := l.verdict(s.takeCensus()); over {
			// A handler may have stopped or failed the run first.
			if state, err := s.currentState(s.ctx); s.ok(err) && state.status == statusReady {
				s.host.End(ending)
			}
			return
		}
	}
}

func (l *ledger) enter(msg jetstream.Msg) {
	meta, err := msg.Metadata()
	if err != nil {
		return
	}
	r := l.s.parse(msg.Subject(), meta.Sequence.Stream, msg.Headers(), nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.sequence <= l.read {
		return
	}
	l.read = r.sequence
	switch is := func(prefix string) bool { return strings.HasPrefix(r.subject, prefix) }; {
	case is("unit."):
		l.enterUnits(r)
	case is(doneSubject):
		for id := range strings.SplitSeq(r.list, ",") {
			l.close(id, 1, statusOK)
		}
	case is(answerSubject("")):
		l.close(r.id(), 1, r.status)
	case is(abortSubject("")):
		if u := l.open[r.id()]; u != nil {
			u.aborted = true
		}
	case is("worker."):
		l.heard[r.number] = time.Now()
	}
	if len(l.open) == 0 && l.seeded != 0 {
		signal(l.changed)
	}
}

// enterUnits notes the parcel that a record carries, and what it does to its owner's units.
func (l *ledger) enterUnits(r *record) {
	if r.units > 0 {
		u := &openParcel{kind: r.kind, units: int64(r.units), stranded: r.token(laneToken) == strandedLane, since: time.Now()}
		if u.target, u.targeted = r.target(); u.targeted {
			l.targeted[u.target]++
		}
		if l.counts[u.kind] == nil {
			l.counts[u.kind] = new(remote.Counts)
		}
		l.open[r.parcel] = u
		l.counts[u.kind].Queued += u.units
	}
	switch r.token(roleToken) {
	case partRole:
		l.owed--
	case stepRole:
		l.owed += r.parts
		l.close(r.token(ownerToken), int64(r.done), statusOK)
		l.close(r.token(ownerToken), int64(r.moved), statusAgain)
	}
}

// close ends n units of a parcel.
func (l *ledger) close(id string, n int64, status string) {
	u := l.open[id]
	if u == nil || n == 0 {
		return
	}
	counts := l.counts[u.kind]
	switch counts.Queued -= n; status {
	case statusAgain:
	case statusAside:
		l.aside[u.kind] += n
		counts.Dropped += n
	case statusDropped:
		counts.Dropped += n
	default:
		counts.Done += n
	}
	if u.units -= n; u.units > 0 {
		return
	}
	delete(l.open, id)
	if u.targeted {
		if l.targeted[u.target]--; l.targeted[u.target] == 0 {
			delete(l.targeted, u.target)
		}
	}
}

func (l *ledger) seededAt(sequence uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seeded = sequence
	signal(l.changed)
}

func (l *ledger) hear(m *nats.Msg) {
	var b beat
	if decoder.Unmarshal(m.Data, &b) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if first, heard := l.beats[b.Process]; b.Page > 0 {
		if heard {
			first.extend(b)
			l.beats[b.Process] = first
		}
		return
	}
	now := time.Now()
	l.beats[b.Process] = heardBeat{b, now}
	for _, number := range b.Numbers {
		l.heard[number] = now
	}
}

// liveBeats returns own, and the latest of each other process that is alive. It needs mu.
func (l *ledger) liveBeats(own beat) []beat {
	maps.DeleteFunc(l.beats, func(_ string, b heardBeat) bool { return time.Since(b.at) > l.s.Lease })
	beats := []beat{own}
	for _, b := range l.beats {
		beats = append(beats, b.beat)
	}
	return beats
}

func (l *ledger) call() call {
	s := l.s
	l.mu.Lock()
	defer l.mu.Unlock()
	c := call{Workers: slices.Collect(maps.Keys(l.targeted)), Whole: true}
	for _, number := range c.Workers {
		heard, issued := l.heard[number]
		// Silence proves nothing unless this process was listening.
		if issued && min(time.Since(heard), s.c.sinceReconnect()) > s.Lease && !slices.Contains(s.numbers, number) {
			c.Dead = append(c.Dead, number)
		}
	}
	return c
}

func (s *session) Stats() (workers int, kinds map[string]remote.Counts) {
	l := s.ledger
	if l == nil {
		return len(s.numbers), s.takeCensus().Counts
	}
	l.catchUp()
	own := s.takeCensus()
	l.mu.Lock()
	defer l.mu.Unlock()
	kinds = map[string]remote.Counts{}
	beats, ended := l.liveBeats(own), s.ctx.Err() != nil
	for _, b := range beats {
		workers += len(b.Numbers)
	}
	for name, counts := range l.counts {
		c := *counts
		if ended {
			c.Dropped, c.Queued = c.Dropped+c.Queued, 0
		}
		for _, b := range beats {
			running := min(b.Counts[name].Running, c.Queued)
			waiting := min(b.Counts[name].Waiting, c.Queued-running)
			c.Queued, c.Running, c.Waiting = c.Queued-running-waiting, c.Running+running, c.Waiting+waiting
		}
		kinds[name] = c
	}
	return workers, kinds
}

// catchUp waits, for a moment at most, until the ledger has all that this process has done.
func (l *ledger) catchUp() {
	s := l.s
	s.seed.releaseSoon(safeChildren)
	begun, _ := s.commits.counts()
	var latest uint64
	for deadline := time.Now().Add(s.Lease / 2); time.Now().Before(deadline); {
		if _, finished := s.commits.counts(); latest == 0 && finished >= begun {
			latest = s.latest.Load()
		}
		l.mu.Lock()
		read := l.read
		l.mu.Unlock()
		if latest != 0 && read >= latest || !delay.For(s.ctx, time.Millisecond) {
			return
		}
	}
}
