package core

import (
	"context"

	"github.com/tarai/tarai/internal/goid"
)

// A RecordedPermit lets a recorded goroutine elide forks. The profiler grants and revokes it. So what is elided
// depends on counts of forks, and not on the predictions of predict.go, which depend on the clock and on idle
// workers.
//
// It is never a worker's permit, so it does not count as work, and no searching worker or timer interrupts it.
// An abort does, by the protocol in permit.go. Only the goroutine that made it may use it.
type RecordedPermit struct {
	permit
	goroutine uintptr
	funcIDs   []FuncID // the functions that have a window
}

// recordedWindow is how far down the stack a RecordedPermit reaches.
const recordedWindow = 64 << 10

// NewRecordedPermit returns a permit for this goroutine.
func NewRecordedPermit() *RecordedPermit {
	p := &RecordedPermit{goroutine: GoroutineID()}
	p.stopWord.Init(inactiveWord)
	return p
}

// Grant lets task, which this goroutine must own, elide the given number of forks of the given functions. The
// caller must call Revoke afterwards.
func (p *RecordedPermit) Grant(task context.Context, ids []FuncID, forks int32) {
	for _, id := range p.funcIDs {
		p.sizes[id] = 0
	}
	p.funcIDs = ids
	for _, id := range ids {
		p.sizes[id] = recordedWindow
	}
	t := task.(*Task)
	p.granted, p.forks = forks, forks
	// The window starts well above this frame, because the recorder's own frames are on the stack at the
	// moment.
	p.grantDepth = max(goid.StackInUse(p.goroutine), 4*windowAbove) - 4*windowAbove
	p.placeWindows(p.goroutine)
	p.task, p.entry = t, t.env.tree.addPermit(&p.permit)
	t.permit.Store(&p.permit)
	t.worker.recordedPermit = p
	p.stopWord.Store(t.env.tree.cancelWord)
	if t.Check() != nil {
		p.interrupt()
	}
}

// Revoke ends the permit, and returns how many forks were elided under it.
func (p *RecordedPermit) Revoke() int {
	p.interrupt()
	p.unlink()
	return int(p.granted - max(p.forks, 0))
}

// useRecordedPermit is UseWorkersPermit for the goroutine me, which may be recorded.
func useRecordedPermit(ctx context.Context, id FuncID, me uintptr) bool {
	w := workerCache[hashOf(me, workerCacheBits)].Load()
	if w == nil || w.goroutine.Load() != me|recordedOwner {
		return false
	}
	p := w.recordedPermit
	if p == nil || p.goroutine != me || !p.valid() || !p.reaches(id, goid.StackInUse(me)) || Ended(ctx) || LimitOf(ctx) != 0 {
		return false
	}
	p.placeWindows(me) // the stack may have moved
	p.forks--
	return true
}
