package given

import (
	"cmp"
	"slices"

	"github.com/tarai/tarai/abort"
)

// Padding keeps what one worker writes off the cache lines of another's. Put one at each end of a struct.
// It is two lines long, since processors fetch them in pairs.
type Padding [128]byte

// maxBatch bounds the time for which sorting a batch cannot be interrupted.
const maxBatch = 1 << 12

// A Desk is one worker's side of the loop. Only that worker's [Calculus] may use it, within the loop's calls.
type Desk[C Clause] struct {
	_ Padding
	Meter
	loop     *loop[C]
	calculus Calculus[C]
	counts   Counts // of the present unit
	since    int    // how many clauses were kept when the present test began
	batch    []candidate[C]
	_        Padding
}

// A candidate has passed the tests against the first so many kept clauses.
type candidate[C Clause] struct {
	clause C
	since  int
	bytes  int
}

// Generated counts a conclusion, and does what [Desk.BeginTest] does.
func (d *Desk[C]) Generated() {
	d.counts.Generated++
	d.BeginTest()
}

// BeginTest must be called before a clause is tested against the kept ones.
//
// The count that it notes is raised only after Keep has returned. So the test will see every clause up to that count,
// Recheck looks at all those after it, and none falls between the two.
func (d *Desk[C]) BeginTest() { d.since = int(d.loop.indexed.Load()) }

// Fits reports whether a clause is within the limit on weight. If not, the caller is taken to discard it.
func (d *Desk[C]) Fits(weight int) bool {
	if weight <= int(d.loop.waiting.limit.Load()) {
		return true
	}
	d.counts.TooHeavy++
	return false
}

// Subsumed counts a clause that failed the test.
func (d *Desk[C]) Subsumed() { d.counts.Subsumed++ }

// Lost counts a conclusion that the calculus gave up on, after which the run cannot end as saturated.
func (d *Desk[C]) Lost() { d.counts.Lost++ }

// Offer makes a candidate of a clause that has passed the test, and charges for its bytes unless Recheck rejects it.
func (d *Desk[C]) Offer(c C, weight, bytes int) {
	c.entry().weight = int32(weight)
	d.Charge(bytes)
	if d.batch = append(d.batch, candidate[C]{c, d.since, bytes}); len(d.batch) == maxBatch {
		d.flush()
	}
}

// Charge accounts for memory that stays in use until the run ends.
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

// Replace deletes a kept clause that the caller can simplify. If it reports true, the caller must go on to test and
// offer the simpler clause; if false, another worker has deleted this one first.
func (d *Desk[C]) Replace(c C) bool {
	first := d.loop.waiting.mark(c.entry(), deleted)
	if first {
		d.counts.Rewritten++
	}
	return first
}

// Solve ends the run with c as its solution, unless it has ended already.
func (d *Desk[C]) Solve(c C) {
	d.loop.pool.Stop(d.ctx, c)
	d.stop(abort.ErrAborted)
}

// flush hands the candidates to the writer, lightest first, since those are likeliest to subsume the others.
func (d *Desk[C]) flush() {
	if len(d.batch) == 0 {
		return
	}
	slices.SortStableFunc(d.batch, func(a, b candidate[C]) int {
		return cmp.Compare(a.clause.entry().weight, b.clause.entry().weight)
	})
	d.stopIf(d.loop.write.Put(d.ctx, writing[C]{candidates: slices.Clone(d.batch)}, admitPriority))
	clear(d.batch)
	d.batch = d.batch[:0]
}

func (d *Desk[C]) stopIf(err error) {
	if err != nil {
		d.stop(err)
	}
}
