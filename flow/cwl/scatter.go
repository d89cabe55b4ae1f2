package cwl

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
	"github.com/tarai/tarai/sched"
)

const (
	// scatterWindow is how many items of one scatter are in progress at most. Each holds a goroutine or two.
	scatterWindow = 4096
	// largestScatter is the most items that a cross product may have.
	largestScatter = 10_000_000
)

// A scatter starts the runs of one step.
type scatter struct {
	*workflowRun
	step   *document.Step
	window *semaphore.Weighted
}

// A scattered is the outputs of one run of a step, or if run is nil, a list of further scattereds.
type scattered struct {
	run   *flow.Var[value.Object]
	items []scattered
}

// scatter runs a step for each combination of its scattered inputs, and gathers the outputs.
func (w *workflowRun) scatter(ctx context.Context, step *document.Step, inputs value.Object, id identity) (_ value.Object, err error) {
	s := scatter{w, step, semaphore.NewWeighted(scatterWindow)}
	// A dot product advances all its inputs together. A cross product has one level for each.
	levels := [][]string{step.Scatter}
	if step.ScatterMethod != document.DotProduct {
		levels = slices.Collect(slices.Chunk(step.Scatter, 1))
	}
	if err := s.checkSize(levels, inputs); err != nil {
		return nil, err
	}
	all, err := s.start(ctx, levels, inputs, id)
	if err != nil {
		return nil, err
	}
	outputs := make(value.Object, len(step.Out))
	for _, name := range step.Out {
		if outputs[name], err = all.gather(ctx, name); err != nil {
			return nil, err
		}
	}
	if len(step.Out) == 0 {
		_, err = all.gather(ctx, "")
	}
	return outputs, err
}

func (s scatter) checkSize(levels [][]string, inputs value.Object) error {
	size := 1.0
	for _, names := range levels {
		items, _ := inputs[names[0]].([]any)
		size *= float64(len(items))
	}
	if size > largestScatter {
		return s.step.At.Errorf("its scatter has %.0f items, and the limit is %d", size, largestScatter)
	}
	return nil
}

// start starts the runs for all combinations of the inputs that levels names.
func (s scatter) start(ctx context.Context, levels [][]string, inputs value.Object, id identity) (scattered, error) {
	if len(levels) == 0 {
		return s.startOne(ctx, inputs, id)
	}
	lists, err := s.lists(levels[0], inputs)
	if err != nil {
		return scattered{}, err
	}
	var all scattered
	siblings := siblings{}
	for i := range lists[0] {
		own, items := maps.Clone(inputs), make([]any, len(lists))
		for k, name := range levels[0] {
			own[name], items[k] = lists[k][i], lists[k][i]
		}
		part, err := s.start(ctx, levels[1:], own, siblings.identify(id, items, i))
		switch {
		case err != nil:
			return all, err
		case part.run == nil && s.step.ScatterMethod == document.FlatCrossProduct:
			all.items = append(all.items, part.items...)
		default:
			all.items = append(all.items, part)
		}
	}
	return all, nil
}

// lists returns the values of the named inputs, which must be lists of one length.
func (s scatter) lists(names []string, inputs value.Object) (lists [][]any, err error) {
	for _, name := range names {
		list, ok := inputs[name].([]any)
		if !ok {
			return nil, s.step.At.Errorf("it scatters %s, which must be a list, but is %s", name, brief(inputs[name]))
		} else if lists = append(lists, list); len(list) != len(lists[0]) {
			return nil, s.step.At.Errorf("a dotproduct needs lists of one length, but %s has %d items and %s has %d", names[0], len(lists[0]), name, len(list))
		}
	}
	return lists, nil
}

func (s scatter) startOne(ctx context.Context, inputs value.Object, id identity) (_ scattered, err error) {
	if !s.window.TryAcquire(1) {
		if sched.Blocking(ctx, func() { err = s.window.Acquire(ctx, 1) }); err != nil {
			return scattered{}, context.Cause(ctx)
		}
	}
	return scattered{run: flow.Compute(ctx, id.String(), func(ctx context.Context) (value.Object, error) {
		defer s.window.Release(1)
		return s.runOnce(flow.At(ctx, s.step.At.String()), s.step, inputs, id)
	})}, nil
}

// gather waits for the runs, and returns their values for one output. That of a run that was skipped is null.
func (s scattered) gather(ctx context.Context, output string) (_ any, err error) {
	if s.run != nil {
		outputs, err := s.run.Get(ctx)
		return outputs[output], err
	}
	values := make([]any, len(s.items))
	for i, item := range s.items {
		if values[i], err = item.gather(ctx, output); err != nil {
			return nil, err
		}
	}
	return values, nil
}
