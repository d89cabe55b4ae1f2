package runlog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tarai/tarai/cluster/internal/codec"
)

// ErrFenced means that another process has taken over the owner of a [StepWriter].
var ErrFenced = errors.New("cluster: this process was silent for too long, and its work has gone to another")

// A StepWriter appends the steps of one owner, for the process that holds the owner's lease.
//
// The server stores a step only if the owner's last step is the one that the writer knows. A process that takes
// over an owner reads its steps and then appends an empty one. From then on every step of an earlier holder is
// rejected, however long it has been on its way. This is fencing, and it is why a unit's children count once
// although the unit may run several times.
type StepWriter struct {
	log      *Log
	owner    string
	id       string // distinguishes this writer's steps from those of other holders
	onStored func(*Record)
	onFenced func()

	fenced atomic.Bool
	last   atomic.Uint64 // the sequence of the last step that this writer knows

	mu      sync.Mutex // held for the whole of each write
	written int        // how many steps the writer has tried to append
	// failed is why the last step's outbox or frees were not finished. No step may follow such a step, because
	// a process that takes over finishes only the last one.
	failed error
}

// NewStepWriter returns a writer of an owner's steps. It calls onStored with each step and each outbox record
// once that is in the log. It calls onFenced once, if it learns that another process has taken over.
func (l *Log) NewStepWriter(owner string, onStored func(*Record), onFenced func()) *StepWriter {
	return &StepWriter{log: l, owner: owner, id: rand.Text(), onStored: onStored, onFenced: onFenced}
}

// Owner returns the ID of the batch, or SeedID.
func (w *StepWriter) Owner() string { return w.owner }

// HasSteps reports whether the writer has written or read any step of its owner.
func (w *StepWriter) HasSteps() bool { return w.last.Load() != 0 }

// Fenced reports whether the writer has learned that another process has taken over.
func (w *StepWriter) Fenced() bool { return w.fenced.Load() }

func (w *StepWriter) markFenced() {
	if !w.fenced.Swap(true) {
		w.onFenced()
	}
}

// CheckFenced looks in the log for a step by a later holder. If there is one, Fenced becomes true.
func (w *StepWriter) CheckFenced(ctx context.Context) error {
	last, err := w.log.Last(ctx, stepFilter(w.owner))
	if last != nil && last.Sequence > w.last.Load() && !strings.HasPrefix(last.writer, w.id) {
		w.markFenced()
	}
	return err
}

// Append stores a step with the headers of r, which carries b unless that is nil. It then frees the step's
// blobs and delivers its outbox. It returns ErrFenced if another process has taken over.
func (w *StepWriter) Append(ctx context.Context, r Record, st Step, b *Batch) error {
	stored, err := w.tryAppend(ctx, r, st, b)
	if err == nil && !stored {
		w.markFenced()
		return ErrFenced
	}
	return err
}

// tryAppend is Append, but only reports false if another holder has appended a step.
func (w *StepWriter) tryAppend(ctx context.Context, r Record, st Step, b *Batch) (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fenced.Load() || w.failed != nil {
		return false, w.failed
	}
	w.written++
	r.Subject = stepSubject(b.attachTo(&r, &st), w.owner)
	r.previous, r.writer, r.frees = w.last.Load(), fmt.Sprint(w.id, " ", w.written), len(st.Frees)
	r.Body = codec.MustEncodePlain(st)
	sequence, err := w.log.appendIf(ctx, r, stepFilter(w.owner), r.previous)
	if err == nil && sequence == 0 { // the step may have been stored by a try whose acknowledgement was lost
		var last *Record
		if last, err = w.log.Last(ctx, stepFilter(w.owner)); last != nil && last.writer == r.writer {
			sequence = last.Sequence
			w.log.noteWritten(sequence)
		}
	}
	if sequence == 0 {
		return false, err
	}
	w.last.Store(sequence)
	w.onStored(&r)
	w.failed = w.finish(ctx, st)
	return true, w.failed
}

// finish frees the blobs of a stored step and delivers its outbox. It is idempotent.
func (w *StepWriter) finish(ctx context.Context, st Step) error {
	if err := w.log.FreeBlobs(ctx, st.Frees); err != nil {
		return err
	}
	for _, out := range st.Outbox {
		r := w.log.Parse(out.Subject, 0, out.Header, out.Body)
		if _, err := w.log.AppendOnce(ctx, *r); err != nil {
			return err
		}
		w.onStored(r)
	}
	return nil
}

// Commit is Append for any number of batches, and an answer unless that is nil. Either all of them reach the
// log or none does, and the answer comes last.
func (w *StepWriter) Commit(ctx context.Context, r Record, st Step, batches []*Batch, answer *Record) error {
	// A step can carry one batch itself, which saves a write. But whoever leases that batch must fetch the whole
	// step, so the outbox has to be empty or small.
	var carried *Batch
	if len(batches) > 0 && (len(batches) == 1 && answer == nil || w.isSmall(batches, answer)) {
		carried, batches = batches[0], batches[1:]
	}
	addToOutbox := func(r Record) {
		m := w.log.message(r)
		st.Outbox = append(st.Outbox, OutboxRecord{Subject: r.Subject, Header: m.Header, Body: m.Data})
	}
	for _, b := range batches {
		var part Record
		var body Step
		part.Subject = partSubject(b.attachTo(&part, &body), w.owner, b.ID)
		part.Body = codec.MustEncodePlain(body)
		addToOutbox(part)
	}
	r.Parts = len(batches)
	if answer != nil {
		addToOutbox(*answer)
	}
	return w.Append(ctx, r, st, carried)
}

func (w *StepWriter) isSmall(batches []*Batch, answer *Record) bool {
	room := min(2*MaxBatchBytes, w.log.Conn.MaxBodySize()/2)
	if answer != nil {
		room -= len(answer.Body)
	}
	for _, b := range batches {
		for _, u := range b.Units {
			room -= UnitSize(b.Kind, u)
		}
	}
	return room >= 0
}

// A History is what an owner's steps say about its units, by index.
type History struct {
	Closed  map[int]bool     // the units that have been completed or requeued
	Flushed map[int][]Effect // what attempts at each unit have flushed, in order
}

// TakeOver reads the steps of an owner that has the given number of units, and finishes the last step. Unless
// all the units are closed, it then appends an empty step, which fences off the earlier holders.
func (w *StepWriter) TakeOver(ctx context.Context, units int) (h History, err error) {
	h = History{map[int]bool{}, map[int][]Effect{}}
	for fenced := false; !fenced && err == nil; { // an earlier holder may append a step meanwhile
		var flushes []Step
		err = w.catchUp(ctx, func(st Step) {
			for _, index := range st.Closed {
				h.Closed[index] = true
			}
			flushes = append(flushes, Step{FlushedBy: st.FlushedBy, Flushed: st.Flushed})
		})
		for _, st := range slices.Backward(flushes) {
			h.Flushed[st.FlushedBy] = append(h.Flushed[st.FlushedBy], st.Flushed...)
		}
		if err != nil || len(h.Closed) == units {
			break
		}
		fenced, err = w.tryAppend(ctx, Record{}, Step{}, nil)
	}
	return h, err
}

// catchUp calls visit with each step that the writer does not know yet, latest first, and finishes the latest.
func (w *StepWriter) catchUp(ctx context.Context, visit func(Step)) error {
	known := w.last.Load()
	return w.log.stepsBackward(ctx, w.owner, known, func(r *Record) error {
		st, err := w.log.stepOf(ctx, r)
		if err == nil && w.last.CompareAndSwap(known, r.Sequence) {
			err = w.finish(ctx, st)
		}
		visit(st)
		return err
	})
}
