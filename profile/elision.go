package profile

import (
	"slices"
	"time"

	"github.com/tarai/tarai/internal/core"
)

// A thread runs a strand under a permit if it expects only a little fine-grained work there. The forks in the
// strand are then plain calls, as in an ordinary run, and the strand is logged as a summary. Like the
// scheduler, the thread predicts that:
//
//   - an operand is about as large as the last few at its level;
//   - after a series of small forks in one function, more follow;
//   - the next items of a long loop are like the last, so that a batch of them can run as one operand.
//
// All of these predictions use counts of forks, and not times. If a permit runs out, the forks that follow are
// recorded again.

const (
	// minSmallOperand is the least that smallOperand returns.
	minSmallOperand = 64
	// permitFactor is the number of forks that a permit allows, as a multiple of smallOperand.
	permitFactor = 8
	// minSeries is how many small forks make a series, and how many items of a loop come before its first batch.
	minSeries = 32
	// minParallelFork is about the shortest fork of a series that the scheduler runs in parallel.
	minParallelFork = 25 * time.Microsecond
	// strandsPerFork is how many strands an elided fork counts as.
	strandsPerFork = 3
)

// smallOperand returns the most forks that an operand may be expected to have and still be elided. The number
// grows with the program, so that a short program has enough summaries to schedule, and a long one not too
// many.
func (e *elider) smallOperand() int64 {
	return min(max(minSmallOperand, min(e.forks/128, 1<<12), e.forks/2048), 1<<16)
}

// An elision is a thread's permit, and what the permit was granted for.
type elision struct {
	permit *core.RecordedPermit
	kind   *forkKind // nil unless the running strand has the permit
	cover  cover     // the kinds that the permit lets the strand elide
	series bool      // the permit is for a series of forks, rather than for one operand
	items  int64     // how many items ran in the batch that is ending
}

// A subtree is the size and shape of a frame's work so far, including that of its operands.
type subtree struct {
	kind          *forkKind // of the fork whose operand the frame is; nil for a thread's own function
	forks, height int64     // how many forks it has, and how many of them are on its longest chain
	hasElided     bool
	batch         bool        // the frame is a batch of a loop's items
	speculative   bool        // those items are speculative
	joins         int         // how many forks the frame has itself made and joined
	series        int         // how many of the latest were small, in a row
	inSeries      []*forkKind // the kinds of that series, without its first few forks

	// If a permit runs out, elided forks may be left unfinished on the stack. The forks in their remaining
	// operands are recorded as if the frame's own function had made them, and underElided is set. Such forks
	// are really parallel, so their ends wait in unjoined until the frame ends.
	underElided bool
	unjoined    []link
}

func (s *subtree) addOperand(operand *subtree) {
	s.forks, s.height, s.hasElided = s.forks+operand.forks, max(s.height, operand.height), s.hasElided || operand.hasElided
}

func (s *subtree) addFork(operands *subtree) {
	s.forks, s.height, s.hasElided = s.forks+operands.forks, s.height+1+operands.height, s.hasElided || operands.hasElided
	s.joins++
}

// joinUnjoined makes the frame's next strand depend on its unjoined forks, and reports whether there were any.
func (f *frame) joinUnjoined() bool {
	some := len(f.unjoined) > 0
	f.after, f.unjoined, f.underElided = append(f.after, f.unjoined...), f.unjoined[:0], false
	return some
}

// countFork notes the fork that the innermost frame has just begun.
func (t *thread) countFork() {
	f := t.top()
	if !f.fork.Loop {
		f.fork.operands.forks++
		t.r.countRecorded(f.fork.kind)
	}
	k := f.kind
	if k == nil {
		return
	}
	if !slices.Contains(k.children, f.fork.kind) {
		k.children = append(k.children, f.fork.kind)
		t.r.version++
	}
	if f.joins > 0 && !f.hasElided {
		k.sequential = true
	}
	// If operands of these kinds may fork more than once in sequence, we cannot tell whether this fork is
	// parallel to the unjoined ones. Assume that it follows them.
	if f.underElided && (k.sequential || f.fork.kind.sequential || !f.fork.kind.fineGrained) && f.joinUnjoined() {
		f.fork.last = t.log(Strand{})
		f.fork.origin = f.fork.last
	}
}

// countOperand notes the end of the innermost frame. fresh is the number of bytes that were first seen in it.
func (t *thread) countOperand(fresh int64) {
	f, fork := t.top(), &t.frames[t.level-1].fork
	if k := f.kind; k != nil && !f.batch {
		if k.operands++; fresh > allocatingBytes && !f.hasElided {
			k.allocating++
		}
		if !f.hasElided && f.forks > k.modelForks {
			k.modelForks, k.modelHeight = f.forks, f.height
		}
		if missing := t.level + 1 - len(k.sizeByLevel); missing > 0 {
			k.sizeByLevel = append(k.sizeByLevel, make([]int64, missing)...)
		}
		k.sizeByLevel[t.level] = max(f.forks+1, k.sizeByLevel[t.level]/2)
		k.itemSize = max(f.forks+1, k.itemSize/2)
		if fork.Loop {
			f.forks++
			t.r.countRecorded(k)
		}
	}
	fork.operands.addOperand(&f.subtree)
}

// elideIfSmall grants a permit to the operand that has just begun, if it is predicted to be small.
func (t *thread) elideIfSmall() {
	k := t.top().kind
	if t.r.mayElide(k) && t.level < len(k.sizeByLevel) {
		if size := k.sizeByLevel[t.level]; size > 0 && size <= t.r.smallOperand() {
			t.grant(&t.frames[t.level-1].fork, *t.r.coverOf(k), false)
		}
	}
}

// elideIfSeries grants a permit to the strand after a join, if the frame is making a series of small forks.
func (t *thread) elideIfSeries() {
	f := t.top()
	k := f.fork.kind
	if k == nil || f.underElided || f.fork.operands.forks > firstTrial {
		f.series, f.inSeries = 0, nil
		return
	}
	if f.series++; f.series > minSeries/2 && !slices.Contains(f.inSeries, k) {
		f.inSeries = append(f.inSeries, k)
	}
	allocates := f.fresh > seriesBytes*int64(f.joins)
	if f.series >= minSeries && f.fork.Outlasts && t.r.mayElide(k) && (!allocates || t.r.mayElideAllocating(k)) {
		var c cover
		c.add(f.inSeries)
		t.grant(&f.fork, c, true)
	}
}

func (t *thread) BatchSize(done int) int {
	if done < minSeries {
		return 1
	}
	t.r.Lock()
	defer t.r.Unlock()
	k := t.top().fork.kind
	if !t.r.mayElide(k) {
		return 1
	}
	return int(min(int64(done), permitFactor*t.r.smallOperand()/max(k.itemSize, 1)))
}

func (t *thread) BeginBatch(speculative bool) {
	t.r.Lock()
	defer t.leave()
	fork := &t.top().fork
	t.begin(speculative, nil)
	t.top().batch, t.top().speculative = true, speculative
	t.grant(fork, *t.r.coverOf(fork.kind), false)
}

func (t *thread) EndBatch(items int, result any) {
	now := t.enter()
	defer t.r.Unlock()
	f := t.top()
	k := f.kind
	if k.batched += int64(items); f.speculative {
		k.batchedKept += int64(max(items-1, 0))
	}
	t.elision.items = int64(items)
	t.end(now, result)
	k.itemSize = max(f.forks/int64(max(items, 1)), k.itemSize/2)
}

func (t *thread) grant(f *fork, c cover, series bool) {
	e := &t.elision
	if e.permit == nil {
		e.permit = core.NewRecordedPermit()
	}
	e.kind, e.cover, e.series = f.kind, c, series
	e.permit.Grant(f.Task, c.functions, int32(permitFactor*t.r.smallOperand()))
}

// finishedStrand revokes the permit, if there is one, and returns the strand that has just run.
func (t *thread) finishedStrand(cost time.Duration) Strand {
	e, f := &t.elision, t.top()
	k, items := e.kind, e.items
	var forks int64
	if k != nil {
		forks = int64(e.permit.Revoke())
	}
	e.kind, e.items = nil, 0
	f.forks, t.r.forks = f.forks+forks+items, t.r.forks+forks+items
	if k == nil || forks+items == 0 {
		if k = f.kind; f.series > 1 { // the work between the forks of a series decides whether they are fine-grained
			k = f.fork.kind
		}
		if k != nil {
			k.work += cost
			t.r.timeStrand(k, cost, 0)
		}
		return Strand{Cost: cost}
	}
	f.hasElided, f.underElided = true, !e.series
	t.r.timeStrand(k, cost, forks+items)
	return Strand{Cost: cost, Summary: t.summary(k, cost, forks, items)}
}

// summary describes a strand of kind k that has elided the given number of forks, and has run the given number
// of items as a batch. The span is an estimate. Any time beyond what fine-grained work would take counts as
// serial.
func (t *thread) summary(k *forkKind, cost time.Duration, forks, items int64) *Summary {
	f := t.top()
	fineWork := min(cost, 2*t.r.fineGrain*time.Duration(forks+items))
	var span time.Duration
	switch {
	case t.elision.series:
		last := &f.fork.operands
		size := max(last.forks, 1)
		span = max(scale(fineWork, float64(last.height+1)/float64(size)), minParallelFork*time.Duration(forks/size))
	case items > 0:
		span = scale(fineWork, k.spanShare(forks/items)/float64(items))
	default:
		span = scale(fineWork, k.spanShare(forks))
	}
	overrun := cost - fineWork
	sum := &Summary{Strands: 1 + strandsPerFork*(forks+items), Span: min(span, fineWork) + overrun, Serial: overrun}
	if overrun > 0 {
		sum.Shares = append(sum.Shares, Share{f.site, Times{Work: overrun, Span: overrun}})
		if !t.elision.series { // the permit for a series may also cover the serial work after it
			t.r.sites.list[k.site].Overrun += overrun
		}
	}
	sum.Shares = t.apportion(sum.Shares, k, Times{Work: fineWork, Span: sum.Span - overrun}, forks)
	for i := range sum.Shares {
		if share := &sum.Shares[i]; f.fate == Kept || t.r.sites.list[share.Site].Kept > 0 && share.Site != f.site {
			share.Kept = share.Work
		}
	}
	return sum
}

// apportion divides elided work and forks among k and the kinds that the permit covered, in proportion to the
// work and forks that each kind has had so far. It appends the parts to shares.
func (t *thread) apportion(shares []Share, k *forkKind, times Times, forks int64) []Share {
	covered := t.elision.cover.kinds
	work, count := k.work+1, 0.0
	for _, c := range covered {
		if count += float64(c.recorded) + c.elided; c != k {
			work += c.work
		}
	}
	rest := times
	for _, c := range covered {
		if c.elided += float64(forks) * ((float64(c.recorded) + c.elided) / count); c != k {
			share := ratio(c.work, work)
			part := Times{Work: scale(times.Work, share), Span: scale(times.Span, share)}
			c.work, c.elidedWork = c.work+part.Work, c.elidedWork+part.Work
			rest.Work, rest.Span = rest.Work-part.Work, rest.Span-part.Span
			shares = append(shares, Share{c.site, part})
		}
	}
	k.work, k.elidedWork = k.work+rest.Work, k.elidedWork+rest.Work
	return append(shares, Share{k.site, rest})
}

func scale(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) * by) }
