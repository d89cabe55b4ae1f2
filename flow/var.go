package flow

import (
	"context"
	"fmt"
)

// A Var is a single-assignment variable. Readers wait until it is set.
type Var[T any] struct {
	name  string
	value T
	setAt callSite // zero until it is set
	set   event
	// abandoned is set if the task that was to assign it has failed or been blocked.
	abandoned bool
}

// NewVar returns a variable that is not set yet. The name appears in error messages.
func NewVar[T any](name string) *Var[T] { return &Var[T]{name: name} }

// String returns the variable's name.
func (v *Var[T]) String() string { return v.name }

// An AssignmentError reports that a variable, element or file was assigned twice. It fails the flow, even if
// the task that receives it ignores it.
type AssignmentError struct {
	Name          string
	First, Second string // the file and line of each assignment
}

func (e *AssignmentError) Error() string {
	return fmt.Sprintf("flow: %s is assigned twice: at %s, and at %s", e.Name, e.First, e.Second)
}

func (f *flow) assignedTwice(name string, first, second callSite) error {
	err := &AssignmentError{name, first.String(), second.String()}
	f.fail(err)
	return err
}

// Set gives v its value. Setting it a second time fails the flow with an [*AssignmentError].
func (v *Var[T]) Set(ctx context.Context, value T) error {
	return v.assign(taskOf(ctx, "Var.Set"), value, userCallSite(ctx))
}

func (v *Var[T]) assign(t *task, value T, where callSite) error {
	f := t.flow
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.blocked {
		v.abandon()
		return t.block(v)
	} else if v.setAt.isSet() {
		return f.assignedTwice(v.name, v.setAt, where)
	}
	v.value, v.setAt = value, where
	v.set.fire()
	return nil
}

// abandon tells v's readers that it will not be set, unless it has been. The caller must hold flow.mu.
func (v *Var[T]) abandon() {
	v.abandoned = true
	v.set.fire()
}

// Get waits until v is set, and returns its value. It returns an error only if ctx ends, which happens when
// the flow fails, or if the error is [ErrBlocked].
func (v *Var[T]) Get(ctx context.Context) (T, error) { return v.get(ctx, v, userCallSite(ctx)) }

func (v *Var[T]) get(ctx context.Context, what fmt.Stringer, where callSite) (T, error) {
	t := taskOf(ctx, "Var.Get")
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	err := t.await(ctx, &v.set, what, where, func() bool { return v.setAt.isSet() || v.abandoned })
	if err == nil && !v.setAt.isSet() {
		err = t.block(v)
	}
	return v.value, err
}

// Compute starts a task that calls fn, and returns a variable that is set to fn's result. The task may not
// write any collection, so it can wait for any to close.
func Compute[T any](ctx context.Context, name string, fn func(context.Context) (T, error)) *Var[T] {
	return compute(ctx, name, userCallSite(ctx), fn)
}

func compute[T any](ctx context.Context, name string, where callSite, fn func(context.Context) (T, error)) *Var[T] {
	t, v := taskOf(ctx, "flow.Compute"), NewVar[T](name)
	t.launch(&task{flow: t.flow, name: name, where: where, assigns: []abandonable{v}}, false, func(ctx context.Context) error {
		value, err := fn(ctx)
		if err != nil {
			return err
		}
		return v.assign(taskOf(ctx, "flow.Compute"), value, where)
	}, nil)
	return v
}
