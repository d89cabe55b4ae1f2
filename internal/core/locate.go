package core

import (
	"context"
	"reflect"

	"go.uber.org/atomic"
)

// env is what a task shares with its descendants, down to the next context that a
// user wraps or the next Run.
type env struct {
	values    context.Context // the nearest context above that is not a task
	tree      *abortTree
	scheduler *scheduler // nil for a flag outside any call

	guard Guard // see Local

	labelled atomic.Pointer[any] // see labels

	computations atomic.Pointer[env] // see forComputations
}

// newEnv makes the env of a task whose context has no task behind it.
func newEnv(ctx context.Context, p *scheduler) *env {
	both := new(struct {
		env  env
		tree abortTree
	})
	both.tree.init(outerOf(ctx))
	both.env.values, both.env.tree, both.env.scheduler = ctx, &both.tree, p
	return &both.env
}

func (tr *abortTree) init(outer context.Context) {
	tr.epoch.Init(firstEpoch)
	tr.outer, tr.cancelWord = outer, alarmOf(outer)
}

// outerOf returns the context to ask whether ctx has ended, or nil if it never will.
func outerOf(ctx context.Context) context.Context {
	if ctx.Done() == nil {
		return nil
	}
	ctx = stripValues(ctx)
	if treesWithWeakDone.Load() > 0 {
		return withSync(ctx)
	}
	return ctx
}

// locate finds the task that ctx is or derives from, and the env for a child made
// under ctx. Both are nil if there is no such task, or ctx is detached from it.
func locate(ctx context.Context) (*Task, *env) {
	if t, ok := ctx.(*Task); ok {
		return t, t.env
	}
	t := taskBehind(ctx)
	if t == nil {
		return nil, nil
	}
	bare := stripValues(ctx)
	if bare == context.Context(t) || t.sharesDone(bare) {
		return t, &env{values: ctx, tree: t.env.tree, scheduler: t.env.scheduler}
	}
	for layer := bare; layer != nil && layer != context.Context(t); layer = stripValues(unwrap(layer)) {
		if layer.Done() == nil {
			return nil, nil
		}
	}
	e := newEnv(ctx, t.env.scheduler)
	e.tree.inComputation = t.env.tree.inComputation
	return t, e
}

// sharesDone reports whether ctx is a wrapper that leaves t's cancellation as it is.
func (t *Task) sharesDone(ctx context.Context) bool {
	done := ctx.Done()
	s := t.loadDone()
	return s != nil && done == s.ctx.Done()
}

// IsUnderTask reports whether ctx is derived from a task's context, detached or not. A flag alone is no task.
func IsUnderTask(ctx context.Context) bool {
	t := taskBehind(ctx)
	for t != nil && t.env.scheduler == nil {
		t = taskBehind(t.env.values)
	}
	return t != nil
}

// taskBehind returns the nearest task whose values ctx sees, detached or not.
func taskBehind(ctx context.Context) *Task {
	if ctx == nil {
		panic(nilContext)
	}
	t, _ := ctx.Value(taskKey{}).(*Task)
	return t
}

var (
	contextType = reflect.TypeFor[context.Context]()
	valueType   = reflect.TypeOf(context.WithValue(context.Background(), taskKey{}, nil))

	// valueBeginsWithParent allows a short cut that is ten times as quick as unwrap.
	valueBeginsWithParent = valueType.Kind() == reflect.Pointer && valueType.Elem().Field(0).Type == contextType

	backgroundType = reflect.TypeOf(context.Background())
	todoType       = reflect.TypeOf(context.TODO())
	detachedType   = reflect.TypeOf(context.WithoutCancel(context.Background()))
)

// stripValues removes the context.WithValue layers from the outside of ctx.
func stripValues(ctx context.Context) context.Context {
	for reflect.TypeOf(ctx) == valueType {
		if valueBeginsWithParent {
			ctx = *(*context.Context)(reflect.ValueOf(ctx).UnsafePointer())
		} else {
			ctx = unwrap(ctx)
		}
	}
	return ctx
}

// unwrap returns the context that ctx embeds, or nil. The Context interface cannot
// tell WithTimeout(task) from WithTimeout(WithoutCancel(task)), and only the first
// belongs to the task; the exported, embedded field of the wrappers can.
func unwrap(ctx context.Context) context.Context {
	v := reflect.Indirect(reflect.ValueOf(ctx))
	for v.Kind() == reflect.Struct && v.NumField() > 0 && v.Type().Field(0).Anonymous {
		v = v.Field(0)
		if v.Type() == contextType && v.CanInterface() {
			inner, _ := reflect.TypeAssert[context.Context](v)
			return inner
		}
	}
	return nil
}

// TaskOf returns the task that ctx is or derives from, or nil.
func TaskOf(ctx context.Context) *Task {
	t, _ := locate(ctx)
	return t
}
