package core

import "time"

// Nobody knows the size of an operand before it has run, so a worker guesses that it is like the one
// before. It makes two kinds of guess, and each grants a permit to elide a few times as many forks as make
// an operand small.
//
// If an operand of a published fork was small, so is the next. The permit ends with the fork. So the forks
// near the root of a recursion stay published, and so does the path down to each first leaf.
//
// If several whole forks in a row were very small, so are those that follow. Such a series comes from the
// user's own loop, or from a recursion with only small branches left. Nothing in it is worth stealing, so this
// permit outlasts its fork, and is granted even if workers are idle.
//
// If a guess was wrong, the permit runs out or is interrupted, and the operands that it hid publish their own
// forks when their turn comes. These rules limit the harm.
//
//   - A permit covers only the sites at which a whole fork was timed and found to be small and dense.
//     So a function whose operands are always long is never elided, wherever it is called.
//   - It reaches only about twice as deep as small and dense forks at that site have been seen to go.
//     So a chain of long operands is published from there on, even if dense work has the same function.
//   - None is granted while forks are far apart, since eliding them would gain nothing.
//   - None is granted for an operand if a worker is idle and this one has nothing older to steal.
//   - After a processor was idle for long during a permit for an operand, the pool publishes its next forks,
//     until that has cost about as much as was lost. After one for a series, the next series must be longer.

type guessKind uint8

const (
	noGuess guessKind = iota
	operandGuess
	seriesGuess
)

const (
	// A permit is for this many small operands, since the next is often larger than the last.
	permitFactor = 4
	// publishedStackFactor is about how many times more stack a recursion takes if it is published.
	publishedStackFactor = 4
	// cautionShare is how many of the operands that a pool must publish a worker takes at a time.
	cautionShare = 1 << 10
	// Each wrong guess makes a series 1<<seriesPenalty times as long, up to 1<<maxSeriesShift times.
	seriesPenalty, maxSeriesShift = 4, 12
)

// guesses is what a worker remembers from one guess to the next. Depths are bytes of stack in use.
type guesses struct {
	kind       guessKind // of the permit, from its grant until it is revoked
	nextPermit uint64    // Worker.forks before which none is granted

	deepest  uintptr // of the forks published since one was last timed
	untimed  int32   // forks at new sites since then
	hasEnded bool    // whether a published fork has ended since then

	chain itemTimer // times a right-deep chain whose left operands do not fork

	series      int32 // very small forks in a row, up to the one that ended last
	seriesShift int32 // a series takes minSeries<<seriesShift of them

	// After a permit has run out, the forks deeper than hiddenDepth are under elided ones. They come in order of
	// size, so they are no series. It is zero if there are none.
	hiddenDepth uintptr
	hiddenSince uint64
}

func (g *guesses) forgetShape() { *g = guesses{nextPermit: g.nextPermit} }

// forkRecord is what a published fork remembers for its worker's guesses.
type forkRecord struct {
	site    Site
	depth   uintptr       // bytes of stack in use
	first   uint64        // Worker.forks when the fork began
	operand uint64        // and when its running operand did
	began   time.Duration // the clock, if the site is being timed
	window  int32         // the site's, at that time
	robbed  uint32        // Worker.robbed at that time
	grants  uint32        // permit.grants when the fork began
	series  int32         // the very small forks just before it
}

// beginFork is called when a published fork begins under t.
func (w *Worker) beginFork(f *forkRecord, t *Task, site Site) {
	f.depth = w.stackInUse()
	if p := w.permit.Load(); p != nil {
		w.countElided(p)
		p.publishedDepth, p.deepest = f.depth, max(p.deepest, f.depth)
		tooDeep := p.kind != noGuess && p.covers(site) && f.depth > p.grantDepth && !p.reaches(site, f.depth)
		if p.kind != noGuess && !p.valid() || tooDeep {
			if p.hiddenDepth == 0 {
				p.hiddenDepth, p.hiddenSince = p.grantDepth, w.forks
			}
			w.revoke(p)
		}
		if !w.isHidden(p, f) {
			if f.series, p.series = p.series, 0; p.kind == noGuess && p.isSeries(f.series) {
				w.guessSeries(p, f, t) // the permit for it had only run out
			}
		}
		if tooDeep || p.small != 0 && site != NoSite && !p.covers(site) && p.isTurnToTime() {
			p.deepest = f.depth
			f.began, f.window, f.robbed = now(), p.windows[site], w.robbed
		}
		f.grants = p.grants
	}
	f.site, f.first, f.operand = site, w.forks, w.forks
}

// isTurnToTime reports whether to time a fork at a new site. On the way down a chain, few are timed.
func (g *guesses) isTurnToTime() bool {
	const period = 17 // a prime, so that sites which take turns all get theirs
	if g.untimed++; g.untimed < period && !g.hasEnded {
		return false
	}
	g.untimed, g.hasEnded = 0, false
	return true
}

// isHidden reports whether f may be under a fork that was elided by a permit that then ran out.
func (w *Worker) isHidden(p *permit, f *forkRecord) bool {
	if p.hiddenDepth != 0 && f.depth <= p.hiddenDepth {
		if p.hiddenDepth = 0; w.forks-p.hiddenSince > p.small {
			p.series = 0
		}
	}
	return p.hiddenDepth != 0
}

func (p *permit) isSeries(forks int32) bool { return forks >= minSeries<<p.seriesShift && p.small != 0 }

// nextOperand is called before each operand of a published fork that its owner t runs, but the first.
func (w *Worker) nextOperand(f *forkRecord, t *Task) {
	p := w.countPublished()
	size := w.forks - f.operand
	switch f.operand = w.forks; {
	case p == nil || p.outlasts(f):
	case size == 1 && f.site != NoSite && p.chain.count(Speculative, sampleEvery, 0): // such a chain is a loop of tiny items
		if w.guessTinyItems(f, t) {
			p.widen(f.site, 0)
		}
	case size <= p.small && p.hasSites && w.mayGuess(p) && (w.hasWaitingCell() || w.pool.allBusy()):
		p.kind = operandGuess
		w.grant(p, t, f.depth, permitFactor*int32(p.small), false)
	default:
		w.revoke(p)
	}
}

// nextItem is nextOperand for a loop, with a short cut for an item that did not fork.
func (w *Worker) nextItem(f *forkRecord, t *Task) {
	if p := w.permit.Load(); w.forks != f.operand || p != nil && p.forks != p.granted {
		w.nextOperand(f, t)
		return
	}
	w.forks++
	f.operand++
}

// endFork is called when a published fork ends.
func (w *Worker) endFork(f *forkRecord, t *Task) {
	p := w.countPublished()
	if p == nil {
		return
	}
	p.chain, p.hasEnded, p.publishedDepth = itemTimer{}, true, f.depth
	size := w.forks - f.first
	covered := size <= p.small && f.site != NoSite && w.isDense(p, f, size)
	if covered && f.began != 0 && f.window == p.windows[f.site] { // or a fork under this one has widened it
		p.widen(f.site, (p.deepest-min(p.deepest, f.depth))/publishedStackFactor)
	}
	hidden := w.isHidden(p, f)
	switch {
	case p.small == 0:
		p.series = 0
	case covered && size <= p.small/2 && !hidden:
		p.series = min(f.series+1, minSeries<<maxSeriesShift)
	}
	if !hidden && p.isSeries(p.series) {
		w.guessSeries(p, f, t)
	} else if !p.outlasts(f) {
		w.revoke(p)
	}
	if p.task == t && t.isFlag { // any other task unlinks it by closing
		p.unlink()
	}
}

// isDense reports whether the site of f, which has ended with so many forks, is known or was just found to be dense.
func (w *Worker) isDense(p *permit, f *forkRecord, size uint64) bool {
	// A fork that was stolen from may have been quick only because of that.
	if f.began == 0 || f.window == 0 && f.robbed != w.robbed {
		return p.covers(f.site)
	}
	return now()-f.began <= time.Duration(size)*denseTime/2 // size counts both operands
}

// outlasts reports whether p is valid, and is not f's to end: it is for a series, or is older than f.
func (p *permit) outlasts(f *forkRecord) bool {
	return (p.kind == seriesGuess || p.grants == f.grants) && p.valid()
}

func (w *Worker) guessSeries(p *permit, f *forkRecord, t *Task) {
	if !w.mayGuess(p) {
		w.revoke(p)
		return
	}
	p.kind = seriesGuess
	w.grant(p, t, f.depth, permitFactor*int32(p.small), !w.pool.allBusy())
}

// guessTinyItems grants a permit for the rest of f's loop, whose items have just been timed, and reports whether it did.
func (w *Worker) guessTinyItems(f *forkRecord, t *Task) bool {
	p := w.countPublished()
	if p == nil {
		return false
	}
	if w.revoke(p); !w.mayGuess(p) {
		return false
	}
	if !p.covers(f.site) {
		p.widen(f.site, 0)
	}
	p.kind = operandGuess
	w.grant(p, t, f.depth, permitFactor*maxSmall, !w.pool.allBusy())
	return true
}

func (w *Worker) mayGuess(p *permit) bool {
	if w.forks < p.nextPermit || p.starvedAt.Load() != 0 {
		return false
	}
	caution := w.pool.caution.Load()
	if caution != 0 {
		w.pool.caution.CompareAndSwap(caution, caution-min(caution, cautionShare))
		p.nextPermit = w.forks + cautionShare
	}
	return caution == 0
}

// allBusy reports whether no worker is searching and none can be started.
func (p *pool) allBusy() bool {
	for ; p != nil; p = p.host {
		if state := p.state.Load(); running(state)-searching(state) >= p.places() {
			return true
		}
	}
	return false
}

// judgeGuess is called when a permit ends that was interrupted for an idle worker, some time ago.
func (w *Worker) judgeGuess(p *permit, idleFor time.Duration) {
	switch {
	case !p.used || idleFor < smallTime || !processorIsIdle(): // then this goroutine may only have waited for one
		p.seriesShift = max(p.seriesShift-1, 0)
	case p.kind == seriesGuess: // the time may have gone to serial work after the series
		p.series, p.seriesShift = 0, min(p.seriesShift+seriesPenalty, maxSeriesShift)
	default:
		w.pool.caution.Add(uint64(idleFor / minPublishTime))
		p.uncoverAll()
	}
}

func processorIsIdle() bool {
	procs, others := processorUse()
	return others < procs
}
