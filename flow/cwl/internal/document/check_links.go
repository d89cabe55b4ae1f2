package document

import (
	"fmt"
	"maps"
	"slices"
)

// checkStep reports the inputs of a step's process that get no value, or one of the wrong type.
func (r reader) checkStep(g graph, step *stepDefinition) {
	if step.run == nil {
		return
	}
	fed := make(map[string]bool, len(step.In))
	// An input that the process lacks is there for the step's own expressions, or to make it wait for another step.
	hasExpressions := len(step.expressions.certain) > 0
	for i, in := range step.In {
		p, l := step.run.inputs[in.Name], step.links[i]
		fed[in.Name] = len(l.written) > 0 || in.Default != nil || in.ValueFrom != nil
		if p == nil && !hasExpressions {
			r.warnf(in.At, "%s has no such input%v", step.run.Name, suggestion{in.Name, maps.Keys(step.run.inputs)})
		} else if p != nil && in.ValueFrom == nil {
			r.checkStepInput(g, step, in, l, p)
		}
	}
	for _, p := range step.run.Inputs {
		if fed[p.Name] {
			continue
		} else if err := p.Type.Check(p.Default); err != nil && p.Default == nil {
			r.failf(step.At, "%s requires the input %q, and the step does not give it", step.run.Name, p.Name)
		} else if err != nil {
			r.failOrWarnf(step.When == nil, p.At, "the step %s needs its default, which is wrong: %w", step.Name, err)
		}
	}
}

func (r reader) checkStepInput(g graph, step *stepDefinition, in *StepInput, l link, p *Parameter) {
	wanted := p.Type
	if p.Default != nil || step.When != nil {
		wanted = optional(wanted)
	}
	for _, name := range step.Scatter {
		if name == in.Name {
			wanted = arrayOf(wanted)
		}
	}
	if in.Default != nil {
		if err := wanted.Check(in.Default); err != nil {
			r.failOrWarnf(len(l.written) == 0 && step.When == nil, in.At, "its default cannot be used: %w", err)
		}
		wanted = optional(wanted)
	}
	r.checkLink(g, l, wanted)
}

func (r reader) checkOutput(g graph, out *Parameter, l link) {
	if len(l.written) == 0 && !out.Type.accepts(nil) {
		r.warnf(out.At, "it has no outputSource, so it is always null")
		out.Type = optional(out.Type)
	}
	r.checkLink(g, l, out.Type)
}

// checkLink reports each source whose values, once they are merged and picked, cannot or need not have the wanted type.
func (r reader) checkLink(g graph, l link, wanted *Type) {
	for _, source := range l.Sources {
		given := g.typeOf(source)
		if given == nil {
			continue
		}
		given = l.apply(given)
		c := comparison{known: map[[2]*Type]fit{}}
		if f := c.fit(given, wanted); f != always {
			if f == sometimes && c.detail == "" {
				c.detail = ", which may not match"
			}
			r.failOrWarnf(f == never, l.at, "it needs %v, but %s gives %v%s",
				wanted, fullID(source.Step, source.Name), given, c.detail)
		}
	}
}

// typeOf returns the type of a source, or nil if that is unknown because of another mistake.
func (g graph) typeOf(source Source) *Type {
	if source.Step == "" {
		in := g.inputs[source.Name]
		if in.Default != nil {
			return in.Type.withoutNull()
		}
		return in.Type
	}
	step := g.byName[source.Step]
	if step.run == nil || step.run.outputs[source.Name] == nil {
		return nil
	}
	t := step.run.outputs[source.Name].Type
	if step.When != nil {
		t = optional(t)
	}
	for i := range step.Scatter {
		if i == 0 || step.ScatterMethod == NestedCrossProduct {
			t = arrayOf(t)
		}
	}
	return t
}

// apply returns the type that the link would give if all its sources had the type t.
func (l *Link) apply(t *Type) *Type {
	if l.Merge == "" && l.Pick == "" {
		return t
	}
	if l.Merge != MergeNested {
		items := slices.Clone(t.alternatives())
		for i, alternative := range items {
			if alternative.Kind == Array {
				items[i] = alternative.Items
			}
		}
		t = unionOf(items...)
	}
	switch l.Pick {
	case "":
		return arrayOf(t)
	case AllNonNull:
		return arrayOf(t.withoutNull())
	}
	return t.withoutNull()
}

// A fit says whether the values of one type also have another.
type fit int

const (
	never fit = iota
	sometimes
	always
)

// A comparison finds the fit of two types.
type comparison struct {
	known  map[[2]*Type]fit // for pairs of their parts, because types can share parts and contain themselves
	detail string           // for a message: the first field of a record that does not always fit
}

func (c *comparison) fit(given, wanted *Type) fit {
	if given.Kind != Union {
		best := never
		for _, alternative := range wanted.alternatives() {
			best = max(best, c.fitOne(given, alternative))
		}
		return best
	}
	// That both allow null is not enough for a match.
	worst, best := always, never
	for _, alternative := range given.Alternatives {
		f := c.fit(alternative, wanted)
		if worst = min(worst, f); alternative.Kind != Null {
			best = max(best, f)
		}
	}
	return max(worst, min(best, sometimes))
}

// fitOne compares two types that are not unions. What Any holds is unknown, so it gets the benefit of the doubt.
func (c *comparison) fitOne(given, wanted *Type) fit {
	switch {
	case given.Kind == Any, wanted.Kind == Any, given.Kind == Enum && wanted.Kind == String:
		return always
	case given.Kind == String && wanted.Kind == Enum, given.Kind == Long && wanted.Kind == Int:
		return sometimes
	case given.isNumber() && wanted.isNumber() && (given.Kind == Int || wanted.Kind == Float || wanted.Kind == Double):
		return always
	case given.Kind != wanted.Kind:
		return never
	case given.Kind != Array && given.Kind != Record:
		return always
	}
	pair := [2]*Type{given, wanted}
	if known, ok := c.known[pair]; ok {
		return known
	}
	c.known[pair] = always
	if given.Kind == Array {
		c.known[pair] = c.fit(given.Items, wanted.Items)
		return c.known[pair]
	}
	fields := make(map[string]*Type, len(given.Fields))
	for _, field := range given.Fields {
		fields[field.Name] = field.Type
	}
	for _, field := range wanted.Fields {
		t := fields[field.Name]
		if t == nil {
			t = &Type{Kind: Null}
		}
		f := c.fit(t, field.Type)
		if c.known[pair] = min(c.known[pair], f); f != always && c.detail == "" {
			c.detail = fmt.Sprintf(", whose field %s is %v and not %v", field.Name, t, field.Type)
		}
	}
	return c.known[pair]
}
