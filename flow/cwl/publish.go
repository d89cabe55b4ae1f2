package cwl

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strconv"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/value"
	"github.com/tarai/tarai/internal/shared/naming"
)

// findOutDir returns the canonical path of the folder for the outputs. It returns an error if that is inside an input,
// which would then change with every run.
func (r *run) findOutDir(ctx context.Context, inputs value.Object) (string, error) {
	outDir, err := naming.CanonicalPath(cmp.Or(r.OutDir, ".") + "/")
	if err != nil {
		return "", err
	} else if n, err := statOnDisk(outDir); err == nil && !n.folder {
		return "", fmt.Errorf("%s is not a folder, so it cannot receive the outputs", outDir)
	}
	_, err = value.MapFiles(inputs, func(file value.Object) (value.Object, error) {
		if isLiteral(file) || !value.IsDirectory(file) {
			return file, nil
		}
		input, err := r.pathOf(ctx, file)
		if err == nil {
			input, err = naming.CanonicalPath(input + "/")
		}
		if err == nil && isInside(outDir, input) {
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
	repeats map[string]int       // the last number that was added to each basename
}

// publish puts the files of an output object in outDir, and returns the object that describes them there.
func (r *run) publish(ctx context.Context, outputs value.Object, outDir string) (value.Object, error) {
	p := &publisher{run: r, outDir: outDir, layouts: map[string]*layout{}, paths: map[[2]string]string{}, repeats: map[string]int{}}
	planned, err := mapPublished(outputs, func(file value.Object) (value.Object, error) { return file, p.plan(ctx, file) })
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

// plan gives a file a path that no different file has. Like cwltool, it adds "_2", "_3" and so on to a name that is
// taken. It never chooses the path of one of the run's inputs, unless the file is that input.
func (p *publisher) plan(ctx context.Context, file value.Object) error {
	name := value.String(file, "basename")
	key := [2]string{value.String(file, "location"), name}
	if file["path"] = p.paths[key]; p.paths[key] != "" && !isLiteral(file) {
		return nil
	}
	l, err := p.layOut(ctx, file, false)
	if err != nil {
		return fmt.Errorf("the output %s: %w", name, err)
	}
	at := filepath.Join(p.outDir, name)
	isThere := l.source != nil && l.source.result == nil && sameFile(l.source.path, at)
	for !isThere && (p.layouts[at] != nil || p.files.isInput(at)) {
		p.repeats[name] = max(p.repeats[name], 1) + 1
		at = filepath.Join(p.outDir, name+"_"+strconv.Itoa(p.repeats[name]))
	}
	p.layouts[at], p.paths[key], file["path"] = l, at, at
	return nil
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
