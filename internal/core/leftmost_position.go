package core

import (
	"math"
	"time"

	"github.com/tarai/tarai/internal/atom"
)

// A position says where a stolen operand comes in the serial program. Only an operand that is taken leftmost
// first has a position of its own (see leftmost.go). Any other operand is as likely to be needed as the work
// that forked it, and shares that work's position. A top-level call and a future have the nil position, which
// comes before all others.
//
// Positions form a tree, and serial order is its preorder. A position comes before its children because a
// stolen cell stays in its owner's deque until it is joined, so the owner always works to the left of that
// cell.
type position struct {
	// These are constant.
	parent      *position
	jump        *position // an ancestor, chosen so that any ancestor is a logarithmic number of steps away
	depth       int
	key         int           // orders siblings, least first
	searchBegan time.Duration // when the outermost speculative fork above it began

	job                 *Job      // set before the job runs, and so before the position has children
	knownNonSpeculative atom.Bool // caches a true result of isNonSpeculative
}

// afterAllItems is the key of a loop's unclaimed items. The key of a claimed item is its index.
const afterAllItems = math.MaxInt

// keyOfCell returns the key of the cell at the given index of a deque. Newer cells are further left.
func keyOfCell(index uint32) int { return -int(index) }

// child returns a new position under p. Its jump pointer follows Myers's skew-binary rule.
func (p *position) child(key int, searchBegan time.Duration) *position {
	c := &position{parent: p, jump: p, depth: p.level() + 1, key: key, searchBegan: searchBegan}
	if p != nil && p.jump != nil && p.depth-p.jump.depth == p.jump.depth-p.jump.jump.level() {
		c.jump = p.jump.jump
	}
	return c
}

// level returns p's depth in the tree, which is zero for the nil position.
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

// Before reports whether p comes strictly before q in serial order.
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

// isNonSpeculative reports whether the job at p and the jobs at all its ancestors are needed. The job at p
// must have started.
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
