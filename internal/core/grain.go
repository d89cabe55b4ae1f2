package core

import "time"

// grain is what a worker knows of how fine its work is, and so of which forks are worth publishing.
//
// Nobody knows the size of an operand before it has run, so a worker guesses that it is like the one
// before. If the last operand of a published fork was small, the next gets a permit to elide a few
// times as many forks as make an operand small. So the forks near the root of a recursion stay
// published, and so does the path down to each first leaf. If the guess was wrong, the permit runs
// out, and the operands that it hid publish their own forks when their turn comes.
//
// Four rules limit the harm of a wrong guess.
//
//   - A permit covers only the sites at which a whole fork was timed and found to be small and dense.
//     So a function whose operands are always long is never elided, wherever it is called.
//   - None is granted while forks are far apart, since eliding them would gain nothing.
//   - None is granted if a worker is idle and this one has nothing older to steal.
//   - If a processor was idle for long during a permit, the pool publishes its next forks, until that
//     has cost about as much as was lost.
//
// Size is counted in forks, and the clock is read only now and then, to turn that into time.
type grain struct {
	small uint64 // the forks that take about smallTime; zero while they are not dense

	sampledAt    time.Duration
	sampledForks uint64 // Worker.forks at that time
	decisions    int    // since then

	// A permit is granted only once Worker.forks has reached these.
	nextPermit, nextLoopPermit uint64

	// Of the last published fork that ended.
	lastStack uintptr // the goroutine's stack in use
	repeats   int32   // how many small forks in a row have ended at that depth
}

const (
	smallTime = 50 * time.Microsecond
	// denseTime is the longest that forks may be apart, on average, and still be dense.
	denseTime = 4 * time.Microsecond
	// publishTime is about what publishing adds to a fork.
	publishTime = 25 * time.Nanosecond
	// A permit is for this many small operands, since the next is often larger than the last.
	permitFactor = 4
	// MaxPermit is the most forks that one guess can elide.
	MaxPermit = permitFactor * maxSmall
	// minRepeats is how many small forks from one depth show that the user's own loop is making them.
	minRepeats = 3
	// cautionShare is how many of the forks that a pool must publish a worker takes at a time.
	cautionShare = 1 << 10
)

// guess is what a published fork remembers for its worker's decisions.
type guess struct {
	site    Site          // zero if the fork is of a kind that is never elided
	first   uint64        // Worker.forks when the fork began
	operand uint64        // and when its running operand did
	began   time.Duration // the clock, if the site is being timed
	grants  uint32        // permit.grants when the fork began
	repeats int32
}

// beginGuess is called when a published fork begins.
func (w *Worker) beginGuess(g *guess, site Site) {
	if p := w.permit.Load(); p != nil {
		if w.countElided(p); !p.valid() {
			w.revoke(p)
		}
		if p.stack = w.stackInUse(); p.stack == p.lastStack {
			g.repeats = p.repeats
		}
		if p.small != 0 && site != 0 && p.rank(site) < 0 {
			g.began = now()
		}
		g.grants = p.grants
	}
	g.site, g.first, g.operand = site, w.forks, w.forks
}

// nextOperand is called before each operand of a published fork that its owner t runs, but the first.
func (w *Worker) nextOperand(g *guess, t *Task) {
	p := w.countPublished()
	if size := w.forks - g.operand; p != nil {
		w.decide(p, g, t, size <= p.small)
	}
	g.operand = w.forks
}

// nextItem is nextOperand for a loop, with a short cut for an item that did not fork.
func (w *Worker) nextItem(g *guess, t *Task) {
	if p := w.permit.Load(); w.forks != g.operand || p != nil && int(p.forks.Load()) != p.granted {
		w.nextOperand(g, t)
		return
	}
	w.forks++
	g.operand++
}

// endGuess is called when a published fork ends. The permit for its operands ends too, unless the user's
// own loop is making many such forks, and this one is a guide to the next.
func (w *Worker) endGuess(g *guess, t *Task) {
	p := w.countPublished()
	if p == nil {
		return
	}
	size := w.forks - g.first
	small := size <= p.small
	p.lastStack, p.repeats = w.stackInUse(), 0
	if small && g.site != 0 {
		if g.began != 0 && now()-g.began <= time.Duration(size)*denseTime/2 || g.began == 0 && p.rank(g.site) >= 0 {
			p.cover(g.site)
			p.repeats = min(g.repeats+1, minRepeats)
		}
	}
	w.decide(p, g, t, p.repeats == minRepeats && w.forks >= p.nextLoopPermit)
}

// countPublished counts an operand of a published fork, and those that were elided under it. It returns w's
// permit, or nil if w has forked too little to have one.
func (w *Worker) countPublished() *permit {
	w.forks++
	p := w.permit.Load()
	if p == nil {
		if w.forks >= sampleDecisions && w.pool.recorded == 0 {
			p = newPermit()
			p.sampledAt, p.sampledForks = now(), w.forks
			w.permit.Store(p)
		}
		return nil
	}
	w.countElided(p)
	if p.decisions++; p.decisions >= sampleDecisions {
		p.sample(w.forks)
	}
	return p
}

// sample measures how far apart the forks since the last sample were.
func (g *grain) sample(forks uint64) {
	at, n := now(), forks-g.sampledForks
	elapsed := max(at-g.sampledAt, 1)
	g.sampledAt, g.sampledForks, g.decisions, g.small = at, forks, 0, 0
	if elapsed <= time.Duration(n)*denseTime {
		g.small = min(n*uint64(smallTime)/uint64(elapsed), maxSmall)
	}
}

// decide grants a permit for the work that follows, if that is likely to be small, and otherwise revokes it.
// A permit from before g's fork is left to the fork that granted it.
func (w *Worker) decide(p *permit, g *guess, t *Task, likelySmall bool) {
	switch {
	case p.grants == g.grants && p.valid():
	case likelySmall && p.sites[0].Load() != 0 && w.mayHideWork(p):
		w.grant(p, t, permitFactor*int(p.small))
	default:
		w.revoke(p)
	}
}

func (w *Worker) mayHideWork(p *permit) bool {
	if w.forks < p.nextPermit || p.starvedAt.Load() != 0 {
		return false
	}
	if caution := w.pool.caution.Load(); caution != 0 {
		w.pool.caution.CompareAndSwap(caution, caution-min(caution, cautionShare))
		p.nextPermit = w.forks + cautionShare
		return false
	}
	return w.hasWaitingCell() || w.pool.allBusy()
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

// starved is called when a permit ends that an idle worker interrupted some time ago.
func (w *Worker) starved(p *permit, idleFor time.Duration) {
	// Such a permit outlasts its fork, and could hide the root of each large operand that is still to come.
	p.nextLoopPermit = w.forks + 4*MaxPermit
	if !p.used || idleFor < smallTime {
		return
	}
	// This goroutine may only have been waiting for a processor. Then nothing was lost.
	if procs, others := processorUse(); others < procs {
		w.pool.caution.Add(2 * uint64(idleFor/publishTime)) // Worker.forks counts both operands
		for i := range p.sites {
			p.sites[i].Store(0)
		}
	}
}
