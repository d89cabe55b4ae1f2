package cwl

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/value"
	"github.com/tarai/tarai/internal/shared/localpath"
	"github.com/tarai/tarai/internal/shared/naming"
)

// findOutDir returns the canonical path of the folder for the outputs. It returns an error if that is inside an input,
// which would then change with every run.
func (r *run) findOutDir(ctx context.Context, inputs value.Object) (string, error) {
	given := cmp.Or(r.OutDir, ".")
	outDir, err := naming.CanonicalPath(given + "/")
	if err != nil {
		return "", fmt.Errorf("%s cannot receive the outputs: %w", given, err)
	}
	_, err = value.MapFiles(inputs, func(file value.Object) (value.Object, error) {
		if isLiteral(file) || !value.IsDirectory(file) {
			return file, nil
		}
		input, err := r.pathOf(ctx, file)
		if err == nil {
			input, err = naming.CanonicalPath(input + "/")
		}
		if err == nil && localpath.Contains(input, outDir) {
			err = fmt.Errorf("the outputs would go to %s, which is part of the input folder %s: choose another folder for them", outDir, input)
		}
		return file, err
	})
	return outDir, err
}

// A publisher gives the files of an output object their places in the user's folder.
type publisher struct {
	*run
	outDir  string
	layouts map[string]*layout   // what is to be made, by path
	paths   map[[2]string]string // where each file goes, by its location and its basename
	numbers map[string]int       // the highest number that each basename has been given
}

// publish puts the files of an output object in outDir, and returns the object that describes them there.
func (r *run) publish(ctx context.Context, outputs value.Object, outDir string) (value.Object, error) {
	p := &publisher{run: r, outDir: outDir, layouts: map[string]*layout{}, paths: map[[2]string]string{}, numbers: map[string]int{}}
	planned, err := value.MapFiles(outputs, func(file value.Object) (value.Object, error) { return p.plan(ctx, file) })
	if err != nil {
		return nil, err
	}
	files := make(flow.Files, len(p.layouts))
	for at, l := range p.layouts {
		files[at] = l.file(flow.Literal)
	}
	published, err := flow.Publish(ctx, files)
	if err != nil {
		return nil, err
	}
	described, err := mapPublished(planned, func(file value.Object) (value.Object, error) {
		return describePublished(file, published[value.String(file, "path")]), nil
	})
	outputs, _ = described.(value.Object)
	return outputs, err
}

// mapPublished is like value.MapFiles, but also visits secondary files, each of which is published by itself.
func mapPublished(v any, change func(value.Object) (value.Object, error)) (any, error) {
	return value.MapFiles(v, func(file value.Object) (_ value.Object, err error) {
		if file, err = change(file); err == nil && file["secondaryFiles"] != nil {
			file["secondaryFiles"], err = mapPublished(file["secondaryFiles"], change)
		}
		return file, err
	})
}

// plan gives a file and its secondary files paths that no different file has. Like cwltool, it adds "_2", "_3" and so
// on to a name that is taken. They all get the same number, so that no file ends up beside the index of another.
func (p *publisher) plan(ctx context.Context, primary value.Object) (value.Object, error) {
	var unplaced []outputFile
	planned, err := mapPublished(primary, func(file value.Object) (value.Object, error) {
		if file["path"] = p.paths[keyOf(file)]; file["path"] != "" && !isLiteral(file) {
			return file, nil
		}
		l, err := p.layOut(ctx, file, false)
		if err != nil {
			return nil, fmt.Errorf("the output %s: %w", file["basename"], err)
		}
		f := outputFile{file, l}
		if at := p.pathFor(f, 1); l.source != nil && l.source.result == nil && localpath.SameFile(l.source.path, at) {
			p.assign(f, at) // it is an input that is there already
		} else {
			unplaced = append(unplaced, f)
		}
		return file, nil
	})
	if err != nil {
		return nil, err
	}
	number := 1
	for _, f := range unplaced {
		if !p.isFree(f, 1) {
			number = max(number, 2, p.numbers[value.String(f.object, "basename")]+1)
		}
	}
	for slices.ContainsFunc(unplaced, func(f outputFile) bool { return !p.isFree(f, number) }) {
		number++
	}
	for _, f := range unplaced {
		own := number
		for !p.isFree(f, own) { // two of them have one name
			own++
		}
		name := value.String(f.object, "basename")
		p.numbers[name] = max(p.numbers[name], own)
		p.assign(f, p.pathFor(f, own))
	}
	primary, _ = planned.(value.Object)
	return primary, nil
}

// An outputFile is a File or a Directory of the output object, with what is to be made for it.
type outputFile struct {
	object value.Object
	layout *layout
}

func keyOf(file value.Object) [2]string {
	return [2]string{value.String(file, "location"), value.String(file, "basename")}
}

// pathFor returns the path of the file that has the given number among those of its name.
func (p *publisher) pathFor(f outputFile, number int) string {
	at := filepath.Join(p.outDir, value.String(f.object, "basename"))
	if number > 1 {
		at += "_" + strconv.Itoa(number)
	}
	return at
}

// isFree reports whether the path with a number belongs neither to another output nor to one of the run's inputs.
func (p *publisher) isFree(f outputFile, number int) bool {
	at := p.pathFor(f, number)
	return p.layouts[at] == nil && !p.files.isInput(at)
}

func (p *publisher) assign(f outputFile, at string) {
	p.layouts[at], p.paths[keyOf(f.object)], f.object["path"] = f.layout, at, at
}

// describePublished completes the object for a file that has been published, whose entries begin with its own.
func describePublished(file value.Object, entries []flow.Entry) value.Object {
	for _, field := range []string{"nameroot", "nameext", "contents"} {
		delete(file, field)
	}
	root, objects := value.String(file, "path"), map[string]value.Object{".": file}
	for _, e := range entries {
		at, o := filepath.Join(root, e.Name), objects[e.Name]
		if o == nil {
			o = value.Object{"basename": path.Base(e.Name)}
			parent := objects[path.Dir(e.Name)]
			objects[e.Name], parent["listing"] = o, append(value.List(parent["listing"]), o)
		}
		if o["location"], o["path"] = locationOf(at), at; e.Kind == flow.FolderEntry {
			o["class"], o["listing"] = value.Directory, []any{}
		} else {
			o["class"], o["size"], o["checksum"] = value.File, e.Size, "sha1$"+e.SHA1
		}
	}
	return file
}
