package plet

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/core"
)

// getters lists the contexts that got a binding. If all of them turn out to be discarded
// work, the serial program never got it.
//
// Anyone may add at the front. Now and then, whoever uses up the credit rewrites the list
// behind its own entry, leaving only the work whose fate is still open. Nobody else does
// until it has granted more credit, which it does in proportion to what that cost.
type getters struct {
	forSure atomic.Bool // one of them cannot be discarded before the scope ends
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

// shorten replaces the getters behind front with the operands that they depend on.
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

// standing reports whether work that stands so far has got the binding, and if that may
// yet fall, the child of the scope's task that it is under.
func (gs *getters) standing(lineage *core.Lineage) (bool, *core.Task) {
	for g := gs.newest.Load(); g != nil && !gs.forSure.Load(); g = g.older.Load() {
		if fate := lineage.Of(g.task); !fate.Discarded() {
			return true, fate.Child
		}
	}
	return gs.forSure.Load(), nil
}
