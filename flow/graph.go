package flow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/tarai/tarai/flow/internal/executor"
	"github.com/tarai/tarai/flow/internal/monitor"
	"github.com/tarai/tarai/internal/shared/durable"
	"github.com/tarai/tarai/internal/shared/naming"
)

const graphName = "flow"

// checkGraphPath returns an error unless path is free or holds a flow's graph, so that a mistyped flag cannot
// destroy a file.
func checkGraphPath(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		const header = "digraph " + graphName + " {"
		if start, err := io.ReadAll(io.LimitReader(file, int64(len(header)))); err != nil || len(start) == 0 || string(start) == header {
			return err
		}
	}
	return fmt.Errorf("flow: %s exists and is not a flow's graph, so it will not be replaced", path)
}

// writeGraph draws the apps that were started, if the run is to do so. It is called when every task has ended.
func (f *flow) writeGraph() error {
	if f.graphPath == "" {
		return nil
	}
	var dataflow monitor.Dataflow
	further := f.furtherOutputs()
	for _, a := range f.apps {
		job := a.drawn()
		job.Writes = append(job.Writes, further[a]...)
		dataflow.Add(job)
	}
	var text bytes.Buffer
	_ = dataflow.Graph(graphName).Write(&text) // writing to a buffer cannot fail
	if err := checkGraphPath(f.graphPath); err != nil {
		return err // an app has made a file there
	} else if err := durable.MkdirAll(filepath.Dir(f.graphPath)); err != nil {
		return err
	}
	return durable.WriteFile(f.graphPath, text.Bytes())
}

// furtherOutputs returns, by app, the files that it has made without naming them: the parts of its work folder that
// other apps read, and what was published.
func (f *flow) furtherOutputs() map[*startedApp][]monitor.File {
	further := map[*startedApp][]monitor.File{}
	for _, a := range f.apps {
		for _, file := range a.drawnInputs() {
			if d := file.derived; d != nil && d.kind == listedPart {
				further[file.maker] = append(further[file.maker], file.drawn())
			}
		}
	}
	for _, p := range f.published {
		further[p.maker] = append(further[p.maker], monitor.File{ID: p.path, Name: p.shown})
	}
	return further
}

// drawnInputs returns the app's input files, apart from those that are drawn as a whole set.
func (a *startedApp) drawnInputs() (files []*File) {
	for _, name := range sortedKeys(a.In) {
		files = append(files, a.In[name])
	}
	for _, name := range sortedKeys(a.InSets) {
		set, members := a.InSets[name], Files{}
		for _, key := range set.arrived {
			if member := set.elements[key].value; member != nil && member.outSet != set {
				_ = new(layout).add(members, key, member, false) // the app's task reports an error
			}
		}
		for _, key := range sortedKeys(members) {
			files = append(files, members[key])
		}
	}
	return files
}

func (a *startedApp) drawn() monitor.DataflowJob {
	job := monitor.DataflowJob{Name: a.Name, Kind: a.kind(), Command: naming.Quote(executor.Shown(a.Command)...)}
	for _, file := range a.drawnInputs() {
		job.Reads = append(job.Reads, file.drawn())
	}
	for _, name := range sortedKeys(a.Out) {
		job.Writes = append(job.Writes, a.Out[name].drawn())
	}
	for _, name := range sortedKeys(a.InSets) {
		if set := a.InSets[name]; set.isOutSet {
			job.Reads = append(job.Reads, set.drawn())
		}
	}
	for _, name := range sortedKeys(a.OutSets) {
		job.Writes = append(job.Writes, a.OutSets[name].drawn())
	}
	return job
}

// drawn describes the file for a graph. The files that an app writes in an output set are drawn as that set.
func (f *File) drawn() monitor.File {
	switch {
	case f.outSet != nil:
		return f.outSet.drawn()
	case f.derived != nil: // it is a part of a work folder, for which there may be several Files too
		return monitor.File{ID: f.derived.part.path, Name: path.Base(f.String()), Intermediate: true}
	case f.input: // several Files may name one input
		return monitor.File{ID: f.path, Name: f.path}
	}
	return monitor.File{ID: f, Name: f.String(), Intermediate: f.temp}
}

func (s *FileSet) drawn() monitor.File {
	return monitor.File{ID: s.Collection, Name: s.name, Intermediate: s.pattern == nil}
}
