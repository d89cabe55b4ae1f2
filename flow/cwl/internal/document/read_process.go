package document

import (
	"cmp"
	"path/filepath"
	"strings"
)

// A definition is a process as it is written, without what it inherits.
type definition struct {
	Process         // it has no Requirements or Steps
	id              string
	requirements    []*requirement
	expressions     expressionSet
	features        []featureUse
	steps           []*stepDefinition
	inputs, outputs map[string]*Parameter
	inputIDs        []string // the identifiers of Inputs, as they are written
	finished        bool
	// processes counts it and the processes of its steps at all levels, and depth counts those levels.
	processes, depth int
}

// processIn returns the process that a link to found means: found itself, or the main process of a $graph.
func (l *loader) processIn(found identified, from Position) identified {
	graph := found.find("$graph").node
	switch {
	case graph == nil:
		return found
	case graph.kind == listNode && len(graph.members) == 1:
		return identified{node: graph.members[0].node}
	}
	var ids []string
	for _, m := range graph.members {
		id := fullID("", m.find("id").text())
		if id == "main" {
			return identified{node: m.node}
		}
		ids = append(ids, "#"+id)
	}
	l.failf(from, "%s has no process #main, so add one of these to its name: %s",
		found.file.name, strings.Join(ids, ", "))
	return identified{}
}

// define returns the definition of the process in f, or nil if it has reported that there is none. scope is the
// identifier around it, and from is the field that runs it. version applies if its file states none.
func (l *loader) define(f field, scope string, version Version, from Position) *definition {
	if d, known := l.definitions[f.node]; known {
		if d != nil && !d.finished {
			l.failf(from, "the workflow %s runs itself, directly or through others", d.Name)
			return nil
		}
		return d
	}
	if l.workflowDepth++; l.workflowDepth > maxWorkflowDepth {
		l.stopTooDeep(from)
	}
	defer func() { l.workflowDepth-- }()
	l.definitions[f.node] = nil
	d := &definition{processes: 1, depth: 1}
	r := reader{loader: l, expressions: &d.expressions, unresolved: &unresolved{}}
	if f.absent() {
		l.failf(f.at, "it is empty, and must hold a process")
		return nil
	} else if f.kind != mappingNode {
		l.failf(f.at, "a process must be a mapping, but this is %s", f.describe())
		return nil
	}
	if r.version = r.versionOf(f.file, version); r.version == "" || l.stopped {
		return nil
	}
	o := r.object(f)
	if d.Class = r.class(o.require("class")); d.Class == "" {
		return nil
	}
	l.definitions[f.node] = d
	r.process(d, o, scope)
	d.finished = true
	return d
}

func (l *loader) stopTooDeep(at Position) {
	l.stopf(at, "workflows are nested deeper than the limit of %d levels", maxWorkflowDepth)
}

// versionOf returns the version at the top of a file. The standard says to ignore one that is anywhere else.
func (r reader) versionOf(f *file, ifAbsent Version) Version {
	m := f.root.find("cwlVersion")
	if m.isNull() {
		if ifAbsent == "" {
			r.failf(f.root.position(), "the field cwlVersion is missing, so this is not a CWL document")
		}
		return ifAbsent
	}
	switch version := Version(r.term(f, m.text())); version {
	case V10, V11, V12:
		return version
	}
	r.failf(m.position(), "cwlVersion: it must be v1.0, v1.1 or v1.2, but it is %s", m.describe())
	return ""
}

func (r reader) class(f field) Class {
	if f.text() != "" {
		f.node = &node{scalar: r.term(f.file, f.text())}
	}
	if hasScheme(f.text()) {
		r.failf(f.at, "%w: the class %s is an extension of CWL", ErrUnsupported, f.text())
		return ""
	}
	return choice(r, f, CommandLineTool, ExpressionTool, Workflow, Operation)
}

func (r reader) process(d *definition, o *object, scope string) {
	id := r.string(o.get("id"))
	base := filepath.Base(o.file.name)
	d.id, d.Name = fullID(scope, id), cmp.Or(shortName(id), strings.TrimSuffix(base, filepath.Ext(base)))
	d.Doc, d.Version, d.At = o.doc(), r.version, o.at
	o.ignore("cwlVersion")
	r.strings(o.since(V12, "intent"))
	d.requirements = r.requirementsOf(o)
	if d.Class == CommandLineTool {
		d.Command = r.command(o)
	}
	r.inputs(d, o.require("inputs"))
	outputs := r.outputs(d, o)
	r.resolveTypes()
	if d.Command == nil {
		d.expressions.makeConditional(0) // most fields of its parameters matter only to a command
	}
	for _, in := range d.Inputs {
		if err := in.Type.Check(in.Default); err != nil && in.Default != nil {
			r.warnf(in.At, "its default cannot be used: %w", err)
		}
	}
	switch d.Class {
	case ExpressionTool:
		d.Expression = r.computed(o.require("expression"))
	case Workflow:
		r.workflow(d, o.require("steps"), outputs)
	case Operation:
		r.needs(V12, o.at, "an Operation")
	}
	o.close()
}

func (r reader) inputs(d *definition, f field) {
	d.inputs = map[string]*Parameter{}
	for name, o := range r.namedEntries(f, "id", "type") {
		var p *Parameter
		if typeField := o.require("type"); d.Command != nil && typeField.text() == "stdin" {
			p = r.parameter(name, o, &Type{Kind: File}, input, V10)
			r.bindStdin(d.Command, p)
		} else {
			p = r.parameter(name, o, r.typeOf(typeField, input), input, V10)
		}
		if p.Default = r.value(o.get("default")); d.inputs[name] != nil && d.inputs[name].Default != nil {
			p.Default = d.inputs[name].Default // two inputs with one name have one value
		}
		d.Inputs, d.inputIDs, d.inputs[name] = append(d.Inputs, p), append(d.inputIDs, o.id), p
		o.close()
	}
}

// outputs returns the link of each output of a workflow, which can be resolved only after the steps have been read.
func (r reader) outputs(d *definition, process *object) (links []link) {
	d.outputs = map[string]*Parameter{}
	for name, o := range r.namedEntries(process.require("outputs"), "id", "type") {
		typeField, t := o.require("type"), &Type{Kind: File}
		isStream := d.Command != nil && (typeField.text() == "stdout" || typeField.text() == "stderr")
		if !isStream {
			t = r.typeOf(typeField, output)
		}
		p := r.parameter(name, o, t, output, V10)
		if d.Command != nil {
			p.OutputBinding = r.outputBinding(o.get("outputBinding"))
		} else if r.version == V10 {
			o.ignore("outputBinding")
		}
		if isStream {
			r.bindStream(d.Command, p, typeField.text(), process.node)
		} else if d.Class == Workflow {
			links = append(links, r.link(o, "outputSource", &p.Link))
		}
		d.Outputs, d.outputs[name] = append(d.Outputs, p), p
		o.close()
	}
	return links
}
