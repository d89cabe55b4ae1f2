package flow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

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
	for _, a := range f.apps {
		dataflow.Add(a.drawn())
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

func (a *startedApp) drawn() monitor.DataflowJob {
	job := monitor.DataflowJob{Name: a.Name, Kind: a.kind(), Command: naming.Quote(asRecorded(a.Command)...)}
	for _, name := range sortedKeys(a.In) {
		job.Reads = append(job.Reads, a.In[name].drawn())
	}
	for _, name := range sortedKeys(a.Out) {
		job.Writes = append(job.Writes, a.Out[name].drawn())
	}
	for _, name := range sortedKeys(a.InSets) {
		set := a.InSets[name]
		if set.isOutSet {
			job.Reads = append(job.Reads, set.drawn())
		}
		for _, key := range set.arrived {
			if member := set.elements[key].value; member != nil && member.outSet != set {
				job.Reads = append(job.Reads, member.drawn())
			}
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
	case f.input: // several Files may name one input
		return monitor.File{ID: f.path, Name: f.path}
	}
	return monitor.File{ID: f, Name: f.String(), Intermediate: f.temp}
}

func (s *FileSet) drawn() monitor.File {
	return monitor.File{ID: s.Collection, Name: s.name, Intermediate: s.pattern == nil}
}
