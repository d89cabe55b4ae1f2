package cwl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A workflowRun is one run of a workflow.
type workflowRun struct {
	*run
	version document.Version
	inputs  value.Object
}

// sources holds the outputs of the steps that a link may name, by the name of the step.
type sources map[string]*flow.Var[value.Object]

// runWorkflow starts a task for each step, and waits for them all.
func (r *run) runWorkflow(ctx context.Context, p *document.Process, inputs value.Object, id identity) (value.Object, error) {
	w, started := &workflowRun{run: r, version: p.Version, inputs: inputs}, sources{}
	for _, step := range p.Steps {
		// The task gets a map of its own, because this loop goes on adding to started.
		needed, stepID := sources{}, id.ofStep(step.Name)
		for _, in := range step.In {
			for _, source := range in.Link.Sources {
				needed[source.Step] = started[source.Step]
			}
		}
		at := step.At.String()
		started[step.Name] = flow.Compute(flow.At(ctx, at), stepID.String(), func(ctx context.Context) (value.Object, error) {
			return w.runStep(flow.At(ctx, at), step, needed, stepID)
		})
	}
	for _, step := range p.Steps {
		if _, err := started[step.Name].Get(ctx); err != nil {
			return nil, err
		}
	}
	s, outputs := r.newScope(ctx, &p.Requirements, inputs), make(value.Object, len(p.Outputs))
	for _, out := range p.Outputs {
		v, err := w.follow(ctx, out.Link, started)
		if err == nil && (v != nil || out.Type.Kind != document.Any) {
			err = out.Type.Check(v)
		}
		if err != nil {
			return nil, out.At.Errorf("%w", err)
		} else if outputs[out.Name], err = s.withDefaultFormat(out, v); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// follow waits for the sources of a link, and returns its value.
func (w *workflowRun) follow(ctx context.Context, link document.Link, steps sources) (any, error) {
	if len(link.Sources) == 0 {
		return nil, nil
	}
	merged := []any{}
	for _, source := range link.Sources {
		from := w.inputs
		if source.Step != "" {
			var err error
			if from, err = steps[source.Step].Get(ctx); err != nil {
				return nil, err
			}
		}
		if items, ok := from[source.Name].([]any); ok && link.Merge == document.MergeFlattened {
			merged = append(merged, items...)
		} else {
			merged = append(merged, from[source.Name])
		}
	}
	if link.Merge == "" {
		return pick(link.Pick, merged[0])
	}
	return pick(link.Pick, merged)
}

func pick(method document.Pick, v any) (any, error) {
	if method == "" {
		return v, nil
	}
	items := slices.DeleteFunc(append([]any{}, value.List(v)...), func(item any) bool { return item == nil })
	switch {
	case method == document.AllNonNull:
		return items, nil
	case len(items) == 0:
		return nil, fmt.Errorf("pickValue is %s, but every source is null", method)
	case len(items) > 1 && method == document.TheOnlyNonNull:
		return nil, fmt.Errorf("pickValue is %s, but %d sources are not null", method, len(items))
	}
	return items[0], nil
}

// runStep waits for a step's sources, and runs its process once, or once for each item of its scatter.
func (w *workflowRun) runStep(ctx context.Context, step *document.Step, needed sources, id identity) (value.Object, error) {
	s := w.newScope(ctx, &step.Requirements, make(value.Object, len(step.In)))
	for _, in := range step.In {
		v, err := w.follow(ctx, in.Link, needed)
		if err == nil && v == nil {
			v, err = value.MapAllFiles(in.Default, w.describe(ctx))
		}
		if err == nil && (in.LoadContents || in.LoadListing != "") {
			v, err = value.MapFiles(v, func(file value.Object) (value.Object, error) {
				if in.LoadContents && !value.IsDirectory(file) {
					return file, s.loadContents(file, w.version)
				}
				return file, s.loadListing(file, in.LoadListing)
			})
		}
		if errors.Is(err, flow.ErrBlocked) {
			return nil, err
		} else if s.inputs[in.Name] = v; err != nil {
			return nil, in.At.Errorf("%w", err)
		}
	}
	if len(step.Scatter) > 0 {
		return w.scatter(ctx, step, s.inputs, id)
	}
	return w.runOnce(ctx, step, s.inputs, id)
}

// runOnce runs a step's process on inputs that have been scattered. It returns nil if the step's condition is false.
func (w *workflowRun) runOnce(ctx context.Context, step *document.Step, inputs value.Object, id identity) (_ value.Object, err error) {
	s, computed := w.newScope(ctx, &step.Requirements, inputs), maps.Clone(inputs)
	for _, in := range step.In {
		if in.ValueFrom != nil {
			if computed[in.Name], err = s.eval(in.ValueFrom, inputs[in.Name]); err != nil {
				return nil, err
			}
		}
	}
	s.inputs = computed
	if wanted, err := evalAs(s, step.When, nil, true); err != nil || !wanted {
		return nil, err
	}
	prepared, err := w.prepareInputs(ctx, step.Run, computed, false, func(p *document.Parameter) document.Position {
		var at document.Position
		if i := slices.IndexFunc(step.In, func(in *document.StepInput) bool { return in.Name == p.Name }); i >= 0 {
			at = step.In[i].At
		}
		return cmp.Or(at, p.At)
	})
	if err != nil {
		return nil, err
	}
	return w.execute(ctx, step.Run, prepared, id)
}
