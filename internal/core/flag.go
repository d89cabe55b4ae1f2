package core

import (
	"context"
	"slices"
)

// A flag is the task behind abort.WithFlag: a node of the abort tree that has no function. It never closes, so it
// must not keep its parent from retiring, and nothing above it may point to it. It therefore does not reference its
// parent, and its children reference its nearest ancestor that is not a flag.

// InitFlag makes t a flag under ctx.
func (t *Task) InitFlag(ctx context.Context) {
	parent, env, _ := locate(ctx)
	if env == nil {
		env = newEnv(ctx, nil)
	}
	t.env = env
	t.isFlag = true
	t.state.Init(hasFlagBelow) // references to a flag go to its ancestor, so its own count shows nothing
	if parent != nil {
		if parent.isFlag {
			t.ensureDetails().refTarget = parent.skipFlags()
		}
		t.worker, t.bounded = parent.worker, parent.bounded
		parent.markFlagBelow()
	}
	t.inherit(parent)
}

// skipFlags returns t if it is not a flag, and otherwise its nearest ancestor that is not one. t may be nil.
func (t *Task) skipFlags() *Task {
	if t == nil || !t.isFlag {
		return t
	}
	if parent := t.parent.Load(); parent == nil || !parent.isFlag {
		return parent
	}
	return t.details.Load().refTarget
}

// markFlagBelow sets hasFlagBelow on t and its ancestors, so that an abort of any of them advances the epoch
// whatever its reference count is. It works downward, so the ancestors of a marked task are always marked.
func (t *Task) markFlagBelow() {
	unmarked := make([]*Task, 0, 8)
	for p := t; p != nil && p.env.tree == t.env.tree && p.state.Load()&hasFlagBelow == 0; p = p.parent.Load() {
		unmarked = append(unmarked, p)
	}
	for _, p := range slices.Backward(unmarked) {
		p.state.Or(hasFlagBelow)
	}
}
