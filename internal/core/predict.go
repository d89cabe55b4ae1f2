package core

// The size of an operand is unknown until it has run, so a worker predicts that new work is like the work
// before it. Each prediction grants a permit. There are three:
//
//   - If an operand of a published fork was small, the next operand will be small too. This permit ends with
//     the fork. So the forks near the root of a recursion stay published, and so does the path down to each
//     first leaf. It is not granted if a worker is idle and there is no older work for that worker to steal.
//   - If several whole forks in a row were very small, the forks that follow will be too. Such a series comes
//     from the user's own loop, or from a recursion that has only small branches left. Nothing in it is worth
//     stealing, so this permit outlasts its fork, and is granted even if workers are idle.
//   - If many items of a loop, or many links of a right-deep chain, were too tiny to share, the rest will be
//     too. This permit is also granted even if workers are idle.
//
// If a prediction was wrong, the permit runs out or is interrupted. The right operands of the elided forks that
// have begun cannot be stolen, but they publish their own forks when their turn comes. window.go and backoff.go
// limit the harm.

// predictionKind says how long a permit lasts.
type predictionKind uint8

const (
	noPrediction      predictionKind = iota
	operandPrediction                // for the rest of one fork
	seriesPrediction                 // for the forks that follow too
)

// permitFactor is how many small operands' worth of forks a permit allows. The next operand is often larger
// than the last.
const permitFactor = 4

// predictor is what a worker remembers from one prediction to the next, until its job ends. Owner only.
type predictor struct {
	kind   predictionKind // of the permit, from its grant until it is revoked
	series int32          // how many very small forks came just before it
	chain  itemTimer      // times a right-deep chain whose left operands do not fork

	// When a permit ends early, some elided forks are unfinished. The forks under those then come in order of
	// size, smallest first, so they must not count as a series.
	unfinishedDepth uintptr // the unfinished forks are deeper than this in the stack; zero if there are none
	unfinishedSince uint64  // worker.forks when the permit ended

	seriesShift int32 // a series takes minSeries<<seriesShift forks; see backoff.go
}

// forkRecord is what a published fork remembers for its worker's predictions.
type forkRecord struct {
	funcID  FuncID
	depth   uintptr // bytes of stack in use
	first   uint64  // worker.forks when the fork began
	operand uint64  // worker.forks when its running operand began
	grants  uint32  // permit.grants when the fork began
	series  int32   // the very small forks just before it
	trial   windowTrial
}

// beginFork is called when a published fork begins under t.
func (w *worker) beginFork(f *forkRecord, t *Task, id FuncID) {
	f.funcID, f.depth = id, w.stackInUse()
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
			if p.kind == noPrediction && p.isSeries(f.series) { // the series goes on: its permit had only run out
				w.predictSeries(p, f, t)
			}
		}
		w.beginTrial(p, f, tooDeep)
		f.grants = p.grants
	}
	f.first, f.operand = w.forks, w.forks
}

// nextOperand is called before each operand of a published fork that runs on the fork's own task t, except the
// first. It grants or revokes the permit, according to the size of the operand that has just ended.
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

// nextItem is nextOperand for a loop, with a fast path for when the last item did not fork.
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
	fineGrained := w.endTrial(p, f, size)
	mayBeSeries := !w.isUnderUnfinished(p, f)
	switch {
	case p.smallForks == 0:
		p.series = 0
	case mayBeSeries && fineGrained && size <= p.smallForks/2:
		p.series = min(f.series+1, minSeries<<maxSeriesShift)
	}
	if mayBeSeries && p.isSeries(p.series) {
		w.predictSeries(p, f, t)
	} else if !p.outlasts(f) {
		w.revoke(p)
	}
	if p.task == t && t.isFlag { // a flag never closes, which is how other tasks unlink the permit
		p.unlink()
	}
}

// outlasts reports whether p is valid and f must not revoke it, because p is for a series or is older than f.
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

// isUnderUnfinished reports whether f may be under an elided fork whose permit ended early. Once the worker has
// returned from all such forks, it forgets them. If they turned out to be large, it also forgets the series
// that they were mistaken for.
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

// isTinyChain counts f as a link of a right-deep chain, and reports whether enough links have been tiny. It
// asks for more links if a wrong prediction would keep a worker idle.
func (w *worker) isTinyChain(p *permit, f *forkRecord) bool {
	links := itemSample
	if w.scheduler.allBusy() {
		links = sampleEvery
	}
	return f.funcID != NoFuncID && p.chain.count(Speculative, links, 0)
}

// predictTinyItems tries to grant a permit for the rest of f, whose items have just proved tiny. It reports
// whether it did.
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

// allBusy reports whether no processor is idle that could take stolen work: in this scheduler or one that hosts
// it, every slot has a worker that is not searching, or a worker is waiting for a token.
func (s *scheduler) allBusy() bool {
	for ; s != nil; s = s.host {
		if state := s.state.Load(); running(state)-searching(state) >= s.slots() || s.client.hasWaiter() {
			return true
		}
	}
	return false
}
