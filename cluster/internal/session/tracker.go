package session

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tarai/tarai/cluster/internal/codec"
	"github.com/tarai/tarai/cluster/internal/runlog"
	"github.com/tarai/tarai/internal/shared/remote"
)

// A tracker is the submitter's view of the whole run, built from the log and from heartbeats. It assigns no
// work, and a submitter that resumes the run rebuilds it by reading the log from the start.
//
// A unit is open from the record of its batch until the first record that completes or requeues it.
type tracker struct {
	log        *runlog.Log
	ownWorkers []int         // the numbers of the submitter's workers
	mayBeOver  chan struct{} // prompts run to look for the end

	mu       sync.Mutex
	read     uint64 // the sequence of the last record that has been applied
	seedEnd  uint64 // a sequence at or after the seed's last unit; zero until the seed has returned
	inOutbox int    // how many batches are in the outboxes of steps, and not yet in records of their own

	open     map[string]*openBatch     // by ID
	counts   map[string]*remote.Counts // by kind; Queued counts all the open units
	setAside map[string]int64          // by kind
	targeted map[int]int               // by worker number, how many open batches are targeted at it

	lastSeen   map[int]time.Time            // has an entry for each worker number that has been assigned
	heartbeats map[string]receivedHeartbeat // by process
}

// An openBatch is a batch that has open units.
type openBatch struct {
	kind       string
	units      int64 // that are open
	target     int   // a worker number, if targeted is set
	targeted   bool
	unroutable bool
	aborted    bool
	since      time.Time
}

type receivedHeartbeat struct {
	heartbeat
	at time.Time
}

func newTracker(log *runlog.Log, ownWorkers []int) *tracker {
	t := &tracker{
		log: log, ownWorkers: ownWorkers, mayBeOver: make(chan struct{}, 1),
		open: map[string]*openBatch{}, counts: map[string]*remote.Counts{}, setAside: map[string]int64{}, targeted: map[int]int{},
		lastSeen: map[int]time.Time{}, heartbeats: map[string]receivedHeartbeat{},
	}
	for _, kind := range log.Kinds {
		t.counts[kind.Name] = new(remote.Counts)
	}
	return t
}

// run follows the log, and ends the run in this process when it has drained or is stuck.
func (t *tracker) run(life *lifecycle, own *activeAttempts) {
	const checkPeriod = 100 * time.Millisecond
	stop, err := t.log.Follow(life.ctx, t.apply)
	if !life.check(err) {
		return
	}
	defer stop()
	ticker := time.NewTicker(checkPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-life.ctx.Done():
			return
		case <-t.mayBeOver:
		case <-ticker.C:
		}
		if ending, over := t.detectEnd(own.snapshot()); over {
			// A handler may have stopped or failed the run first. The terminator then reports that ending.
			if state, err := t.log.State(life.ctx); life.check(err) && state.Status == runlog.StatusReady {
				life.host.End(ending)
			}
			return
		}
	}
}

// apply updates the view with the next record of the log.
func (t *tracker) apply(r *runlog.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Sequence <= t.read {
		return
	}
	t.read = r.Sequence
	switch {
	case strings.HasPrefix(r.Subject, runlog.UnitSubjectPrefix):
		t.applyUnits(r)
	case r.Subject == runlog.DoneSubject:
		for id := range strings.SplitSeq(r.List, ",") {
			t.closeUnits(id, 1, runlog.StatusOK)
		}
	case strings.HasPrefix(r.Subject, runlog.AnswerSubjectPrefix):
		t.closeUnits(r.ID(), 1, r.Status)
	case strings.HasPrefix(r.Subject, runlog.AbortSubjectPrefix):
		if b := t.open[r.ID()]; b != nil {
			b.aborted = true
		}
	case strings.HasPrefix(r.Subject, runlog.WorkerSubjectPrefix):
		t.lastSeen[r.Number] = time.Now()
	}
	if len(t.open) == 0 && t.seedEnd != 0 {
		signal(t.mayBeOver)
	}
}

// applyUnits opens the batch that a record carries, and closes the units that a step completes or requeues. It
// requires t.mu.
func (t *tracker) applyUnits(r *runlog.Record) {
	if r.Units > 0 {
		b := &openBatch{kind: r.Kind, units: int64(r.Units), unroutable: r.Queue() == runlog.UnroutableQueue, since: time.Now()}
		if b.target, b.targeted = r.Target(); b.targeted {
			t.targeted[b.target]++
		}
		if t.counts[b.kind] == nil {
			t.counts[b.kind] = new(remote.Counts)
		}
		t.open[r.Batch] = b
		t.counts[b.kind].Queued += b.units
	}
	switch {
	case r.IsPart():
		t.inOutbox--
	case r.IsStep():
		t.inOutbox += r.Parts
		t.closeUnits(r.Owner(), int64(r.Done), runlog.StatusOK)
		t.closeUnits(r.Owner(), int64(r.Moved), runlog.StatusRequeued)
	}
}

// closeUnits closes n units of a batch, unless the batch is already closed. It requires t.mu.
func (t *tracker) closeUnits(id string, n int64, status string) {
	b := t.open[id]
	if b == nil || n == 0 {
		return
	}
	counts := t.counts[b.kind]
	counts.Queued -= n
	switch status {
	case runlog.StatusRequeued:
	case runlog.StatusSetAside:
		t.setAside[b.kind] += n
		counts.Dropped += n
	case runlog.StatusDropped:
		counts.Dropped += n
	default:
		counts.Done += n
	}
	if b.units -= n; b.units > 0 {
		return
	}
	delete(t.open, id)
	if b.targeted {
		if t.targeted[b.target]--; t.targeted[b.target] == 0 {
			delete(t.targeted, b.target)
		}
	}
}

// seedFinished records that the seed has returned, and that none of its units follows this sequence.
func (t *tracker) seedFinished(sequence uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seedEnd = sequence
	signal(t.mayBeOver)
}

func (t *tracker) onHeartbeat(m *nats.Msg) {
	var h heartbeat
	if codec.Decode(m.Data, &h) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if h.Page > 0 {
		if earlier, ok := t.heartbeats[h.Process]; ok {
			earlier.addPage(h)
			t.heartbeats[h.Process] = earlier
		}
		return
	}
	now := time.Now()
	t.heartbeats[h.Process] = receivedHeartbeat{h, now}
	for _, number := range h.Numbers {
		t.lastSeen[number] = now
	}
}

// liveHeartbeats returns own, and the latest heartbeat of every other process that is alive. It requires t.mu.
func (t *tracker) liveHeartbeats(own heartbeat) []heartbeat {
	maps.DeleteFunc(t.heartbeats, func(_ string, h receivedHeartbeat) bool { return time.Since(h.at) > t.log.Lease })
	live := []heartbeat{own}
	for _, h := range t.heartbeats {
		live = append(live, h.heartbeat)
	}
	return live
}

// targetNotice lists all the workers that have open units targeted at them, and which of those are dead.
func (t *tracker) targetNotice() targetNotice {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := targetNotice{Workers: slices.Collect(maps.Keys(t.targeted)), Whole: true}
	for _, number := range n.Workers {
		lastSeen, assigned := t.lastSeen[number]
		// Silence counts only for as long as this process has been connected.
		silence := min(time.Since(lastSeen), t.log.Conn.SinceReconnect())
		if assigned && silence > t.log.Lease && !slices.Contains(t.ownWorkers, number) {
			n.Dead = append(n.Dead, number)
		}
	}
	return n
}
