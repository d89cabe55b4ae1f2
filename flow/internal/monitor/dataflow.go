package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/tarai/tarai/internal/shared/terminal"
)

// A Dataflow collects the jobs of a run with the files that they read and write, for a front end whose graph is
// known only as it runs. It is safe for concurrent use. The zero Dataflow is empty, and a nil one ignores jobs.
type Dataflow struct {
	mu   sync.Mutex
	jobs []DataflowJob
}

// A DataflowJob is a job together with its files.
type DataflowJob struct {
	Name, Kind    string // as in [Job]
	Command       string
	Reads, Writes []File
}

// A File is a file, a folder or a set of files.
type File struct {
	ID           any // a comparable value, which is equal for the file's makers and its readers
	Name         string
	Intermediate bool // it is drawn as the label of an edge, and not as a node
}

// Add adds a job.
func (d *Dataflow) Add(job DataflowJob) {
	if d != nil {
		job.Kind = cmp.Or(job.Kind, job.Name)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.jobs = append(d.jobs, job)
	}
}

const (
	maxSeparateJobs = 40 // beyond this many jobs, those of a kind share a node
	maxListedFiles  = 3  // in one label
	labelWidth      = 60 // in columns, for each line
)

// Graph draws the jobs. To keep a large run readable, the jobs of each kind then share a node. Files that have the
// same makers and readers always do. The result does not depend on the order in which jobs were added, unless two
// differ only in the IDs of their files.
func (d *Dataflow) Graph(name string) *Graph {
	d.mu.Lock()
	defer d.mu.Unlock()
	slices.SortStableFunc(d.jobs, compareJobs)
	g, uses := &Graph{Name: name}, map[any]*fileUse{}
	use := func(f File) *fileUse {
		if uses[f.ID] == nil {
			uses[f.ID] = &fileUse{File: f}
		}
		return uses[f.ID]
	}
	for i, group := range groupJobs(d.jobs) {
		id := fmt.Sprint("job", i+1)
		g.Nodes = append(g.Nodes, jobNode(id, group))
		for _, job := range group {
			for _, f := range job.Reads {
				use(f).readers.add(id)
			}
			for _, f := range job.Writes {
				use(f).makers.add(id)
			}
		}
	}
	g.addFiles(uses)
	return g
}

func compareJobs(a, b DataflowJob) int {
	if order := cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Command, b.Command)); order != 0 {
		return order
	}
	byName := func(a, b File) int { return cmp.Compare(a.Name, b.Name) }
	return cmp.Or(slices.CompareFunc(a.Writes, b.Writes, byName), slices.CompareFunc(a.Reads, b.Reads, byName))
}

// groupJobs divides jobs, which are in order of kind, into those that share a node.
func groupJobs(jobs []DataflowJob) (groups [][]DataflowJob) {
	for start, end := 0, 1; start < len(jobs); end++ {
		if end == len(jobs) || len(jobs) <= maxSeparateJobs || jobs[end].Kind != jobs[start].Kind {
			groups, start = append(groups, jobs[start:end]), end
		}
	}
	return groups
}

func jobNode(id string, group []DataflowJob) Node {
	first := group[0]
	n := Node{ID: id, Label: terminal.Line(first.Name, labelWidth), Tooltip: first.Command}
	if len(group) > 1 {
		n.Label, n.Shape = terminal.Line(first.Kind, labelWidth)+"\n× "+humanize.Comma(int64(len(group))), ManyJobs
	}
	return n
}

// A fileUse is a file with the nodes that make it and read it.
type fileUse struct {
	File
	makers, readers nodeList
}

// A nodeList is a list of distinct IDs. All the additions of one ID must be consecutive.
type nodeList []string

func (l *nodeList) add(id string) {
	if n := len(*l); n == 0 || (*l)[n-1] != id {
		*l = append(*l, id)
	}
}

// addFiles adds an edge for the intermediates that pass from one node to another, and a node for the other files
// that have the same makers and readers.
func (g *Graph) addFiles(uses map[any]*fileUse) {
	onEdge, inNode := map[Edge][]*fileUse{}, map[string][]*fileUse{}
	for _, u := range uses {
		if !u.Intermediate || len(u.makers) == 0 {
			key := fmt.Sprint(u.makers, u.readers)
			inNode[key] = append(inNode[key], u)
			continue
		}
		for _, maker := range u.makers {
			for _, reader := range u.readers {
				e := Edge{From: maker, To: reader}
				onEdge[e] = append(onEdge[e], u)
			}
		}
	}
	for e, files := range onEdge {
		g.Edges = append(g.Edges, Edge{e.From, e.To, listFiles(files)})
	}
	for i, key := range slices.Sorted(maps.Keys(inNode)) {
		id, files := fmt.Sprint("files", i+1), inNode[key]
		label := listFiles(files)
		g.Nodes = append(g.Nodes, Node{ID: id, Label: label, Tooltip: label, Shape: Files})
		for _, maker := range files[0].makers {
			g.Edges = append(g.Edges, Edge{From: maker, To: id})
		}
		for _, reader := range files[0].readers {
			g.Edges = append(g.Edges, Edge{From: id, To: reader})
		}
	}
	slices.SortFunc(g.Edges, func(a, b Edge) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
}

// listFiles returns the first few distinct names of files, one to a line.
func listFiles(files []*fileUse) string {
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	var lines []string
	for i, name := range names {
		if i == maxListedFiles-1 && len(names) > maxListedFiles {
			lines = append(lines, "and "+humanize.Comma(int64(len(names)-i))+" more")
			break
		}
		lines = append(lines, terminal.Line(name, labelWidth))
	}
	return strings.Join(lines, "\n")
}
