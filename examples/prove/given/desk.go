package given

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/abort"
)

// Padding keeps the data that one worker writes off the cache lines of other workers. Put one at each end of a
// struct. It is two cache lines long, because processors fetch lines in pairs.
type Padding [128]byte

// maxBatch is the most candidates in a batch. It bounds the time to sort one, which cannot be interrupted.
const maxBatch = 1 << 12

// A Desk is one worker's interface to the loop. The worker's [Calculus] uses it to offer, delete and count
// clauses. Only that Calculus may use the Desk, and only during a call from the loop.
type Desk[C Clause] struct {
	_ Padding
	Meter
	loop     *loop[C]
	calculus Calculus[C]
	counts   Counts // the counts of the current unit of work
	since    int    // how many clauses had been kept when the current test began
	batch    []candidate[C]
	_        Padding
}

// A candidate is a clause that has passed its first test, against the kept clauses whose ID is at most since.
type candidate[C Clause] struct {
	clause C
	since  int
	bytes  int
}

// Generated counts a conclusion, and calls [Desk.BeginTest].
func (d *Desk[C]) Generated() {
	d.counts.Generated++
	d.BeginTest()
}

// BeginTest must be called before a clause is tested against the kept clauses.
//
// It records the number of kept clauses, which the writer raises only after Keep has returned. So the test sees
// every clause up to that number, Recheck covers all later clauses, and no clause is missed by both.
func (d *Desk[C]) BeginTest() { d.since = int(d.loop.indexed.Load()) }

// Fits reports whether a clause of this weight is within the limit on weight. If it is not, Fits counts the
// clause as discarded, and the caller should discard it.
func (d *Desk[C]) Fits(weight int) bool {
	if weight <= int(d.loop.waiting.limit.Load()) {
		return true
	}
	d.counts.TooHeavy++
	return false
}

// Subsumed counts a clause that was dropped because a kept clause subsumes it.
func (d *Desk[C]) Subsumed() { d.counts.Subsumed++ }

// Lost counts a conclusion that the calculus gave up on. The run can then no longer end as saturated.
func (d *Desk[C]) Lost() { d.counts.Lost++ }

// Offer submits a clause that has passed its first test, as a candidate to be kept. It charges bytes against the
// limit on memory. The charge is refunded if Recheck rejects the clause.
func (d *Desk[C]) Offer(c C, weight, bytes int) {
	c.entry().weight = int32(weight)
	d.Charge(bytes)
	if d.batch = append(d.batch, candidate[C]{c, d.since, bytes}); len(d.batch) == maxBatch {
		d.flush()
	}
}

// Charge counts memory that stays in use until the run ends against [Options].Memory.
func (d *Desk[C]) Charge(bytes int) {
	if d.loop.bytes.Add(int64(bytes)) > d.loop.opts.Memory {
		d.stop(ErrMemory)
	}
}

// Delete marks a kept clause as subsumed.
func (d *Desk[C]) Delete(c C) {
	if d.loop.waiting.mark(c.entry(), deleted) {
		d.counts.BackSubsumed++
	}
}

// Replace deletes a kept clause that the caller can simplify. If Replace reports true, the caller must then test
// and offer the simpler clause. If it reports false, another worker has already deleted c.
func (d *Desk[C]) Replace(c C) bool {
	first := d.loop.waiting.mark(c.entry(), deleted)
	if first {
		d.counts.Rewritten++
	}
	return first
}

// Solve ends the run with c as its solution, unless the run has already ended.
func (d *Desk[C]) Solve(c C) {
	d.loop.pool.Stop(d.ctx, c)
	d.stop(abort.ErrAborted)
}

// flush sends the batch of candidates to the writer. It puts the lightest first, because they are the most
// likely to subsume the others.
func (d *Desk[C]) flush() {
	if len(d.batch) == 0 {
		return
	}
	slices.SortStableFunc(d.batch, func(a, b candidate[C]) int {
		return cmp.Compare(a.clause.entry().weight, b.clause.entry().weight)
	})
	d.stopIf(d.loop.write.Put(d.ctx, writeUnit[C]{candidates: slices.Clone(d.batch)}, admitPriority))
	clear(d.batch)
	d.batch = d.batch[:0]
}

func (d *Desk[C]) stopIf(err error) {
	if err != nil {
		d.stop(err)
	}
}
