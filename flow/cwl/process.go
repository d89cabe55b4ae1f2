package cwl

import (
	"context"
	"fmt"
	"sync"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/ontology"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// A run is the state of one call of [Job.Run].
type run struct {
	Options
	job       *Job
	files     *files
	ontology  *ontology.Ontology
	images    images
	downloads downloads
	warned    sync.Map // the messages that have been given to Warn
	// checkedLists has the listIdentity of the last list of scalars that was found valid for each *document.Parameter.
	checkedLists sync.Map
	// pythonFolders has a func() bool for the path of each input folder, which tells once whether tools get a copy.
	pythonFolders sync.Map
}

// warnf gives a warning, unless the same one has been given already.
func (r *run) warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := r.warned.LoadOrStore(message, true); !repeated && r.Warn != nil {
		r.Warn(message)
	}
}

// checkRunnable returns an error if a process, or one of its steps, is sure to be refused when its turn comes.
func (r *run) checkRunnable(p *document.Process) error {
	switch p.Class {
	case document.Operation:
		return p.At.Errorf("%w: an Operation only describes a step, and cannot be run", ErrUnsupported)
	case document.CommandLineTool:
		return r.checkContainer(p.Requirements.Docker)
	}
	for _, step := range p.Steps {
		if err := r.checkRunnable(step.Run); err != nil {
			return err
		}
	}
	return nil
}

// execute runs a process on inputs that have been prepared for it, and returns its outputs.
func (r *run) execute(ctx context.Context, p *document.Process, inputs value.Object, id identity) (value.Object, error) {
	switch p.Class {
	case document.Workflow:
		return r.runWorkflow(ctx, p, inputs, id)
	case document.ExpressionTool:
		return r.runExpressionTool(ctx, p, inputs)
	default:
		return r.runTool(ctx, p, inputs, id)
	}
}

func (r *run) runExpressionTool(ctx context.Context, p *document.Process, inputs value.Object) (value.Object, error) {
	s := r.newScope(ctx, &p.Requirements, inputs)
	s.runtime = value.Object{"outdir": appFolder + "/" + outFolder, "tmpdir": appFolder + "/" + tmpFolder}
	if _, err := s.reserve(p); err != nil {
		return nil, err
	}
	made, err := evalAs[value.Object](s, p.Expression, nil, nil)
	if err != nil {
		return nil, err
	}
	// The standard says that these outputs are not checked against their types.
	outputs := value.Object{}
	for _, out := range p.Outputs {
		if outputs[out.Name], err = value.MapAllFiles(made[out.Name], r.describe(ctx)); err != nil {
			return nil, out.At.Errorf("%w", err)
		} else if outputs[out.Name], err = s.withDefaultFormat(out, outputs[out.Name]); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}
