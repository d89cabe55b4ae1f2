package core

import (
	"math"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// position says where a stolen operand comes in the serial program. Only operands that are taken leftmost
// first have one of their own (see leftmost.go). Any other is as likely to be needed as the work that forked
// it, and shares that work's position. The nil position is that of a top-level call and of a future.
//
// Positions form a tree, and serial order is its preorder. A position comes before its children because a
// stolen cell stays on its owner's stack until it is joined, so the owner is always working to the left of it.
type position struct {
	// These are constant.
	parent      *position
	jump        *position // an ancestor, so chosen that any other is a logarithmic number of steps away
	depth       int
	key         int           // orders siblings, least first
	searchBegan time.Duration // when the outermost speculative fork above it did

	job                 *Job // set before the job runs, and so before the position has children
	knownNonSpeculative atom.Bool
}

// afterAllItems is the key of the items of a loop that nobody has claimed. A claimed item's key is its index.
const afterAllItems = math.MaxInt

// keyOfCell returns the key of the cell at an index of a stack. Newer cells are further left.
func keyOfCell(index uint32) int { return -int(index) }

// child returns a new position under p. Its jump pointer follows Myers's skew-binary rule.
func (p *position) child(key int, searchBegan time.Duration) *position {
	c := &position{parent: p, jump: p, depth: p.level() + 1, key: key, searchBegan: searchBegan}
	if p != nil && p.jump != nil && p.depth-p.jump.depth == p.jump.depth-p.jump.jump.level() {
		c.jump = p.jump.jump
	}
	return c
}

func (p *position) level() int {
	if p == nil {
		return 0
	}
	return p.depth
}

func (p *position) ancestorAt(depth int) *position {
	for p.level() > depth {
		if p.jump.level() >= depth {
			p = p.jump
		} else {
			p = p.parent
		}
	}
	return p
}

// Before reports whether p comes strictly before q.
func (p *position) Before(q *position) bool {
	depth := min(p.level(), q.level())
	a, b := p.ancestorAt(depth), q.ancestorAt(depth)
	if a == b {
		return p.level() < q.level()
	}
	for a.parent != b.parent {
		if a.jump != b.jump {
			a, b = a.jump, b.jump
		} else {
			a, b = a.parent, b.parent
		}
	}
	return a.key < b.key
}

// isNonSpeculative reports whether the job at p, which has started, and those at all its ancestors are needed.
func (p *position) isNonSpeculative() bool {
	top := p
	for ; top != nil && !top.knownNonSpeculative.Load(); top = top.parent {
		if top.job.state.Load()&needed == 0 {
			return false
		}
	}
	for ; p != top; p = p.parent {
		p.knownNonSpeculative.Store(true)
	}
	return true
}
