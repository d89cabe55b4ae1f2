package core

import (
	"time"

	"github.com/tarai/tarai/internal/goid"
)

// A permit covers only those functions at which a whole fork has been timed, and has proved small and
// fine-grained. So the forks of a function whose operands are always long are never elided, wherever it is
// called.
//
// Each covered function has a window: the part of the owner's stack in which its forks may be elided. The
// window reaches about twice as deep as that function's fine-grained forks have been seen to go. So a chain of
// long operands is published beyond that depth, even if fine-grained work uses the same function.
//
// A window also keeps other goroutines that share the task's context from using the permit, because their
// stacks are elsewhere. If the owner's stack has moved or has a close neighbour, one of them may match by
// chance, and race on the count of forks. That changes only how many forks are elided.

// windows is the part of a permit that says where it applies. A depth is the number of bytes of stack in use.
type windows struct {
	// Other goroutines may read these, in HasPermit.
	sizes [NoFuncID + 1]int32 // in bytes, by FuncID; zero if the function is not covered
	top   uintptr             // the address at which all the windows start

	anyWindow      bool    // some size is not zero
	grantDepth     uintptr // of the fork that made the last grant
	publishedDepth uintptr // of the published fork that last began, ended or made a grant

	// These describe the time since the last trial began.
	deepest  uintptr // the greatest depth of a published fork
	untried  int32   // forks of uncovered functions that were not timed
	hasEnded bool    // whether a published fork has ended
}

const (
	// windowAbove is how far above the fork that made the grant a window starts, for the frames of its callers.
	windowAbove = 1 << 10
	// These bound how far a window reaches below that fork.
	minWindow, maxWindow = 1 << 10, 16 << 20
	// publishedStackFactor is about how many times more stack a recursion takes if it is published.
	publishedStackFactor = 4
)

func (ws *windows) covers(id FuncID) bool { return ws.sizes[id] != 0 }

// reaches reports whether a fork of the function id at this depth is inside the function's window.
func (ws *windows) reaches(id FuncID, depth uintptr) bool {
	return depth+windowAbove-ws.grantDepth < uintptr(ws.sizes[id])
}

// isTooDeep reports whether f's function has a window, and f is below it.
func (ws *windows) isTooDeep(f *forkRecord) bool {
	return ws.covers(f.funcID) && f.depth > ws.grantDepth && !ws.reaches(f.funcID, f.depth)
}

// placeWindows sets top from the current address of the stack, which Go may have moved. me is the owner.
func (ws *windows) placeWindows(me uintptr) {
	if top := goid.StackTop(me) - ws.grantDepth + windowAbove; ws.top != top {
		ws.top = top
	}
}

// widen gives the function id its first window, or at least doubles the one that it has. The window grows by at
// least needed bytes, up to maxWindow.
func (ws *windows) widen(id FuncID, needed uintptr) {
	below := uintptr(max(ws.sizes[id]-windowAbove, 0))
	ws.sizes[id] = windowAbove + int32(min(below+max(below, needed, minWindow), maxWindow))
	ws.anyWindow = true
}

func (ws *windows) clearWindows() {
	clear(ws.sizes[:])
	ws.anyWindow = false
}

// A windowTrial times one published fork, to see whether its function should get a window, or a wider one.
type windowTrial struct {
	began       time.Duration // zero if the fork is not being timed
	window      int32         // the size of the function's window at that time
	stolenCells uint32        // worker.stolenCells at that time
}

// beginTrial starts to time f, if f is too deep for its function's window or the function has none. On the way
// down a chain, where no fork ends, only one fork in every period is timed.
func (w *worker) beginTrial(p *permit, f *forkRecord, tooDeep bool) {
	const period = 17 // a prime, so that functions which alternate are all timed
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

// endTrial is called when f has ended, with size operands under it. It reports whether f was small and its
// function is fine-grained. If f was timed, it may widen the function's window.
func (w *worker) endTrial(p *permit, f *forkRecord, size uint64) (fineGrained bool) {
	p.publishedDepth, p.hasEnded = f.depth, true
	switch trial := &f.trial; {
	case size > p.smallForks:
		return false
	case trial.began == 0, trial.window == 0 && trial.stolenCells != w.stolenCells: // a thief may have made it quick
		return p.covers(f.funcID)
	case now()-trial.began > time.Duration(size)*maxFineGrainedGap/2: // a fork has two operands
		return false
	case trial.window == p.sizes[f.funcID]: // otherwise a fork under this one has already widened it
		p.widen(f.funcID, (p.deepest-min(p.deepest, f.depth))/publishedStackFactor)
	}
	return true
}
