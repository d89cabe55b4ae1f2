package core

// Nobody knows the size of an operand before it has run, so a worker guesses that it is like the work
// before it. Each guess grants a permit.
//
//   - If an operand of a published fork was small, so is the next. The permit ends with the fork. So the
//     forks near the root of a recursion stay published, and so does the path down to each first leaf.
//     None is granted if a worker is idle and this one has nothing older to steal.
//   - If several whole forks in a row were very small, so are those that follow. Such a series comes from the
//     user's own loop, or from a recursion with only small branches left. Nothing in it is worth stealing, so
//     this permit outlasts its fork, and is granted even if workers are idle.
//   - If many items of a loop, or links of a right-deep chain, were too tiny to share, so are the rest.
//     This permit too is granted even if workers are idle.
//
// If a guess was wrong, the permit runs out or is interrupted, and the operands that it hid publish their own
// forks when their turn comes. window.go and backoff.go limit the harm.

type predictionKind uint8

const (
	noPrediction      predictionKind = iota
	operandPrediction                // for the rest of one fork
	seriesPrediction
)

// permitFactor is how many small operands a permit is for. The next is often larger than the last.
const permitFactor = 4

// predictor is what a worker remembers from one guess to the next, until its job ends.
type predictor struct {
	kind   predictionKind // of the permit, from its grant until it is revoked
	series int32          // very small forks in a row, up to the one that ended last
	chain  itemTimer      // times a right-deep chain whose left operands do not fork

	// When a permit ends early, elided forks are left unfinished. The forks under those come in order
	// of size, smallest first, and so must not count as a series.
	unfinishedDepth uintptr // they are deeper than this in the stack; zero if there are none
	unfinishedSince uint64  // Worker.forks when the permit ended

	seriesShift int32 // a series takes minSeries<<seriesShift forks; see backoff.go
}

// forkRecord is what a published fork remembers for its worker's guesses.
type forkRecord struct {
	funcID  FuncID
	depth   uintptr // bytes of stack in use
	first   uint64  // Worker.forks when the fork began
	operand uint64  // and when its running operand did
	grants  uint32  // permit.grants when the fork began
	series  int32   // the very small forks just before it
	trial   windowTrial
}

// beginFork is called when a published fork begins under t.
func (w *worker) beginFork(f *forkRecord, t *Task, site FuncID) {
	f.funcID, f.depth = site, w.stackInUse()
	if w.gauge.isStale(f.depth) {
		w.measureStack(t, f.depth)
	}
	if p := w.permit.Load(); p != nil {
		w.countElided(p)
		tooDeep := p.kind != noPrediction && p.isTooDeep(f)
		if tooDeep || p.kind != noPrediction && !p.valid() {
			w.endPermitEarly(p)
		}
		if !w.isUnderUnfinished(p, f) {
			f.series, p.series = p.series, 0
			if p.kind == noPrediction && p.isSeries(f.series) { // its permit had only run out
				w.predictSeries(p, f, t)
			}
		}
		w.beginTrial(p, f, tooDeep)
		f.grants = p.grants
	}
	f.first, f.operand = w.forks, w.forks
}

// nextOperand is called before each operand of a published fork that its owner t runs, but the first.
func (w *worker) nextOperand(f *forkRecord, t *Task) {
	p := w.countPublished()
	size := w.forks - f.operand
	f.operand = w.forks
	switch {
	case p == nil || p.outlasts(f):
	case size == 1 && w.isTinyChain(p, f):
		if w.predictTinyItems(f, t) {
			p.widen(f.funcID, 0)
		}
	case size <= p.smallForks && p.anyWindow && w.mayPredict(p) && (w.deque.HasWaiting() || w.scheduler.allBusy() || w.scheduler.pending.First() != nil):
		p.kind = operandPrediction
		w.grant(p, t, f.depth, permitFactor*int32(p.smallForks), false)
	default:
		w.revoke(p)
	}
}

// nextItem is nextOperand for a loop, with a short cut for an item that did not fork.
func (w *worker) nextItem(f *forkRecord, t *Task) {
	if p := w.permit.Load(); w.forks != f.operand || p != nil && p.forks != p.granted {
		w.nextOperand(f, t)
		return
	}
	w.forks++
	f.operand++
}

// endFork is called when a published fork ends.
func (w *worker) endFork(f *forkRecord, t *Task) {
	p := w.countPublished()
	if p == nil {
		return
	}
	p.chain = itemTimer{}
	size := w.forks - f.first
	dense := w.endTrial(p, f, size)
	mayBeSeries := !w.isUnderUnfinished(p, f)
	switch {
	case p.smallForks == 0:
		p.series = 0
	case mayBeSeries && dense && size <= p.smallForks/2:
		p.series = min(f.series+1, minSeries<<maxSeriesShift)
	}
	if mayBeSeries && p.isSeries(p.series) {
		w.predictSeries(p, f, t)
	} else if !p.outlasts(f) {
		w.revoke(p)
	}
	if p.task == t && t.isFlag { // any other task unlinks the permit by closing
		p.unlink()
	}
}

// outlasts reports whether p is valid, and is not f's to end: it is for a series, or is older than f.
func (p *permit) outlasts(f *forkRecord) bool {
	return (p.kind == seriesPrediction || p.grants == f.grants) && p.valid()
}

// endPermitEarly revokes a permit that has run out, was interrupted, or does not reach deep enough.
func (w *worker) endPermitEarly(p *permit) {
	if p.unfinishedDepth == 0 {
		p.unfinishedDepth, p.unfinishedSince = p.grantDepth, w.forks
	}
	w.revoke(p)
}

// isUnderUnfinished reports whether f may be under a fork that was elided by a permit that ended early. Once
// the worker is back above those, it forgets them, and if they were large, the series that they were taken for.
func (w *worker) isUnderUnfinished(p *permit, f *forkRecord) bool {
	if p.unfinishedDepth != 0 && f.depth <= p.unfinishedDepth {
		p.unfinishedDepth = 0
		if w.forks-p.unfinishedSince > p.smallForks {
			p.series = 0
		}
	}
	return p.unfinishedDepth != 0
}

func (p *permit) isSeries(forks int32) bool {
	return forks >= minSeries<<p.seriesShift && p.smallForks != 0
}

func (w *worker) predictSeries(p *permit, f *forkRecord, t *Task) {
	if !w.mayPredict(p) {
		w.revoke(p)
		return
	}
	p.kind = seriesPrediction
	w.grant(p, t, f.depth, permitFactor*int32(p.smallForks), !w.scheduler.allBusy())
}

// isTinyChain counts f as a link of a right-deep chain, and reports whether enough of those were tiny.
// It takes more of them if a wrong guess would keep a worker idle.
func (w *worker) isTinyChain(p *permit, f *forkRecord) bool {
	links := itemSample
	if w.scheduler.allBusy() {
		links = sampleEvery
	}
	return f.funcID != NoFuncID && p.chain.count(Speculative, links, 0)
}

// predictTinyItems grants a permit for the rest of f, whose items have just been timed, and reports whether it did.
func (w *worker) predictTinyItems(f *forkRecord, t *Task) bool {
	p := w.countPublished()
	if p == nil {
		return false
	}
	if w.revoke(p); !w.mayPredict(p) {
		return false
	}
	if !p.covers(f.funcID) {
		p.widen(f.funcID, 0)
	}
	p.kind = operandPrediction
	w.grant(p, t, f.depth, permitFactor*maxSmall, !w.scheduler.allBusy())
	return true
}

// allBusy reports whether no worker is searching and none can be started, or one waits for a token.
func (p *scheduler) allBusy() bool {
	for ; p != nil; p = p.host {
		if state := p.state.Load(); running(state)-searching(state) >= p.slots() || p.client.hasWaiter() {
			return true
		}
	}
	return false
}
