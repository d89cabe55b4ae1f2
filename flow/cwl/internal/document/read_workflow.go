package document

import (
	"maps"
	"slices"
	"strings"
)

// A stepDefinition is a step as it is written, without what it inherits.
type stepDefinition struct {
	Step                     // it has no Requirements or Run
	run          *definition // nil if that could not be read
	requirements []*requirement
	expressions  expressionSet
	features     []featureUse
	links        []link // one for each of In
}

// A featureUse is a field that is allowed only with a certain requirement.
type featureUse struct {
	class string
	at    Position
}

// A link is a Link whose sources have yet to be resolved.
type link struct {
	*Link
	at      Position
	written []field
}

// A graph holds the sources of a workflow while that is read.
type graph struct {
	*definition
	byName map[string]*stepDefinition
	// A source can be named by its whole identifier, or by its name in the workflow, as in "step/output".
	byID, byPath map[string]Source
}

func (r reader) workflow(d *definition, steps field, outputs []link) {
	g := graph{d, map[string]*stepDefinition{}, map[string]Source{}, map[string]Source{}}
	for i, in := range d.Inputs {
		g.byID[fullID(d.id, d.inputIDs[i])], g.byPath[in.Name] = Source{Name: in.Name}, Source{Name: in.Name}
	}
	for name, o := range r.namedEntries(steps, "id", "") {
		if first := g.byName[name]; first != nil {
			r.failf(o.at, "the step on line %d has the same name", first.At.Line)
			continue
		}
		step := r.step(g, name, o)
		if d.steps, g.byName[name] = append(d.steps, step), step; step.run == nil {
			continue
		}
		d.processes, d.depth = d.processes+step.run.processes, max(d.depth, step.run.depth+1)
		if d.processes > maxProcesses {
			r.stopf(o.at, "the workflow and its subworkflows have more than the limit of %d steps", maxProcesses)
		} else if d.depth > maxWorkflowDepth {
			r.stopTooDeep(o.at)
		}
	}
	if r.stopped {
		return
	}
	for _, step := range d.steps {
		for _, l := range step.links {
			r.resolveLink(g, l, &step.features)
		}
		r.checkStep(g, step)
	}
	for i, l := range outputs {
		r.resolveLink(g, l, &d.features)
		r.checkOutput(g, d.Outputs[i], l)
	}
	d.steps = r.sortSteps(g)
}

func (r reader) step(g graph, name string, o *object) *stepDefinition {
	step, id := &stepDefinition{Step: Step{Name: name, At: o.at}}, fullID(g.id, o.id)
	r.expressions = &step.expressions
	o.doc()
	step.requirements = r.requirementsOf(o)
	r.resolveTypes()
	run := o.require("run")
	if step.run = r.run(run, o.file, id); step.run != nil && step.run.Class == Workflow {
		step.features = append(step.features, featureUse{subworkflowFeature, run.at})
	}
	for name, entry := range r.namedEntries(o.require("in"), "id", "source") {
		r.stepInput(step, name, entry)
	}
	for item := range r.list(o.require("out")) {
		r.stepOutput(g, step, id, item)
	}
	step.When = r.computed(o.since(V12, "when"))
	r.scatter(step, o)
	o.close()
	return step
}

// run returns the process that a step embeds, imports or links to.
func (r reader) run(f field, stepFile *file, stepID string) *definition {
	switch {
	case f.absent():
		return nil
	case f.text() == "" && f.file != stepFile:
		return r.define(f, "", r.version, f.at)
	case f.text() == "":
		return r.define(f, fullID(stepID, "run"), r.version, f.at)
	}
	found := r.processIn(r.follow(f.file, f.file.base, f.text(), f.at), f.at)
	if found.node == nil {
		return nil
	}
	return r.define(field{found.node, found.position()}, found.scope, r.version, f.at)
}

func (r reader) stepInput(step *stepDefinition, name string, o *object) {
	in := &StepInput{
		Name:         name,
		At:           o.at,
		Default:      r.value(o.get("default")),
		ValueFrom:    r.expression(o.get("valueFrom")),
		LoadContents: r.bool(o.since(V11, "loadContents"), false),
		LoadListing:  r.listing(o.since(V11, "loadListing")),
	}
	r.string(o.since(V11, "label"))
	if in.ValueFrom != nil {
		step.features = append(step.features, featureUse{valueFromFeature, in.ValueFrom.At})
	}
	step.In, step.links = append(step.In, in), append(step.links, r.link(o, "source", &in.Link))
	o.close()
}

func (r reader) stepOutput(g graph, step *stepDefinition, stepID string, f field) {
	if f.kind == mappingNode {
		o := r.object(f)
		f = o.require("id")
		o.close()
	}
	id := r.string(f)
	source := Source{step.Name, shortName(id)}
	if step.run != nil && step.run.outputs[source.Name] == nil {
		r.failf(f.at, "%s has no output %q%v", step.run.Name, source.Name,
			suggestion{source.Name, maps.Keys(step.run.outputs)})
	}
	if path := step.Name + "/" + source.Name; g.byPath[path] != source {
		step.Out, g.byPath[path] = append(step.Out, source.Name), source
	}
	g.byID[fullID(stepID, id)] = source
}

func (r reader) scatter(step *stepDefinition, o *object) {
	f := o.get("scatter")
	step.ScatterMethod = choice(r, o.get("scatterMethod"), DotProduct, NestedCrossProduct, FlatCrossProduct)
	if f.absent() {
		return
	}
	names := make(map[string]bool, len(step.In))
	for _, in := range step.In {
		names[in.Name] = true
	}
	for _, id := range r.strings(f) {
		name := shortName(id)
		if step.Scatter = append(step.Scatter, name); !names[name] {
			r.failf(f.at, "the step has no input %q%v", name, suggestion{name, maps.Keys(names)})
		}
	}
	if len(step.Scatter) > 1 && o.find("scatterMethod").isNull() {
		r.failf(f.at, "a scatter over several inputs needs a scatterMethod")
	} else if step.ScatterMethod == "" {
		step.ScatterMethod = DotProduct
	}
	step.features = append(step.features, featureUse{scatterFeature, f.at})
}

// link reads all of a Link but its Sources, which are in the field key.
func (r reader) link(o *object, key string, to *Link) link {
	sources := o.get(key)
	l := link{to, sources.at, slices.Collect(sources.oneOrMore())}
	l.Merge = choice(r, o.get("linkMerge"), MergeNested, MergeFlattened)
	l.Pick = choice(r, o.since(V12, "pickValue"), FirstNonNull, TheOnlyNonNull, AllNonNull)
	if len(l.written) > 1 && l.Merge == "" {
		l.Merge = MergeNested
	}
	return l
}

// resolveLink finds the sources of a link. It leaves out those that it reports as unknown.
func (r reader) resolveLink(g graph, l link, features *[]featureUse) {
	if len(l.written) > 1 {
		*features = append(*features, featureUse{multipleInputFeature, l.at})
	}
	for _, f := range l.written {
		if f.text() == "" {
			r.wrong(f, "the name of an input, or of a step and its output")
		} else if source, ok := g.find(f.text()); ok {
			l.Sources = append(l.Sources, source)
		} else {
			r.unknownSource(g, f)
		}
	}
}

func (g graph) find(link string) (Source, bool) {
	if source, ok := g.byID[fullID(g.id, link)]; ok {
		return source, true
	} else if source, ok := g.byPath[fullID("", link)]; ok {
		return source, true
	}
	source, ok := g.byID[link]
	return source, ok
}

func (r reader) unknownSource(g graph, f field) {
	path := strings.TrimPrefix(fullID("", f.text()), g.id+"/")
	stepName, name, _ := strings.Cut(path, "/")
	if step := g.byName[stepName]; step != nil && step.run != nil && step.run.outputs[name] != nil {
		r.failf(f.at, "the step %s does not list %q in its field out", stepName, name)
	} else {
		r.failf(f.at, "there is no source %q%v", f.text(), suggestion{path, maps.Keys(g.byPath)})
	}
}

// sortSteps returns the steps with each after those that it depends on, and otherwise as they are written.
func (r reader) sortSteps(g graph) (sorted []*stepDefinition) {
	var (
		path  []string // of the steps that are being visited
		done  = map[*stepDefinition]bool{}
		visit func(*stepDefinition)
	)
	visit = func(step *stepDefinition) {
		done[step], path = false, append(path, step.Name)
		for _, in := range step.In {
			for _, source := range in.Link.Sources {
				if source.Step == "" || r.stopped {
					continue
				} else if finished, seen := done[g.byName[source.Step]]; !seen {
					visit(g.byName[source.Step])
				} else if !finished {
					r.failf(in.At, "the steps form a cycle, in which each needs the next: %s, %s",
						strings.Join(path[slices.Index(path, source.Step):], ", "), source.Step)
				}
			}
		}
		done[step], path, sorted = true, path[:len(path)-1], append(sorted, step)
	}
	for _, step := range g.steps {
		if !done[step] {
			visit(step)
		}
	}
	return sorted
}
