package core

import (
	"context"

	"go.uber.org/atomic"

	"github.com/tarai/tarai/internal/stdctx"
)

// An env is the environment that a task shares with its descendants, down to the next Run or the next context that
// the user wraps.
type env struct {
	values    context.Context // the nearest context above that is not a task, which has the values
	tree      *abortTree
	scheduler *scheduler // nil for a promise, and for a flag outside any call

	guard Guard // see GuardOf

	labelled atomic.Pointer[any] // see labels

	computations atomic.Pointer[env] // see forComputations
}

// newEnv makes the env of a task that is the root of a new abort tree under ctx.
func newEnv(ctx context.Context, s *scheduler) *env {
	both := new(struct {
		env  env
		tree abortTree
	})
	both.tree.init(outerOf(ctx))
	both.env.values, both.env.tree, both.env.scheduler = ctx, &both.tree, s
	return &both.env
}

func (tr *abortTree) init(outer context.Context) {
	tr.epoch.Init(firstEpoch)
	tr.outer = outer
	switch outer.(type) {
	case nil:
		tr.cancelWord = stdctx.NeverEnded()
	case *syncedContext:
		tr.cancelWord = stdctx.MaybeEnded()
	default:
		tr.cancelWord = stdctx.CancelWordOf(outer)
	}
}

// outerOf returns the context to ask whether ctx has ended, or nil if ctx can never end.
func outerOf(ctx context.Context) context.Context {
	if ctx.Done() == nil {
		return nil
	}
	ctx = stdctx.StripValues(ctx)
	if treesWithWeakDone.Load() > 0 {
		return withSync(ctx)
	}
	return ctx
}

// locate returns the parent and the env for a child that is made under ctx. The parent is the task that ctx is or
// derives from. Both are nil if there is no such task, or if ctx is detached from it, as by context.WithoutCancel.
// behind is that task even if ctx is detached.
//
// A wrapper that only adds values leaves the child in its parent's abort tree. A wrapper that can end by itself
// makes the child the root of a new tree, whose outer context is that wrapper.
func locate(ctx context.Context) (parent *Task, childEnv *env, behind *Task) {
	if t, ok := ctx.(*Task); ok {
		return t, t.env, t
	}
	t := nearestTask(ctx)
	if t == nil {
		return nil, nil, nil
	}
	bare := stdctx.StripValues(ctx)
	if bare == context.Context(t) || t.sharesDone(bare) {
		return t, &env{values: ctx, tree: t.env.tree, scheduler: t.env.scheduler}, t
	}
	for layer := bare; layer != nil && layer != context.Context(t); layer = stdctx.StripValues(stdctx.Unwrap(layer)) {
		if layer.Done() == nil {
			return nil, nil, t
		}
	}
	e := newEnv(ctx, t.env.scheduler)
	e.tree.inComputation = t.env.tree.inComputation
	return t, e, t
}

// sharesDone reports whether ctx is a wrapper of t that ends exactly when t does.
func (t *Task) sharesDone(ctx context.Context) bool {
	done := ctx.Done()
	s := t.loadDone()
	return s != nil && done == s.ctx.Done()
}

// IsUnderTask reports whether ctx is derived from a task's context, even if it is detached. A flag does not count.
func IsUnderTask(ctx context.Context) bool {
	t := nearestTask(ctx)
	for t != nil && t.env.scheduler == nil {
		t = nearestTask(t.env.values)
	}
	return t != nil
}

// nearestTask returns the nearest task whose values ctx has, even if ctx is detached from it, or nil.
func nearestTask(ctx context.Context) *Task {
	if ctx == nil {
		panic(nilContext)
	}
	t, _ := ctx.Value(taskKey{}).(*Task)
	return t
}

// TaskOf returns the task that ctx is or derives from, or nil.
func TaskOf(ctx context.Context) *Task {
	t, _, _ := locate(ctx)
	return t
}
