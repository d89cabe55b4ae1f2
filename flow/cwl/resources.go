package cwl

import (
	"cmp"
	"math"
	"time"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/document"
)

// reserve returns an app with the cores and memory that a process asks for, and adds them to the runtime object.
//
// The app gets the least that it asks for, so its command does not depend on the machine. A tool that asks for more
// cores than any machine has is given a whole machine, on which it only runs more slowly. Too little memory could make
// it fail late, so that is tried only if the amount is a hint.
func (s *scope) reserve(p *document.Process) (app flow.App, err error) {
	asked, defaultRAM := cmp.Or(p.Requirements.Resources, new(document.Resources)), int64(256)
	if p.Version == document.V10 {
		defaultRAM = 1024 // that version states no default, so its tools count on cwltool's
	}
	var cores, ram, tmpDir, outDir int64
	for _, resource := range []struct {
		amount    *int64
		asked     document.Range
		byDefault int64
	}{{&cores, asked.Cores, 1}, {&ram, asked.RAM, defaultRAM}, {&tmpDir, asked.TmpDir, 1024}, {&outDir, asked.OutDir, 1024}} {
		if *resource.amount, err = s.least(resource.asked, resource.byDefault); err != nil {
			return app, err
		}
	}
	s.runtime["cores"], s.runtime["ram"], s.runtime["tmpdirSize"], s.runtime["outdirSize"] = cores, ram, tmpDir, outDir
	app.Cores, app.Elastic = int(min(cores, math.MaxInt32)), flow.Elastic{Cores: true, Memory: !asked.Required}
	if asked.RAM != (document.Range{}) {
		app.Memory = ram * flow.MiB
	}
	return app, nil
}

// least returns the least amount in a range, which is at least 1.
func (s *scope) least(asked document.Range, byDefault int64) (int64, error) {
	least, err := s.evalAmount(asked.Min)
	if err != nil {
		return 0, err
	}
	most, err := s.evalAmount(asked.Max)
	switch {
	case err != nil:
		return 0, err
	case least < 0 && most < 0:
		return byDefault, nil
	case least < 0:
		return max(most, 1), nil
	case 0 <= most && most < least:
		return 0, asked.Max.At.Errorf("it is %d, which is less than the minimum of %d", most, least)
	}
	return max(least, 1), nil
}

// applyRequirements sets the app's time limit, GPUs, reuse and container.
func (t *toolRun) applyRequirements(app *flow.App) error {
	seconds, err := t.evalAmount(t.requirements.TimeLimit)
	if err != nil {
		return err
	}
	gpus, err := t.evalAmount(t.requirements.GPUs)
	if err != nil {
		return err
	} else if gpus > 0 {
		app.Resources = map[string]int{"gpu": int(min(gpus, math.MaxInt32))}
	}
	reuse, err := evalAs(t.scope, t.requirements.Reuse, nil, true)
	if err != nil {
		return err
	}
	app.TimeLimit, app.Always, app.Container = time.Duration(max(seconds, 0))*time.Second, t.Fresh || !reuse, t.container
	if t.container != nil {
		t.container.Network, err = evalAs(t.scope, t.requirements.Network, nil, false)
	}
	return err
}
