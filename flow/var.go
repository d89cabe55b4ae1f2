package flow

import (
	"context"
	"fmt"
)

// A Var is a variable that is set once.
type Var[T any] struct {
	name  string
	value T
	setAt place // zero until it is set
	set   event
}

// NewVar returns a variable, whose name is for messages.
func NewVar[T any](name string) *Var[T] { return &Var[T]{name: name} }

// String returns the variable's name.
func (v *Var[T]) String() string { return v.name }

// An AssignmentError is a second assignment. It fails the flow, even if it is not returned.
type AssignmentError struct {
	Name          string
	First, Second string // files and lines
}

func (e *AssignmentError) Error() string {
	return fmt.Sprintf("flow: %s is assigned twice: at %s, and at %s", e.Name, e.First, e.Second)
}

func (f *flow) assignedTwice(name string, first, second place) error {
	err := &AssignmentError{name, first.String(), second.String()}
	f.fail(err)
	return err
}

// Set gives v its value.
func (v *Var[T]) Set(ctx context.Context, value T) error {
	return v.assign(taskOf(ctx, "Var.Set").flow, value, here())
}

func (v *Var[T]) assign(f *flow, value T, where place) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if v.setAt != 0 {
		return f.assignedTwice(v.name, v.setAt, where)
	}
	v.value, v.setAt = value, where
	v.set.fire()
	return nil
}

// Get waits until v is set. It fails only if ctx ends, which it does when the flow fails.
func (v *Var[T]) Get(ctx context.Context) (T, error) { return v.get(ctx, v, here()) }

func (v *Var[T]) get(ctx context.Context, what fmt.Stringer, where place) (T, error) {
	t := taskOf(ctx, "Var.Get")
	t.flow.mu.Lock()
	defer t.flow.mu.Unlock()
	err := t.await(ctx, &v.set, what, where, func() bool { return v.setAt != 0 })
	return v.value, err
}

// Compute returns a variable that a new task sets to the result of fn. That may write no collection.
func Compute[T any](ctx context.Context, name string, fn func(context.Context) (T, error)) *Var[T] {
	return compute(ctx, name, here(), fn)
}

func compute[T any](ctx context.Context, name string, where place, fn func(context.Context) (T, error)) *Var[T] {
	t, v := taskOf(ctx, "flow.Compute"), NewVar[T](name)
	t.spawnOnly(name, where, func(ctx context.Context) error {
		value, err := fn(ctx)
		if err != nil {
			return err
		}
		return v.assign(t.flow, value, where)
	}, nil)
	return v
}
