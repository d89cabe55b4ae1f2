package cwl

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/ontology"
)

// ErrUnsupported is in the error for a requirement that cannot be met, such as an unknown one, or a container on a
// machine that cannot run containers.
var ErrUnsupported = document.ErrUnsupported

// A Job is a tool or a workflow, with its inputs.
type Job struct {
	doc    *document.Document
	inputs map[string]any
	given  map[string]bool // the inputs that Set has replaced
}

// Load reads and checks a tool or a workflow, with every file that it refers to. The reference is a path or a URL, and
// may end in "#id" to choose a process of a packed document. Load also reads the inputs from jobFile, unless that is
// empty.
//
// The error joins all the mistakes that were found. Each gives its file, line and field.
func Load(ctx context.Context, reference, jobFile string) (*Job, error) {
	doc, err := document.Load(ctx, reference, jobFile)
	if err != nil {
		return nil, err
	}
	j := &Job{doc: doc, inputs: map[string]any{}, given: map[string]bool{}}
	maps.Copy(j.inputs, doc.Inputs)
	return j, nil
}

// Warnings returns what Load found doubtful, but not wrong.
func (j *Job) Warnings() []string { return slices.Clone(j.doc.Warnings) }

// Options are the settings of a run that are particular to CWL. The zero value is valid.
type Options struct {
	OutDir      string   // the folder that receives the outputs; the default is the current one
	NoContainer bool     // use no containers, and refuse a tool that requires one
	Env         []string // NAME=value pairs that every tool gets, unless it sets them itself
	Fresh       bool     // run every tool, even if the journal has its result
	// ExpressionLimit is how long one JavaScript expression may take. The default is 20 seconds.
	ExpressionLimit time.Duration
	// Warn, if not nil, is told of each hint that cannot be followed. It may be called concurrently.
	Warn func(message string)
}

const defaultExpressionLimit = 20 * time.Second

// Check returns the error with which [Job.Run] would refuse the inputs. It runs nothing.
func (j *Job) Check(ctx context.Context, options Options) error {
	_, err := j.newRun(options).topInputs(ctx)
	return err
}

// Run runs the job as a flow with the given settings, and returns its output object, which is made of the values that
// package encoding/json works with, and of int64s. If the run fails, or is a dry run, the object is nil and
// Options.OutDir is left alone.
//
// Unlike other flows, it does not retry a failed tool unless it is given [flow.Retries], and it waits for a journal
// that another run is using.
func (j *Job) Run(ctx context.Context, options Options, settings ...flow.Option) (outputs map[string]any, err error) {
	r, process := j.newRun(options), j.doc.Process
	inputs, err := r.topInputs(ctx)
	if err != nil {
		return nil, err
	} else if err := r.checkRunnable(process); err != nil {
		return nil, err
	}
	outDir, err := r.findOutDir(ctx, inputs)
	if err != nil {
		return nil, err
	}
	err = flow.Run(flow.At(ctx, process.At.String()), func(ctx context.Context) error {
		if err := r.checkRuntime(ctx); err != nil {
			return err
		}
		made, err := r.execute(ctx, process, inputs, identity{})
		if err == nil && !flow.IsDryRun(ctx) {
			outputs, err = r.publish(ctx, made, outDir)
		}
		return err
	}, append([]flow.Option{flow.Retries(0), flow.WaitForJournal()}, settings...)...)
	if err != nil {
		return nil, markUnsupported(err)
	}
	return outputs, nil
}

func (j *Job) newRun(options Options) *run {
	options.ExpressionLimit = cmp.Or(options.ExpressionLimit, defaultExpressionLimit)
	return &run{Options: options, job: j, files: newFiles(), ontology: ontology.New(j.doc.Ontologies)}
}
