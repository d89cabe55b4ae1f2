package cwl

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tarai/tarai/flow"
	"github.com/tarai/tarai/flow/cwl/internal/document"
	"github.com/tarai/tarai/flow/cwl/internal/expression"
	"github.com/tarai/tarai/flow/cwl/internal/value"
)

// An app's folder has these two folders, and the folders in0, in1 and so on for the inputs.
const outFolder, tmpFolder = "out", "tmp"

// appFolder stands for the app's folder in the paths that expressions see before the tool runs. The real path is known
// only to the machine that runs the tool, and must not be part of the key under which the journal records it. Unlike
// flow.Folder, this text looks like any other path, so it survives whatever an expression or a shell's quoting does.
const appFolder = "/tarai-5f1c0d7e93b24a68"

// A toolRun is one run of a CommandLineTool.
type toolRun struct {
	*scope
	tool      *document.Process
	folder    *layout // the app's folder
	container *flow.Container
	root      string // the path of the app's folder, as expressions see it

	// These are set once the tool has run.
	result     *result
	inputPaths map[string]bool // the values of result.linked; nil until resolve needs them
}

func (r *run) runTool(ctx context.Context, tool *document.Process, inputs value.Object, id identity) (_ value.Object, err error) {
	t := &toolRun{scope: r.newScope(ctx, &tool.Requirements, inputs), tool: tool, folder: newFolderLayout(), root: appFolder}
	t.folder.children[outFolder], t.folder.children[tmpFolder] = newFolderLayout(), newFolderLayout()
	if t.container, err = r.containerFor(ctx, tool.Requirements.Docker); err != nil {
		return nil, err
	}
	if docker := tool.Requirements.Docker; t.container != nil && docker.OutputDirectory != "" {
		t.mount(outFolder, path.Clean(docker.OutputDirectory))
	}
	t.runtime["outdir"], t.runtime["tmpdir"] = t.pathTo(outFolder), t.pathTo(tmpFolder)
	app, err := t.newApp()
	if err != nil {
		return nil, err
	}
	id.step = cmp.Or(id.step, tool.Name)
	out := flow.WorkFolder(id.key())
	app.Name, app.Out = id.String(), flow.Files{outFolder: out}
	flow.Start(ctx, app)
	for {
		listing, err := awaitListing(ctx, out)
		if err != nil {
			return nil, err
		}
		outputs, mistake := t.withResult(listing).collectOutputs()
		if mistake == nil || ctx.Err() != nil || errors.Is(mistake, flow.ErrBlocked) {
			return outputs, mistake
		}
		// The journal goes by the exit status, so it also has the runs that failed to make their outputs.
		if again, err := listing.Reject(ctx, "its last run did not give its outputs"); !again || err != nil {
			return nil, cmp.Or(err, mistake)
		}
	}
}

// awaitListing waits for a tool's output folder, and describes it.
func awaitListing(ctx context.Context, out *flow.File) (*flow.Listing, error) {
	listing, err := out.Listing(ctx)
	if err != nil {
		return nil, err
	} else if i, found := (&result{Listing: listing}).search(outputObjectFile); !found || listing.Entries[i].Kind != flow.FileEntry {
		return listing, nil
	}
	// An output object may name the folder in which the tool ran. If it has been lost, the tool runs again elsewhere.
	if _, err := listing.File(outputObjectFile).Path(ctx); err != nil {
		return nil, err
	}
	return out.Listing(ctx)
}

// newApp returns the app that runs the tool, apart from its name and its output.
func (t *toolRun) newApp() (app flow.App, err error) {
	if err := t.stageInputs(); err != nil {
		return app, err
	} else if app, err = t.reserve(t.tool); err != nil {
		return app, err
	} else if err := t.stageWorkDir(); err != nil {
		return app, err
	} else if app.Command, err = t.command(); err != nil {
		return app, err
	} else if app.Env, err = t.environment(); err != nil {
		return app, err
	} else if err := t.redirect(&app); err != nil {
		return app, err
	} else if err := t.applyRequirements(&app); err != nil {
		return app, err
	}
	for _, words := range [][]string{app.Command, app.Env} {
		for i, word := range words {
			if strings.ContainsRune(word, 0) {
				return app, t.tool.At.Errorf("%s has a NUL character, so it cannot be given to a program", brief(word))
			}
			words[i] = withRealFolder(word)
		}
	}
	t.copyPythonFolders()
	app.Dir, app.CleanEnv, app.SuccessStatuses, app.In = outFolder, true, t.tool.Command.SuccessStatuses, t.inputFiles()
	return app, nil
}

func withRealFolder(text string) string { return strings.ReplaceAll(text, appFolder, flow.Folder) }

// inputFiles returns all that the app finds in its folder.
func (t *toolRun) inputFiles() flow.Files {
	literal := func(text string) *flow.File { return flow.Literal(withRealFolder(text)) }
	in := flow.Files{}
	for name, l := range t.folder.children {
		if name != outFolder {
			in[name] = l.file(literal)
		}
	}
	for name, l := range t.folder.children[outFolder].children {
		in[outFolder+"/"+name] = l.file(literal)
	}
	return in
}

func (t *toolRun) linkedInputs() linkedInputs {
	linked := linkedInputs{}
	t.folder.eachSource("", func(name string, part *layout) { linked[name] = part.source.path })
	return linked
}

// stageInputs puts the input files in the app's folder, and gives them their paths. The files of one input share a
// folder for as long as their names differ.
func (t *toolRun) stageInputs() error {
	staged, folders := make(value.Object, len(t.inputs)), 0
	for _, in := range t.tool.Inputs {
		var folder *layout
		var name string
		v, err := value.MapFiles(t.inputs[in.Name], func(file value.Object) (value.Object, error) {
			if folder == nil || usesNameIn(folder, file) {
				folder, name = newFolderLayout(), "in"+strconv.Itoa(folders)
				t.folder.children[name] = folder
				folders++
			}
			basename := value.String(file, "basename")
			return setPath(file, t.pathTo(name+"/"+basename)), t.place(t.ctx, folder, basename, file, false)
		})
		if staged[in.Name] = v; err != nil {
			return in.At.Errorf("%w", err)
		}
	}
	t.inputs = staged
	return nil
}

// usesNameIn reports whether a folder has the name of a file, or of one of its secondary files.
func usesNameIn(folder *layout, v any) bool {
	file, _ := value.AsFile(v)
	return folder.children[value.String(file, "basename")] != nil ||
		slices.ContainsFunc(value.List(file["secondaryFiles"]), func(secondary any) bool { return usesNameIn(folder, secondary) })
}

// mount makes a part of the app's folder appear at a path in the container.
func (t *toolRun) mount(name, at string) {
	if t.container.Mounts == nil {
		t.container.Mounts = map[string]string{}
	}
	t.container.Mounts[name] = at
}

// pathTo returns the path at which the tool sees a name in the app's folder.
func (t *toolRun) pathTo(name string) string {
	if t.container != nil {
		if at, below, ok := findAncestor(t.container.Mounts, name); ok {
			return path.Join(at, below)
		}
	}
	return t.root + "/" + name
}

// nameOf is the inverse of pathTo. A relative path begins in the output folder. It reports false for a path that is
// outside the app's folder.
func (t *toolRun) nameOf(at string) (string, bool) {
	if !path.IsAbs(at) {
		at = t.pathTo(outFolder) + "/" + at
	}
	names := map[string]string{t.root: "."}
	if t.result != nil {
		names[filepath.ToSlash(t.result.ResolvedFolder)] = "."
	}
	if t.container != nil {
		for name, mountPoint := range t.container.Mounts {
			names[mountPoint] = name
		}
	}
	name, below, ok := findAncestor(names, path.Clean(at))
	return path.Join(name, below), ok
}

// outputName returns the name in the output folder that a path stands for, which is "." for the folder itself.
func (t *toolRun) outputName(at string) (string, bool) {
	name, ok := t.nameOf(at)
	if name == outFolder {
		return ".", ok
	}
	name, inside := strings.CutPrefix(name, outFolder+"/")
	return name, ok && inside
}

func (t *toolRun) environment() ([]string, error) {
	env := append([]string{}, t.Env...)
	env = append(env, "HOME="+t.pathTo(outFolder), "TMPDIR="+t.pathTo(tmpFolder))
	for _, variable := range t.requirements.Env {
		v, err := t.eval(variable.Value, nil)
		if err != nil {
			return nil, err
		} else if v == nil {
			return nil, wrongResult(variable.Value, v, "a string")
		}
		env = append(env, variable.Name+"="+expression.Text(v))
	}
	return env, nil
}

// redirect connects the app's standard streams.
func (t *toolRun) redirect(app *flow.App) (err error) {
	c := t.tool.Command
	if app.Streams.Out, err = t.streamName(c.Stdout); err != nil {
		return err
	} else if app.Streams.Err, err = t.streamName(c.Stderr); err != nil {
		return err
	}
	stdin, err := t.eval(c.Stdin, nil)
	if stdin == nil || stdin == os.DevNull {
		return err
	}
	at, ok := stdin.(string)
	if !ok || at == "" {
		return wrongResult(c.Stdin, stdin, "a path")
	} else if name, ok := t.nameOf(at); ok {
		app.Streams.In = name
		return nil
	}
	n, err := t.nodeOf(t.ctx, value.Object{"path": at})
	if err == nil && n.folder {
		err = errors.New(at + " is a folder")
	}
	if err != nil {
		return c.Stdin.At.Errorf("%w", err)
	}
	app.Stdin = n.file()
	return nil
}

// streamName returns the name in the app's folder for the field stdout or stderr, or "" if that is absent.
func (t *toolRun) streamName(e *document.Expression) (string, error) {
	at, err := evalAs(t.scope, e, nil, "")
	if e == nil || err != nil {
		return "", err
	}
	name, ok := t.outputName(at)
	if !ok || name == "." {
		return "", wrongResult(e, at, "the name of a file in the output folder")
	} else if t.folder.children[outFolder].children[name] != nil {
		return "", e.At.Errorf("it would overwrite %s, which InitialWorkDirRequirement puts in the output folder", name)
	}
	return outFolder + "/" + name, nil
}

// withResult makes the tool's result known to the run, and returns a copy of t that has it. The copy's paths begin with
// the folder in which the tool really ran, because that is what the tool may have written in its outputs.
func (t *toolRun) withResult(listing *flow.Listing) *toolRun {
	t = new(*t)
	t.scope = new(*t.scope)
	t.result = &result{Listing: listing, linked: t.linkedInputs()}
	t.files.addResult(t.result)

	t.root = filepath.ToSlash(listing.Folder)
	inputs, _ := value.MapAllFiles(t.inputs, func(file value.Object) (value.Object, error) { // nothing here fails
		for _, field := range []string{"path", "dirname"} {
			if below, ok := strings.CutPrefix(value.String(file, field), appFolder); ok {
				file[field] = t.root + below
			}
		}
		return file, nil
	})
	t.inputs, _ = inputs.(value.Object)
	t.runtime = maps.Clone(t.runtime)
	t.runtime["outdir"], t.runtime["tmpdir"] = t.pathTo(outFolder), t.pathTo(tmpFolder)
	t.runtime["exitCode"] = int64(listing.ExitStatus)
	if t.requirements.InplaceUpdate {
		t.noteUpdates()
	}
	return t
}

// noteUpdates makes the tool's writable inputs stand for their originals in the rest of the run.
func (t *toolRun) noteUpdates() {
	t.folder.children[outFolder].eachSource("", func(name string, part *layout) {
		if n, target, err := t.result.stat(filepath.ToSlash(name)); part.writable && err == nil && target == "" {
			t.files.noteUpdate(part.source.path, n.path)
		}
	})
}
