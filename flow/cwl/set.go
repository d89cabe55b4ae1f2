package cwl

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// This file lets a command line give a job's inputs.

// An Input describes an input of a job. The field f of a record r is the input "r.f".
type Input struct {
	Name     string
	Type     string // as CWL writes it, such as "File[]?"
	Doc      string
	Boolean  bool // its value is true or false
	Required bool // it cannot be null, and has no default
}

// Inputs lists the inputs that [Job.Set] accepts.
func (j *Job) Inputs() (inputs []Input) {
	for _, in := range settable(j.doc.Process.Inputs, nil) {
		p := in[len(in)-1]
		inputs = append(inputs, Input{
			Name: in.name(), Type: p.Type.String(), Doc: p.Doc, Boolean: withoutNull(p.Type).Kind == document.Boolean,
			Required: !slices.ContainsFunc(in, func(p *document.Parameter) bool { return p.Default != nil || p.Type.Check(nil) == nil }),
		})
	}
	return inputs
}

// A fieldPath leads from an input of a process to a field, through the records that contain it.
type fieldPath []*document.Parameter

func (path fieldPath) name() string {
	names := make([]string, len(path))
	for i, p := range path {
		names[i] = p.Name
	}
	return strings.Join(names, ".")
}

// settable lists the parameters, with the fields of a record in place of the record.
func settable(parameters []*document.Parameter, parent fieldPath) (paths []fieldPath) {
	const deepest = 4 // records may contain themselves, so their paths can be endless
	for _, p := range parameters {
		path := append(slices.Clip(parent), p)
		if t := withoutNull(p.Type); t.Kind == document.Record && len(path) < deepest && len(paths) < 1000 {
			paths = append(paths, settable(t.Fields, path)...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

// withoutNull returns T for an optional T, and any other type as it is.
func withoutNull(t *document.Type) *document.Type {
	others := slices.DeleteFunc(slices.Clone(t.Alternatives), func(t *document.Type) bool { return t.Kind == document.Null })
	if len(others) == 1 {
		return others[0]
	}
	return t
}

// Set replaces the value of an input with one that is written as on a command line. An array takes one text for each
// item. A File or a Directory is given by its path, and is taken to have the format that the input asks for.
func (j *Job) Set(name string, texts ...string) error {
	paths := settable(j.doc.Process.Inputs, nil)
	i := slices.IndexFunc(paths, func(path fieldPath) bool { return path.name() == name })
	if i < 0 {
		return fmt.Errorf("%s has no input %q", j.doc.Process.Name, name)
	}
	p := paths[i][len(paths[i])-1]
	v, err := parseTexts(p, p.Type, texts)
	if err != nil {
		return fmt.Errorf("the input %s: %w", name, err)
	}
	j.inputs, j.given[paths[i][0].Name] = withField(j.inputs, paths[i], v), true
	return nil
}

// withField returns a copy of record in which the field at path is v.
func withField(record value.Object, path fieldPath, v any) value.Object {
	if p := path[0]; len(path) > 1 {
		inner, ok := record[p.Name].(value.Object)
		if !ok {
			inner, _ = p.Default.(value.Object)
		}
		v = withField(inner, path[1:], v)
	}
	return value.With(record, path[0].Name, v)
}

func parseTexts(p *document.Parameter, t *document.Type, texts []string) (_ any, err error) {
	switch {
	case t.Kind == document.Union:
		var first error
		// Any text is a string, so that alternative is tried last.
		for _, isString := range []bool{false, true} {
			for _, alternative := range t.Alternatives {
				if alternative.Kind == document.Null || (alternative.Kind == document.String) != isString {
					continue
				}
				v, err := parseTexts(p, alternative, texts)
				if err == nil {
					return v, nil
				}
				first = cmp.Or(first, err)
			}
		}
		return nil, cmp.Or(first, errors.New("it can only be null"))
	case t.Kind == document.Array:
		items := make([]any, len(texts))
		for i := range texts {
			if items[i], err = parseTexts(p, t.Items, texts[i:i+1]); err != nil {
				return nil, err
			}
		}
		return items, nil
	case len(texts) != 1:
		return nil, fmt.Errorf("it takes one value, and was given %d", len(texts))
	}
	v, err := parseText(p, t, texts[0])
	if err != nil {
		return nil, err
	}
	return v, t.Check(v)
}

func parseText(p *document.Parameter, t *document.Type, text string) (v any, err error) {
	switch t.Kind {
	case document.Boolean:
		v, err = strconv.ParseBool(text)
	case document.Int, document.Long:
		v, err = strconv.ParseInt(text, 10, 64)
	case document.Float, document.Double:
		v, err = strconv.ParseFloat(text, 64)
	case document.File, document.Directory:
		return fileAt(p, t, text)
	case document.Record:
		return nil, errors.New("such a record can be given only in a job file")
	default:
		v = text
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not of the type %v", text, t)
	}
	return v, nil
}

// fileAt returns the File or Directory with a path or a URL.
func fileAt(p *document.Parameter, t *document.Type, name string) (value.Object, error) {
	file := value.Object{"class": string(t.Kind), "location": name}
	if name == "" {
		return nil, errors.New("the path is empty")
	} else if !strings.Contains(name, "://") {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		file["location"] = locationOf(path)
	}
	if t.Kind == document.File && len(p.Formats) > 0 && p.Formats[0].Template == nil {
		file["format"] = p.Formats[0].Constant
	}
	return file, nil
}
