package core

import (
	"time"

	"github.com/tarai/tarai/internal/goid"
)

// A permit covers only the sites at which a whole fork was timed and found to be small and dense. So a
// function whose operands are always long is never elided, wherever it is called.
//
// Each such site has a window: the part of the owner's stack in which its forks may be elided. That reaches
// about twice as deep as dense forks at the site have been seen to go. So a chain of long operands is published
// from there on, even if dense work has the same function.
//
// A window also keeps the permit from other goroutines that share the task's context. If the stack has moved or
// has a close neighbour, one of those may match by chance, and race on the count of forks. That changes only how many are elided.

// windows is a permit's. Depths are bytes of stack in use.
type windows struct {
	// Other goroutines read these.
	sizes [NoFuncID + 1]int32 // in bytes; zero unless the site is dense
	top   uintptr             // the address at which they all start

	anyWindow      bool    // a size is not zero
	grantDepth     uintptr // of the fork that made the last grant
	publishedDepth uintptr // of the published fork that last began, ended or made a grant

	// Since the last trial began.
	deepest  uintptr // of the published forks
	untried  int32   // forks at sites that are not covered
	hasEnded bool    // whether a published fork has ended
}

const (
	// windowAbove is how far above the fork that made the grant a window starts, for the frames of its callers.
	windowAbove = 1 << 10
	// A window's reach below that fork lies between these.
	minWindow, maxWindow = 1 << 10, 16 << 20
	// publishedStackFactor is about how many times more stack a recursion takes if it is published.
	publishedStackFactor = 4
)

func (ws *windows) covers(site FuncID) bool { return ws.sizes[site] != 0 }

// reaches reports whether a fork at site and depth is in its window.
func (ws *windows) reaches(site FuncID, depth uintptr) bool {
	return depth+windowAbove-ws.grantDepth < uintptr(ws.sizes[site])
}

// isTooDeep reports whether f's site has a window, and f is too deep for it.
func (ws *windows) isTooDeep(f *forkRecord) bool {
	return ws.covers(f.funcID) && f.depth > ws.grantDepth && !ws.reaches(f.funcID, f.depth)
}

// placeWindows sets top for where the stack is now. me is the owner.
func (ws *windows) placeWindows(me uintptr) {
	if top := goid.StackTop(me) - ws.grantDepth + windowAbove; ws.top != top {
		ws.top = top
	}
}

// widen gives site its first window or at least doubles the one that it has, adding no less than needed.
func (ws *windows) widen(site FuncID, needed uintptr) {
	below := uintptr(max(ws.sizes[site]-windowAbove, 0))
	ws.sizes[site] = windowAbove + int32(min(below+max(below, needed, minWindow), maxWindow))
	ws.anyWindow = true
}

func (ws *windows) clearWindows() {
	clear(ws.sizes[:])
	ws.anyWindow = false
}

// windowTrial times one published fork, to see whether its site should get a window, or a wider one.
type windowTrial struct {
	began       time.Duration // the clock; zero if the fork is not being timed
	window      int32         // the site's size at that time
	stolenCells uint32        // Worker.stolenCells at that time
}

// beginTrial times f if it was too deep for its window, or has none. On the way down a chain, few are timed.
func (w *worker) beginTrial(p *permit, f *forkRecord, tooDeep bool) {
	const period = 17 // a prime, so that sites which take turns all get theirs
	p.publishedDepth, p.deepest = f.depth, max(p.deepest, f.depth)
	if !tooDeep {
		if p.smallForks == 0 || f.funcID == NoFuncID || p.covers(f.funcID) {
			return
		}
		if p.untried++; p.untried < period && !p.hasEnded {
			return
		}
	}
	p.deepest, p.untried, p.hasEnded = f.depth, 0, false
	f.trial = windowTrial{now(), p.sizes[f.funcID], w.stolenCells}
}

// endTrial reports whether f, which has ended with so many operands under it, was small and at a dense site.
func (w *worker) endTrial(p *permit, f *forkRecord, size uint64) (dense bool) {
	p.publishedDepth, p.hasEnded = f.depth, true
	switch trial := &f.trial; {
	case size > p.smallForks:
		return false
	case trial.began == 0, trial.window == 0 && trial.stolenCells != w.stolenCells: // a thief may have made it quick
		return p.covers(f.funcID)
	case now()-trial.began > time.Duration(size)*maxFineGrainedGap/2: // a fork has two operands
		return false
	case trial.window == p.sizes[f.funcID]: // or a fork under this one has widened it
		p.widen(f.funcID, (p.deepest-min(p.deepest, f.depth))/publishedStackFactor)
	}
	return true
}
