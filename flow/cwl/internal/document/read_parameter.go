package document

import (
	"slices"
	"strings"
)

// parameter reads the fields that the parameters of processes and the fields of records have in common. Those
// that a record's fields gained later need the version given.
func (r reader) parameter(name string, o *object, t *Type, dir direction, since Version) *Parameter {
	p := &Parameter{Name: name, Doc: o.doc(), At: o.at, Type: t}
	r.bool(o.since(since, "streamable"), false)
	if t.accepts(nil) {
		defer r.expressions.makeConditional(len(r.expressions.certain))
	}
	for item := range o.since(since, "secondaryFiles").oneOrMore() {
		p.SecondaryFiles = append(p.SecondaryFiles, r.secondaryFile(item))
	}
	formats := o.since(since, "format")
	p.Formats = r.expressionList(formats)
	for _, format := range p.Formats {
		if text, ok := format.Constant.(string); ok {
			format.Constant = r.expandPrefix(formats.file, text)
		}
	}
	if dir == input {
		p.InputBinding, p.LoadContents = r.inputBinding(o.get("inputBinding"))
		p.LoadContents = r.bool(o.since(V11, "loadContents"), false) || p.LoadContents
		r.unresolved.inputs = append(r.unresolved.inputs, p)
		p.LoadListing = r.listing(o.since(V11, "loadListing"))
	} else if len(p.Formats) > 1 {
		r.wrong(formats, "one format")
	}
	return p
}

// loadsContents reports whether a binding inside t, but not inside a record, has loadContents.
func (t *Type) loadsContents(seen map[*Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	return slices.ContainsFunc(t.alternatives(), func(alternative *Type) bool {
		return alternative.loadContents || alternative.Kind == Array && alternative.Items.loadsContents(seen)
	})
}

func (r reader) recordField(name string, o *object, dir direction) *Parameter {
	p := r.parameter(name, o, r.typeOf(o.require("type"), dir), dir, V11)
	if dir == output {
		p.OutputBinding = r.outputBinding(o.get("outputBinding"))
	}
	o.close()
	return p
}

func (r reader) secondaryFile(f field) (s SecondaryFile) {
	if f.kind == mappingNode {
		r.needs(V11, f.at, "a mapping in secondaryFiles")
		o := r.object(f)
		defer o.close()
		return SecondaryFile{r.expression(o.require("pattern")), r.boolExpression(o.get("required"))}
	} else if f.absent() {
		r.wrong(f, "a pattern")
	}
	pattern, isOptional := strings.CutSuffix(r.string(f), "?")
	if s.Pattern = r.parseExpression(f, pattern, false); isOptional {
		s.Required = &Expression{At: f.at, Constant: false}
	}
	return s
}

func (r reader) listing(f field) Listing { return choice(r, f, NoListing, ShallowListing, DeepListing) }

func (r reader) inputBinding(f field) (_ *InputBinding, loadContents bool) {
	if f.absent() {
		return nil, false
	}
	o := r.object(f)
	defer o.close()
	b := &InputBinding{
		At:            f.at,
		Position:      r.expressionOr(o.get("position"), "a whole number or an expression", is[int64]),
		Prefix:        r.optionalString(o.get("prefix")),
		Separate:      r.bool(o.get("separate"), true),
		ItemSeparator: r.optionalString(o.get("itemSeparator")),
		ValueFrom:     r.expression(o.get("valueFrom")),
		ShellQuote:    r.bool(o.get("shellQuote"), true),
	}
	if b.Position != nil && b.Position.Template != nil {
		r.needs(V11, b.Position.At, "an expression as a position")
	}
	return b, r.bool(o.get("loadContents"), false)
}

func (r reader) outputBinding(f field) *OutputBinding {
	if f.absent() {
		return nil
	}
	o := r.object(f)
	defer o.close()
	return &OutputBinding{
		Globs:        r.expressionList(o.get("glob")),
		LoadContents: r.bool(o.get("loadContents"), false),
		LoadListing:  r.listing(o.since(V11, "loadListing")),
		Eval:         r.expression(o.get("outputEval")),
	}
}
