package plet

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/core"
)

// getters lists the tasks that have called Get on a binding. If all of them turn out to be discarded work, the
// serial program never got the binding.
//
// Any goroutine may add an entry at the front. To keep the list short, each addition uses up some credit. The
// goroutine that uses up the last of it rewrites the list behind its own entry, and keeps only the work that
// may or may not be discarded yet. It then grants new credit, in proportion to what the rewrite cost. Until
// then, no other goroutine rewrites the list.
type getters struct {
	forSure atomic.Bool // some getter cannot be discarded before the scope ends
	credit  atomic.Int32
	newest  atomic.Pointer[getter]
}

type getter struct {
	task  *core.Task
	older atomic.Pointer[getter]
}

const minCredit = 16

func (gs *getters) add(ctx context.Context, scope *core.Task) {
	if gs.forSure.Load() {
		return
	}
	t := core.TaskOf(ctx)
	if t == nil || t == scope {
		gs.forSure.Store(true)
		return
	}
	older := gs.newest.Load()
	if older != nil && older.task == t {
		return
	}
	g := &getter{task: t}
	for g.older.Store(older); !gs.newest.CompareAndSwap(older, g); g.older.Store(older) {
		older = gs.newest.Load()
	}
	if gs.credit.Dec() == -minCredit {
		gs.credit.Store(gs.shorten(g, scope))
	}
}

// shorten replaces the getters behind front with the undecided operands above them, without duplicates.
func (gs *getters) shorten(front *getter, scope *core.Task) (cost int32) {
	lineage := core.Lineage{Top: scope}
	seen := map[*core.Task]bool{}
	var kept *getter
	for g := front.older.Load(); g != nil; g = g.older.Load() {
		switch fate := lineage.Of(g.task); {
		case fate.Discarded() || seen[fate.Undecided]:
		case fate.Undecided == nil:
			gs.forSure.Store(true)
		default:
			seen[fate.Undecided] = true
			older := kept
			kept = &getter{task: fate.Undecided}
			kept.older.Store(older)
		}
	}
	front.older.Store(kept)
	return int32(len(seen) + lineage.CacheSize()/4)
}

// anyUndiscarded reports whether some getter has not been discarded so far. If that getter may still be
// discarded, it also returns the child of the scope's task that the getter is under.
func (gs *getters) anyUndiscarded(lineage *core.Lineage) (bool, *core.Task) {
	for g := gs.newest.Load(); g != nil && !gs.forSure.Load(); g = g.older.Load() {
		if fate := lineage.Of(g.task); !fate.Discarded() {
			return true, fate.Child
		}
	}
	return gs.forSure.Load(), nil
}
