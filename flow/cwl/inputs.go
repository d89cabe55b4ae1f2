package cwl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// topInputs returns the prepared inputs of the job's own process.
func (r *run) topInputs(ctx context.Context) (value.Object, error) {
	doc := r.job.doc
	for _, name := range value.Fields(r.job.inputs) {
		declared := slices.ContainsFunc(doc.Process.Inputs, func(p *document.Parameter) bool { return p.Name == name })
		if at, ok := doc.InputPosition(name); ok && !declared && !strings.ContainsAny(name, ":$") {
			r.warnf("%v", at.Errorf("%s has no such input", doc.Process.Name))
		}
	}
	return r.prepareInputs(ctx, doc.Process, r.job.inputs, true, func(p *document.Parameter) document.Position {
		if at, ok := doc.InputPosition(p.Name); ok && !r.job.given[p.Name] {
			return at
		}
		return p.At
	})
}

// prepareInputs returns the object that a process sees as its inputs: with defaults, checked against the types and
// formats, and with the secondary files, contents and listings that it asks for. Secondary files are looked for only
// if the inputs come from the user. source gives the position at which a mistake in an input is reported.
func (r *run) prepareInputs(ctx context.Context, p *document.Process, given value.Object, fromUser bool,
	source func(*document.Parameter) document.Position,
) (value.Object, error) {
	s := r.newScope(ctx, &p.Requirements, make(value.Object, len(p.Inputs)))
	var mistakes []error
	for _, in := range p.Inputs {
		var err error
		if s.inputs[in.Name], err = r.checkInput(ctx, in, given[in.Name]); err != nil {
			mistakes = append(mistakes, source(in).Errorf("%w", err))
		}
	}
	if mistakes != nil {
		return nil, errors.Join(mistakes...)
	}
	// Expressions see the inputs as they were before this step, so the order of the inputs does not matter.
	prepared := make(value.Object, len(p.Inputs))
	for _, in := range p.Inputs {
		search := fromUser || given[in.Name] == nil
		v, err := mapTyped(in, in.Type, s.inputs[in.Name], func(field *document.Parameter, file value.Object) (value.Object, error) {
			return file, s.prepareFile(field, file, search, p.Version)
		})
		if prepared[in.Name] = v; err != nil {
			mistakes = append(mistakes, source(in).Errorf("%w", err))
		}
	}
	return prepared, errors.Join(mistakes...)
}

// checkInput applies an input's default, checks its type, and describes its files.
func (r *run) checkInput(ctx context.Context, in *document.Parameter, v any) (any, error) {
	if v == nil {
		v = in.Default
	}
	// Every item of a scatter may be given the same long list.
	list, _ := v.([]any)
	if last, ok := r.checkedLists.Load(in); ok && len(list) > 0 && last == (listIdentity{&list[0], len(list)}) {
		return v, nil
	}
	if err := in.Type.Check(v); err != nil && v == nil {
		return nil, fmt.Errorf("the input %s is required, and has no value", in.Name)
	} else if err != nil {
		return nil, err
	}
	if len(list) > 0 && value.IsScalarList(v) {
		r.checkedLists.Store(in, listIdentity{&list[0], len(list)})
	}
	return value.MapAllFiles(v, r.describe(ctx))
}

// A listIdentity is equal only for one list, which is never changed.
type listIdentity struct {
	first  *any
	length int
}

func (s *scope) prepareFile(p *document.Parameter, file value.Object, search bool, version document.Version) error {
	if value.IsDirectory(file) {
		return s.loadListing(file, cmp.Or(p.LoadListing, s.requirements.LoadListing))
	}
	if p.LoadContents {
		if err := s.loadContents(file, version); err != nil {
			return err
		}
	}
	if search || file["secondaryFiles"] == nil { // like cwltool, it trusts the list that an earlier process has made
		if err := s.addSecondaryFiles(p, file, secondarySearch{onDisk: search, required: true, describe: s.describe(s.ctx)}); err != nil {
			return err
		}
	}
	return s.checkFormat(p, file)
}

// mapTyped is like value.MapFiles for a value of the type t, which is part of the parameter p. It tells change which
// parameter or field each file belongs to. It also gives each record the fields that it lacks, as nulls.
func mapTyped(p *document.Parameter, t *document.Type, v any, change func(*document.Parameter, value.Object) (value.Object, error)) (_ any, err error) {
	if value.IsScalarList(v) {
		return v, nil
	}
	t = t.For(v)
	if list, ok := v.([]any); ok && t != nil && t.Kind == document.Array {
		mapped := make([]any, len(list))
		for i, item := range list {
			if mapped[i], err = mapTyped(p, t.Items, item, change); err != nil {
				return nil, err
			}
		}
		return mapped, nil
	}
	if record, ok := v.(value.Object); ok && t != nil && t.Kind == document.Record {
		record = maps.Clone(record)
		for _, field := range t.Fields {
			if record[field.Name], err = mapTyped(field, field.Type, record[field.Name], change); err != nil {
				return nil, err
			}
		}
		return record, nil
	}
	return value.MapFiles(v, func(file value.Object) (value.Object, error) { return change(p, file) })
}
