package document

import "maps"

// inForce holds the requirement or hint of each class that applies at one place. It is not changed once it is made.
type inForce map[string]*requirement

// with adds the requirements and hints of an inner process or step. Each replaces the outer one of its class, except
// that a hint does not replace a requirement.
func (outer inForce) with(list []*requirement) inForce {
	if len(list) == 0 {
		return outer
	}
	inner := make(inForce, len(outer)+len(list))
	maps.Copy(inner, outer)
	for _, q := range list {
		if old := inner[q.class]; old == nil || q.required || !old.required {
			inner[q.class] = q
		}
	}
	return inner
}

// effect returns what the requirements mean for the process p, or for one of its steps.
func (outer inForce) effect(p *Process) Requirements {
	to := Requirements{LoadListing: NoListing}
	if p.Version == V10 {
		to.LoadListing, to.Network = DeepListing, &Expression{At: p.At, Constant: true}
	}
	for _, q := range outer {
		if q.apply != nil {
			q.apply(&to)
		}
	}
	return to
}

// instantiate returns one use of a definition, and checks what depends on the requirements there. Those already
// include the definition's own.
func (l *loader) instantiate(d *definition, requirements inForce) *Process {
	p := d.Process
	p.Requirements = requirements.effect(&p)
	l.checkFeatures(d.features, requirements)
	l.checkExpressions(&d.expressions, p.Requirements.JavaScript)
	if p.Class == CommandLineTool {
		for _, classes := range [][]string{classesOfV10, classesOfV11, {cudaRequirement}} { // in a fixed order
			for _, class := range classes {
				if q := requirements[class]; q != nil {
					l.checkExpressions(&q.expressions, p.Requirements.JavaScript)
				}
			}
		}
	}
	for _, written := range d.steps {
		step, inner := written.Step, requirements.with(written.requirements)
		step.Requirements = inner.effect(&p)
		l.checkFeatures(written.features, inner)
		l.checkExpressions(&written.expressions, step.Requirements.JavaScript)
		if written.run != nil && !l.stopped {
			step.Run = l.instantiate(written.run, inner.with(written.run.requirements))
		}
		p.Steps = append(p.Steps, &step)
	}
	return &p
}

func (l *loader) checkFeatures(uses []featureUse, requirements inForce) {
	for _, use := range uses {
		if requirements[use.class] == nil {
			l.failf(use.at, "this needs %s under requirements", use.class)
		}
	}
}
