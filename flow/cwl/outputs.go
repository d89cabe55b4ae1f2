package cwl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/value"
	"github.com/tarai/tarai/internal/shared/localpath"
)

// outputObjectFile is the file in which a tool may write its whole output object.
const outputObjectFile = "cwl.output.json"

// collectOutputs returns the output object of a tool that has run.
func (t *toolRun) collectOutputs() (value.Object, error) {
	written, err := t.readOutputObject()
	if err != nil {
		return nil, t.tool.At.Errorf("%s: %w", outputObjectFile, err)
	}
	outputs := make(value.Object, len(t.tool.Outputs))
	for _, out := range t.tool.Outputs {
		v := written[out.Name]
		if written == nil {
			if v, err = t.collect(out, nil); err != nil {
				return nil, err
			}
		}
		if outputs[out.Name], err = t.finish(out, v); err != nil {
			return nil, out.At.Errorf("%w", err)
		}
	}
	return outputs, nil
}

// readOutputObject returns nil if the tool wrote no output object.
func (t *toolRun) readOutputObject() (value.Object, error) {
	n, err := t.statOutput(outputObjectFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, err := n.read(t.ctx, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	v, err := value.ParseJSON(data)
	written, ok := v.(value.Object)
	if err == nil && !ok {
		err = fmt.Errorf("it must hold an object, but it holds %s", brief(v))
	}
	return written, err
}

// collect returns the value that the binding of an output, or those of its fields, give. outer has the types of the
// records around it, because a record can contain itself.
func (t *toolRun) collect(out *document.Parameter, outer []*document.Type) (_ any, err error) {
	binding := out.OutputBinding
	if binding == nil {
		return t.collectRecord(out, outer)
	}
	matches, patterns, err := t.matches(out)
	if err != nil {
		return nil, err
	}
	var v any = matches
	if binding.Eval != nil {
		if v, err = t.eval(binding.Eval, matches); err != nil {
			return nil, err
		}
	} else if len(binding.Globs) == 0 {
		return t.collectRecord(out, outer)
	}
	// A list stands for its only item, or for null if it is empty, where the type does not allow the list itself. As in
	// cwltool, bare matches do so even where a union allows both.
	list, isList := v.([]any)
	switch {
	case !isList || out.Type.Check(list) == nil && (binding.Eval != nil || withoutNull(out.Type).Kind == document.Any && len(list) > 0):
		return v, nil
	case len(list) == 1 && out.Type.Check(list[0]) == nil:
		return list[0], nil
	case len(list) == 0 && out.Type.Check(nil) == nil:
		return nil, nil
	case out.Type.Check(list) == nil:
		return v, nil
	case len(list) == 0 && binding.Eval == nil:
		return nil, out.At.Errorf("the tool made no file that matches %s; %s", strings.Join(patterns, " or "), t.describeResult())
	case len(list) > 1 && binding.Eval == nil && out.Type.Check(list[0]) == nil:
		return nil, out.At.Errorf("it must be one file, but %d match %s; %s", len(list), strings.Join(patterns, " or "), t.describeResult())
	}
	return v, nil
}

// describeResult says what the tool left, for the message about an output that is not among it.
func (t *toolRun) describeResult() string {
	const few = 8
	names := t.result.children(".")
	if len(names) == 0 {
		return "it left its folder empty"
	} else if len(names) > few {
		names = append(names[:few], fmt.Sprintf("and %d more", len(names)-few))
	}
	return fmt.Sprintf("it left %s in %s", strings.Join(names, ", "), t.result.Path)
}

// collectRecord returns the record that the bindings of an output's fields give, or nil if it is no record.
func (t *toolRun) collectRecord(out *document.Parameter, outer []*document.Type) (_ any, err error) {
	recordType := withoutNull(out.Type)
	if recordType.Kind != document.Record || slices.Contains(outer, recordType) {
		return nil, nil
	}
	record, empty := value.Object{}, true
	for _, field := range recordType.Fields {
		if record[field.Name], err = t.collect(field, append(outer, recordType)); err != nil {
			return nil, err
		}
		empty = empty && record[field.Name] == nil
	}
	if empty && out.Type.Check(nil) == nil {
		return nil, nil
	}
	return record, nil
}

// matches returns the Files and Directories that an output's patterns match, as its outputEval sees them.
func (t *toolRun) matches(out *document.Parameter) (files []any, patterns []string, err error) {
	binding := out.OutputBinding
	if patterns, err = t.evalStrings(binding.Globs, nil); err != nil {
		return nil, nil, err
	}
	files, seen := []any{}, map[string]bool{}
	for _, text := range patterns {
		if binding.IsStream {
			text = pattern.QuoteMeta(text, 0)
		}
		names, err := t.glob(text)
		if err != nil {
			return nil, nil, out.At.Errorf("%w", err)
		}
		for _, name := range names {
			if seen[name] {
				continue
			}
			seen[name] = true
			file, err := t.outputFile(name, binding)
			if err != nil {
				return nil, nil, out.At.Errorf("%w", err)
			}
			files = append(files, file)
		}
	}
	return files, patterns, nil
}

func (t *toolRun) outputFile(name string, binding *document.OutputBinding) (value.Object, error) {
	n, err := t.statOutput(name)
	if err != nil {
		return nil, err
	}
	file, err := newFile(filepath.Join(t.result.Path, name), n)
	if err == nil && binding.LoadContents {
		err = t.loadContents(file, t.tool.Version)
	}
	if err == nil {
		err = t.loadListing(file, cmp.Or(binding.LoadListing, t.requirements.LoadListing))
	}
	return setPath(file, t.pathTo(path.Join(outFolder, name))), err
}

// finish checks the value of an output, and gives its files their secondary files and formats.
func (t *toolRun) finish(out *document.Parameter, v any) (any, error) {
	if err := out.Type.Check(v); err != nil && (v != nil || out.Type.Kind != document.Any) {
		return nil, err
	}
	v, err := value.MapAllFiles(v, t.describeOutput)
	if err != nil {
		return nil, err
	}
	return mapTyped(out, out.Type, v, func(field *document.Parameter, file value.Object) (value.Object, error) {
		if value.IsDirectory(file) || len(field.SecondaryFiles)+len(field.Formats) == 0 {
			return file, nil
		}
		// The expressions here must see the path.
		seen := value.With(file, "class", value.File)
		if own, err := t.pathOf(t.ctx, file); err == nil && !isLiteral(file) && localpath.Contains(t.result.Path, own) {
			at := path.Join(t.pathTo(outFolder), filepath.ToSlash(localpath.Relative(t.result.Path, own)))
			seen["path"], seen["dirname"] = at, path.Dir(at)
		}
		if err := t.addSecondaryFiles(field, seen, secondarySearch{onDisk: true, describe: t.describeOutput}); err != nil {
			return nil, err
		} else if err := t.assignFormat(field, seen); err != nil {
			return nil, err
		}
		return seen, nameFile(seen, "")
	})
}

// describeOutput is like run.describe for a file that a tool or its expressions name. That must be in the tool's output
// folder or among its inputs.
func (t *toolRun) describeOutput(file value.Object) (value.Object, error) {
	if isLiteral(file) {
		return t.describe(t.ctx)(file)
	}
	at, location := strings.TrimPrefix(value.String(file, "path"), "file://"), value.String(file, "location")
	if at == "" {
		u, err := parseLocation(location)
		if err != nil || u.Scheme != "file" {
			return t.describe(t.ctx)(file)
		}
		at = u.Path
	}
	resolved, ok := t.resolve(at)
	if !ok {
		return nil, fmt.Errorf("%s is outside the output folder, and is not an input", at)
	}
	if _, ok := file["basename"]; !ok {
		file["basename"] = path.Base(path.Join(t.pathTo(outFolder), at))
	}
	file["location"] = locationOf(resolved)
	return t.describe(t.ctx)(file)
}

// resolve returns the path for the rest of the run of what a tool knows by the given path. It reports false unless that
// is an output or an input.
func (t *toolRun) resolve(at string) (string, bool) {
	if name, ok := t.outputName(at); ok {
		return filepath.Join(t.result.Path, name), true
	} else if name, ok := t.nameOf(at); ok {
		return t.result.linked.pathOf(name)
	}
	at = filepath.Clean(at)
	if localpath.Contains(t.result.Path, at) {
		return at, true
	}
	// It may be the location of an input.
	n, err := t.files.stat(at)
	if t.inputPaths == nil {
		t.inputPaths = map[string]bool{}
		for _, input := range t.result.linked {
			t.inputPaths[input] = true
		}
	}
	_, _, isInput := findAncestor(t.inputPaths, cmp.Or(n.path, at))
	return at, isInput && (err == nil || errors.Is(err, fs.ErrNotExist))
}
